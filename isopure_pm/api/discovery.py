"""`discover`, and the result that users hold."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from isopure_pm.api.profiles import profiles_or_source
from isopure_pm.data import read_expression
from isopure_pm.discovery.final_model import train_best_model
from isopure_pm.discovery.grid import Grid, read_grid
from isopure_pm.discovery.leaderboard import average_splits
from isopure_pm.discovery.measurements import Purification
from isopure_pm.discovery.result import DiscoveryState, validate_and_tabulate
from isopure_pm.discovery.scheduling import run_splits
from isopure_pm.discovery.settings import DiscoverySettings, Values
from isopure_pm.discovery.study import open_study
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.cluster import connect_cluster
from isopure_pm.storage.discovery import SplitFolder, save_discovery


class Discovery(DiscoveryState):
    """What `discover` returns: the signature, its validation, and every model's figures.

    Examples:
        >>> import isopure_pm as iso
        >>> cohort = iso.simulate(40, 4, 300, signal=2)
        >>> grid = Grid("cpm", 0, "limma", sizes=10, predictors="svm", splits=2)
        >>> result = iso.discover(cohort.tumors, cohort.clinical, "label", grid=grid, jobs=1)
        >>> list(result.predict(cohort.tumors))
        ['score', 'predicted']
    """

    def predict(self, expression: Any, **options: Any) -> pd.DataFrame:
        """Classify new samples, purifying them first if the run purified. See `Biomarker.predict`."""
        return self.signature.predict(
            profiles_or_source(expression), purification=self.purification, **options
        )

    def report(self) -> str:
        """The text of report.html: one self-contained page."""
        from isopure_pm.report.discovery import discovery_page

        return discovery_page(self)

    def save(self, folder: str | Path, *, overwrite: bool = False, report: bool = False) -> None:
        """Write the tables and the signature, all or nothing.

        Args:
            folder: where to; `isopure-pm predict` and `load_signature` read it.
            overwrite: replace an earlier result there.
            report: also write report.html.
        """
        save_discovery(self, folder, overwrite=overwrite, page=self.report() if report else None)


def discover(
    expression: Any,
    samples: Any,
    label: str,
    *,
    grid: Grid | str | Path = "quick",
    splits: int | None = None,
    gene_lengths: Any = None,
    rpkm: Any = None,
    input_scale: str = "linear",
    values: Values = "auto",
    normals: Any = None,
    model: Any = "auto",
    purify: Callable[[pd.DataFrame], Purification] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoints: str | Path | Callable[[], Path] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Discovery:
    """Find a gene signature for a two-class label, and test it on samples that had no part in finding it.

    Args:
        expression: genes × samples, as a DataFrame, an AnnData or a path.
        samples: the sample table.
        label: its column with the two classes.
        grid: "quick", "full", a TOML file or a `Grid`.
        splits: replaces the grid's number of splits.
        gene_lengths: lengths in bases, which make the RPKM input possible.
        rpkm: an RPKM matrix, in their place.
        input_scale: how the values are stored, as in `fit`.
        values: whether the matrix holds counts; by default, it does if all its values are whole.
        normals: purify the discovery samples against these first, and choose among the genes that the fit
            determined. The validation samples go through `apply`, after the signature is fixed.
        model: the model that purifies, as in `fit`.
        purify: in place of `normals`, a function that is called once, with the discovery samples:
            `lambda tumors: isopure_pm.fit(tumors, normals)`.
        jobs: local processes, by default one a core.
        scheduler: a Dask address, cluster or client, in their place.
        checkpoints: a folder that keeps finished splits, for an interrupted run to resume from; or a function
            that makes one, called once the input has passed its checks.
        progress: told of each stage.
        **options: the fields of `DiscoverySettings`: `covariates`, `batch`, `ignore_checks`, ...

    Returns:
        The signature, its validation, and every model's figures.

    Examples:
        >>> import isopure_pm as iso
        >>> cohort = iso.simulate(40, 4, 300, signal=2)
        >>> grid = Grid("cpm", 0, "limma", sizes=10, predictors="svm", splits=2)
        >>> len(iso.discover(cohort.tumors, cohort.clinical, "label", grid=grid, jobs=1).genes)
        10
    """
    started, settings, grid = time.perf_counter(), DiscoverySettings(label, **options), read_grid(grid)
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs must be 1 or more, not {jobs}.")
    if normals is not None:
        if purify is not None:
            raise InputError("`normals` and `purify` each say how to purify. Give one of them.")
        purify = _fit_against(read_expression(normals, input_scale=input_scale), model, settings, progress)
    elif model != "auto":
        raise InputError("--model chooses how to purify, which needs --normals too.")

    study = open_study(
        profiles_or_source(expression, for_training=True),
        samples,
        settings,
        grid if splits is None else replace(grid, splits=splits),
        gene_lengths=gene_lengths,
        rpkm=rpkm,
        input_scale=input_scale,
        values=values,
        will_purify=purify is not None,
    )
    with TemporaryDirectory() as scratch:
        folder = Path(checkpoints() if callable(checkpoints) else checkpoints or scratch)
        with nullcontext() if scheduler is None else connect_cluster(scheduler) as cluster:
            if purify is not None:
                study = study.purified(purify)
            saved, counts = SplitFolder(folder, study.job), [analysis.splits for analysis in study.analyses]
            resumed = run_splits(study.job, counts, saved, jobs, cluster, progress)
        results = []
        for number, analysis in enumerate(study.analyses):
            progress("Training the final signatures", number, len(study.analyses))
            finished = (saved.load(number, split) for split in range(analysis.splits))
            board = average_splits(study.models, finished, len(study.discovery.values))
            results.append(train_best_model(study, analysis, board))
    state = validate_and_tabulate(study, results)
    state.summary.update(splits_resumed=resumed, seconds=time.perf_counter() - started)
    return Discovery(**vars(state))


def _fit_against(
    normals: pd.DataFrame, model: Any, settings: DiscoverySettings, progress: Progress
) -> Callable[[pd.DataFrame], Purification]:
    from isopure_pm.api.fit import fit

    shared: dict[str, Any] = {
        "seed": settings.seed,
        "ignore_checks": settings.ignore_checks,
        "progress": progress,
    }
    return partial(fit, normals=normals, intervals=False, model=model, **shared)
