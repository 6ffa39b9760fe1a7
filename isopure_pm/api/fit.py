"""`Fit`, and the two ways to get one: `fit` and `load`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isopure_pm.api.predictive import Predictive
from isopure_pm.data.card import card
from isopure_pm.errors import InputError, NotInThisFit
from isopure_pm.model.tissue.cell_type_markers import CellTypeMarkers
from isopure_pm.progress import Progress, silent
from isopure_pm.purify import sampling
from isopure_pm.purify.chunks import Workplace
from isopure_pm.purify.pipeline import purify
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.sampling.predictive import predictive_check
from isopure_pm.purify.sampling.restating import restated
from isopure_pm.purify.settings import Settings
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.qc.verdicts import failed_sentences
from isopure_pm.report.result_pages import PAGES, explore_page, report_page
from isopure_pm.runtime.cluster import connect_cluster
from isopure_pm.storage import result_folder
from isopure_pm.storage.chunk_folder import ChunkFolder

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm


class Fit(FitState):
    """Purified tumours, as `fit`, `load` and `Fit.apply` return them. It never changes.

    Its tables, such as `purity` and `cancer_profiles`, are those of `FitState`. Expression tables are genes ×
    samples, on the input's linear scale.

    Examples:
        >>> fit.purity.shape, fit.cancer_profiles.shape
        ((12,), (200, 12))
    """

    @classmethod
    def _of(cls, state: FitState) -> Fit:
        return cls(**{field.name: getattr(state, field.name) for field in fields(state)})

    def _repr_html_(self) -> str:
        # Not `purity_table`, whose intervals may take a while to measure.
        table = self.purity.to_frame()
        if self.sampled is not None:
            table = table.join(self.sampled.table[["lower", "upper"]])
        checks = [*self.record.checks, *(self.sampled.checks if self.sampled else ())]
        return card(repr(self), *failed_sentences(checks), table=table)

    def pymc_model(self, step: int | str = 1, *, model: ModelSource | None = None) -> pm.Model:
        """The declared model of a step, on this fit's data.

        Args:
            step: 1 for purities, 2 for cancer profiles, or "cell_types".
            model: for a loaded fit of your own model, its file or `Variant` again.

        Returns:
            A new `pm.Model` that starts at the fit. Its samples' dim is `tumor`, as the draws' is.

        Examples:
            >>> sorted(variable.name for variable in fit.pymc_model(step=1).free_RVs)
            ['m', 'offset', 'theta']
        """
        if step not in (1, 2, "cell_types"):
            raise InputError(f"There is no step {step!r}; the steps are 1, 2 and 'cell_types'.")
        require_current(self)
        from isopure_pm.inference.handover import for_users
        from isopure_pm.model.tissue.cell_type_model import cell_types

        if not isinstance(step, str):
            return for_users(model_of(self, model).declare().of_step(step), self.data, self.given(step))
        if (division := self.division) is None:
            raise NotInThisFit(
                "This fit has no cell types. They need --model tissue, and gene IDs that we know."
            )
        return for_users(
            lambda *_: cell_types(CellTypeMarkers(self.data, self.step1, division)), self.data, division
        )

    def apply(
        self,
        tumors: Any,
        *,
        input_scale: str = "linear",
        gene_map: Any = None,
        purity: Any = None,
        purity_column: str | None = None,
        estimates: Any = None,
        estimates_column: str | None = None,
        genes: Any = None,
        sample_sheet: Any = None,
        model: ModelSource | None = None,
        ignore_checks: bool = False,
        intervals: bool = True,
        scheduler: Any = None,
        work_folder: str | os.PathLike[str] | None = None,
        progress: Progress = silent,
    ) -> Fit:
        """Purify new tumours against this fit's reference, each without regard to the others.

        Args:
            tumors: one or many, in any form that `fit` takes. Some genes may be missing.
            input_scale: "linear", "log2", "log2p1", "ln", "log1p", "log10", "log10p1" or "sqrt".
            gene_map: as for `fit`. Tumours under the same IDs as those fitted need none.
            purity: known purities, for some tumours or all: a table, a Series or a dict. Under `tissue` they
                are shares of cells, unless their heading or name says RNA.
            purity_column: which column of that table to use.
            estimates: your own estimates of purity, in the same forms. Only the report uses them.
            estimates_column: which column of that table to use.
            genes: a list or a file of genes to put first in `outliers`, in the place of the drug targets.
            sample_sheet: columns about the tumours, for a model that reads them.
            model: for a loaded fit of your own model, its file or `Variant` again.
            ignore_checks: for experts: give numbers in spite of failed checks. It is recorded.
            intervals: give each purity a 90% interval. They are measured when first read or saved.
            scheduler: a Dask scheduler's address, a cluster or a client, to solve chunks of tumours on.
            work_folder: where a very large cohort is kept meanwhile; by default, the temporary folder.
                A run that lost its scheduler resumes from there. It is best the folder for `save`.
            progress: called with a stage's name, the units done and their total.

        Returns:
            A `Fit` of the new tumours.

        Examples:
            >>> fit.apply(cohort.tumors[["T001"]]).cancer_profiles.shape
            (200, 1)
        """
        return _purified(Settings(**Settings.among(locals())), self, progress)

    def sample(
        self,
        method: str = "calibrated",
        *,
        level: float = 0.9,
        seed: int = 0,
        draws: int | None = None,
        chains: int | None = None,
        tune: int | None = None,
        target_accept: float | None = None,
        tumors: str | Iterable[str] | None = None,
        genes: str | Iterable[str] | None = None,
        log_likelihood: bool | Iterable[str] = False,
        cohort: bool = False,
        model: ModelSource | None = None,
        progress: Progress = silent,
    ) -> Any:
        """Draw purities and compositions. `with_posterior` tabulates the result.

        Args:
            method: "calibrated", for intervals to report; "nuts", for the model's own posterior; or
                "laplace", for a fast approximation of that.
            level: the intervals' probability.
            seed: the same seed gives the same draws.
            draws: 1,000 by default; for NUTS, 400 from each chain.
            chains: NUTS's, 4 by default.
            tune: NUTS's tuning draws a chain, 150 by default.
            target_accept: NUTS's, 0.8 by default.
            tumors: also draw the cancer profiles of these tumours.
            genes: also draw the cancer profiles at these genes.
            log_likelihood: add the group that `arviz.loo` needs, for about 20,000 values or for these genes.
            cohort: let what the tumours share be unknown too. This and the three above need a posterior.
            model: for a loaded fit of your own model, its file or `Variant` again.
            progress: called with a stage's name, the units done and their total.

        Returns:
            ArviZ's own container: `InferenceData` before ArviZ 1, `xarray.DataTree` since.

        Examples:
            >>> fit.sample(draws=50)["posterior"]["purity"].shape
            (1, 50, 12)
        """
        nuts: dict[str, Any] = {"chains": chains, "tune": tune, "target_accept": target_accept}
        nuts |= {"tumors": tumors, "genes": genes, "model": model}
        nuts |= {"log_likelihood": log_likelihood, "cohort": cohort}
        found = sampling.sample(self, method, level=level, seed=seed, draws=draws, progress=progress, **nuts)
        return self._for_pymc(found)

    @property
    def posterior(self) -> Any:
        """The draws as `sample` returns them, for ArviZ and PyMC; None for a fit without them."""
        return None if self.sampled is None else self._for_pymc(self.sampled)

    def with_posterior(self, posterior: Any, *, level: float | None = None) -> Fit:
        """Add draws, whose intervals then stand in `purity_table`, `report` and `save`.

        Args:
            posterior: what this fit's `sample` returned, whole; or what `pm.sample` returned for its
                `posterior_model`.
            level: the intervals' probability, for `pm.sample`'s draws. It is 0.9 by default.

        Returns:
            A copy of this fit with them.

        Examples:
            >>> fit.with_posterior(fit.sample(level=0.5, draws=50)).uncertainty.level
            0.5
        """
        return self.with_uncertainty(sampling.uncertainty_of(self, posterior, level))

    def _for_pymc(self, found: Uncertainty) -> Any:
        groups = found.groups | {"posterior": restated(self, found)}
        return replace(found, groups=groups).to_arviz()

    def held_out_score(
        self,
        genes: Iterable[str] | None = None,
        *,
        draws: int = 200,
        seed: int = 0,
        model: ModelSource | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """How well each tumour's other genes predict these, on the scale of `sample`'s log likelihood.

        To hold out tumours too, score what `apply` returns for tumours that the fit never saw.

        Args:
            genes: those to hold out. By default, at most a fifth, from the weakest to the strongest.
            draws: from Laplace's approximation.
            seed: the same seed gives the same scores.
            model: for a loaded fit of your own model, its file or `Variant` again.
            progress: called with a stage's name, the units done and their total.

        Returns:
            Genes × tumours: the log probability of each count. Higher is better.

        Examples:
            >>> fit.held_out_score(draws=20).shape
            (40, 12)
        """
        from isopure_pm.purify.sampling.likelihood import held_out_score

        return held_out_score(self, genes, draws, seed, model, progress)

    def posterior_model(self, *, cohort: bool = False, model: ModelSource | None = None) -> pm.Model:
        """The model that NUTS samples, on this fit's data.

        Args:
            cohort: the one that `sample` draws from with this argument.
            model: for a loaded fit of your own model, its file or `Variant` again.

        Returns:
            A new `pm.Model` with the draws' names and dims, for PyMC's own tools.

        Examples:
            >>> [variable.name for variable in fit.posterior_model().observed_RVs]
            ['x']
        """
        require_current(self)
        from isopure_pm.inference.handover import for_users

        declaration = model_of(self, model).target.chosen(cohort)
        return for_users(declaration.declare, self.data, self.given_for_sampling)

    def predictive_check(
        self, *, draws: int = 50, seed: int = 0, model: ModelSource | None = None, progress: Progress = silent
    ) -> Predictive:
        """Compare the tumours with those that `posterior_model` simulates.

        They are simulated from its prior and, if this fit has draws of its posterior, from that.

        Args:
            draws: how many cohorts to simulate.
            seed: the same seed gives the same cohorts.
            model: for a loaded fit of your own model, its file or `Variant` again.
            progress: called with a stage's name, the units done and their total.

        Returns:
            The comparison, with its `table`, `checks` and `plot`.

        Examples:
            >>> [check.name for check in fit.predictive_check(draws=20).checks]
            ['prior_scatter']
        """
        found = predictive_check(self, draws=draws, seed=seed, model=model, progress=progress)
        return Predictive(found.groups, found.statistics)

    def report(self, patient: str | None = None) -> str:
        """The text of report.html: one self-contained page, of the cohort or of its only tumour.

        Args:
            patient: a tumour's name, for that patient's own page.

        Returns:
            HTML.

        Examples:
            >>> "Tumour purity report" in fit.report()
            True
            >>> "For research only" in fit.report("T001")
            True
        """
        return report_page(self, patient)

    def explore(self) -> str:
        """The text of explore.html, to look up any gene in any tumour. It holds patients' data.

        Examples:
            >>> "patient data" in fit.explore()
            True
        """
        return "".join(explore_page(self))

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        h5ad: bool = False,
        report: bool = True,
        progress: Progress = silent,
    ) -> None:
        """Write the tables, fit.nc, run.json and the pages, all or nothing.

        Args:
            folder: made if it is not there.
            overwrite: replace an earlier result. Files that we did not write are never touched.
            h5ad: also write purified.h5ad.
            report: write report.html and explore.html.
            progress: called with a stage's name, the units done and their total.

        Examples:
            >>> fit.save("purified", report=False)
            >>> os.path.isfile("purified/purity.tsv")
            True
        """
        pages = PAGES if report else None
        result_folder.save(self, folder, overwrite=overwrite, h5ad=h5ad, pages=pages, progress=progress)


def fit(
    tumors: Any,
    normals: Any = None,
    *,
    no_normals: bool = False,
    model: ModelSource = "auto",
    input_scale: str = "linear",
    gene_map: Any = None,
    purity: Any = None,
    purity_column: str | None = None,
    estimates: Any = None,
    estimates_column: str | None = None,
    genes: Any = None,
    cell_types: Any = None,
    cell_type_column: str | None = None,
    cancer_lineage: str | None = None,
    origins: Any = None,
    sample_sheet: Any = None,
    normal_column: str | None = None,
    normal_value: str | None = None,
    solver: str = "tuned",
    seed: int = 0,
    restarts: int = 1,
    ignore_checks: bool = False,
    intervals: bool = True,
    scheduler: Any = None,
    work_folder: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Fit:
    """Estimate each tumour's purity and its own cancer profile.

    Args:
        tumors: a path, a DataFrame or an array (genes × samples), or AnnData.
        normals: the panel of normal tissue, in the same forms.
        no_normals: fit without a panel. It must be asked for, so that a forgotten panel stays an error.
        model: "tissue" (or "auto"), "isopure", "evenprior", "robust", a model file, or a `Variant`.
        input_scale: "linear", "log2", "log2p1", "ln", "log1p", "log10", "log10p1" or "sqrt".
        gene_map: the gene of each probe or transcript: a table, a GEO platform's annotation, a GTF file or
            a dict. Common arrays, and tables with a column of genes, need none. "none" keeps rows as given.
        purity: known purities, for some tumours or all: a table, a Series or a dict. Under `tissue` they
            are shares of cells, unless their heading or name says RNA.
        purity_column: which column of that table to use.
        estimates: your own estimates of purity, in the same forms. Only the report uses them.
        estimates_column: which column of that table to use.
        genes: a list or a file of genes to put first in `outliers`, in the place of the drug targets.
        cell_types: your own, to refine or add to the compartments: a table of linear profiles (genes ×
            types), or single cells as AnnData or an h5ad file.
        cell_type_column: the column of the cells' `obs` that holds their types, if its heading does not say.
        cancer_lineage: the compartment that the cancer itself is, by name or as "lymphoma", "myeloma",
            "leukaemia" or "sarcoma"; or "other", if it is none of them.
        origins: candidate tissues of origin, which take the normals' place in m's prior.
        sample_sheet: columns about the samples. Without `normals`, it marks the normals among `tumors`.
        normal_column: the sheet's column that marks them.
        normal_value: what that column says for a normal.
        solver: "general" solves a built-in model through PyTensor's gradients, not its tuned solver.
        seed: for the random starts.
        restarts: the number of starts for step 1; all but the first are random.
        ignore_checks: for experts: give numbers in spite of failed checks. It is recorded.
        intervals: give each purity a 90% interval. They are measured when first read or saved.
        scheduler: a Dask scheduler's address, a cluster or a client, to solve a large cohort's chunks on.
        work_folder: where a very large cohort is kept meanwhile; by default, the temporary folder.
            A run that lost its scheduler resumes from there. It is best the folder for `save`.
        progress: called with a stage's name, the units done and their total.

    Returns:
        The purities, the profiles, and the checks that were made of them.

    Raises:
        InputError: the input cannot be used. The message says why.

    Examples:
        >>> cohort = iso.simulate(12, 4, 200)
        >>> fit = iso.fit(cohort.tumors, cohort.normals, model="robust")
        >>> bool(fit.purity.corr(cohort.purity) > 0.95)
        True
    """
    return _purified(Settings(**Settings.among(locals())), None, progress)


def load(folder: str | os.PathLike[str], *, posterior: bool = True) -> Fit:
    """Open a saved fit. This runs no code from it.

    Args:
        folder: what `Fit.save` or `isopure-pm fit --out` wrote, or its fit.nc.
        posterior: also open the draws that `sample` saved beside it, if there are any.

    Returns:
        The fit as it was saved.

    Examples:
        >>> fit.save("purified", report=False)
        >>> iso.load("purified").purity.equals(fit.purity)
        True
    """
    return Fit._of(result_folder.load(folder, posterior=posterior))


def _purified(settings: Settings, saved: Fit | None, progress: Progress) -> Fit:
    folder = None if settings.work_folder is None else Path(settings.work_folder)
    # It connects first, so that a wrong address is known before a large table is read.
    with nullcontext() if settings.scheduler is None else connect_cluster(settings.scheduler) as cluster:
        place = Workplace(cluster, None if folder is None else ChunkFolder(folder), folder)
        return Fit._of(purify(settings, saved, place, progress))
