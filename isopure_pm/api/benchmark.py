"""`benchmark`: any models, on data with known answers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.api.fit import Fit, fit
from isopure_pm.benchmarking.differences import ALL
from isopure_pm.benchmarking.known import KnownCohort, read_known
from isopure_pm.benchmarking.runner import run_benchmark
from isopure_pm.benchmarking.scenarios import SCENARIOS, dilutions, scenario
from isopure_pm.data import load_cohort
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.registry import ModelSource, find_model
from isopure_pm.purify.variants import Variant
from isopure_pm.storage.benchmark import FILES, save_trials
from isopure_pm.storage.staging import check_destination

DataSource = str | PathLike[str] | KnownCohort


def benchmark(
    models: ModelSource | Iterable[ModelSource] | Mapping[str, ModelSource],
    data: DataSource | Iterable[DataSource] | None = None,
    *,
    scenarios: str | Iterable[str] | None = None,
    tumors: Any = None,
    normals: Any = None,
    input_scale: str = "linear",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Score models on data with known answers: purity, profiles, coverage and time.

    Args:
        models: names of built-in models, model files and `Variant`s; or a dict that names them. The others
            are compared with the first.
        data: folders laid out as docs/custom-models.md says, or `KnownCohort`s.
        scenarios: names of simulated scenarios. By default all of them, unless there is `data`.
        tumors: your own cohort, in any form that `fit` takes. Blends are made from it.
        normals: its normals.
        input_scale: how `tumors` and `normals` are stored: "linear", "log2" or "log2p1".
        seed: for the scenarios, the blends, the fits and the intervals.
        out: a folder for scores.tsv, the other tables and report.html.
        overwrite: replace an earlier result there.
        progress: called with a stage's name, the units done and their total.

    Returns:
        A row for each model and data set, as in scores.tsv. Where a model fails or refuses, `status` and
        `message` say so.

    Raises:
        InputError: a model or a data set cannot be read. Nothing has been fitted by then.

    Examples:
        >>> scores = iso.benchmark(["robust"], scenarios="plain")
        >>> scores[["model", "data", "status"]].values.tolist()
        [['robust', 'plain', 'ok']]
    """
    sources = _listed(data)
    chosen = list(models.values()) if isinstance(models, Mapping) else _listed(models)
    if not chosen or seed < 0:
        raise InputError("A benchmark needs at least one model, and a seed that is not negative.")
    if (tumors is None) != (normals is None):
        raise InputError("Blends of your own cohort need both its tumours and its normals.")
    if out is not None:
        check_destination(out, overwrite=overwrite, names=FILES, inputs=[*sources, *chosen, tumors, normals])

    progress("Reading", 0, None)
    simulated = SCENARIOS if scenarios is None and not sources else _listed(scenarios)
    cohorts = [source if isinstance(source, KnownCohort) else read_known(source) for source in sources]
    cohorts += [scenario(name.lower(), seed) for name in simulated]
    if tumors is not None:
        own = load_cohort(tumors, normals, input_scale=input_scale)
        cohorts.append(dilutions(own.tumors, own.normals, seed))
    if not cohorts:
        raise InputError("A benchmark needs at least one data set or scenario.")
    distinct = _distinct([ALL, *(known.name for known in cohorts)])[1:]
    cohorts = [replace(known, name=name) for known, name in zip(cohorts, distinct, strict=True)]

    found = [find_model(model).name for model in chosen]
    names = _distinct(map(str, models) if isinstance(models, Mapping) else found)
    fitters = {name: partial(_fit, model, seed) for name, model in zip(names, chosen, strict=True)}
    result = run_benchmark(fitters, cohorts, seed, progress)
    if out is not None:
        from isopure_pm.report.benchmark import benchmark_page

        save_trials(result, Path(out), overwrite=overwrite, page=benchmark_page(result))
    return result.scores


def _fit(model: ModelSource, seed: int, known: KnownCohort) -> Fit:
    sheet, no_normals = known.sample_sheet, known.normals is None
    return fit(known.tumors, known.normals, model=model, no_normals=no_normals, sample_sheet=sheet, seed=seed)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str | PathLike | Variant | KnownCohort) else list(given)


def _distinct(names: Iterable[str]) -> list[str]:
    """A name's second use becomes "name (2)"."""
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return distinct
