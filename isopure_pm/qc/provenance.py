"""The model and the failed checks behind purified profiles, carried in the table's `attrs`."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from isopure_pm.data import read_expression
from isopure_pm.errors import InputError
from isopure_pm.qc import limits
from isopure_pm.qc.verdicts import NO_PROFILE, Check, Screening

_KEY = "purification"


def stamp(profiles: pd.DataFrame, model: str, checks: Iterable[Check]) -> pd.DataFrame:
    """Mark a table, in place, as the work of a model with these checks."""
    found = Screening.of(checks)
    profiles.attrs[_KEY] = {"model": model, "failed": found.failed, "doubts": found.doubts}
    return profiles


def stamped_like(profiles: pd.DataFrame, source: Any) -> pd.DataFrame:
    """Give a table, in place, the mark of the one that it was made from, if that has any."""
    if mark := _mark(source):
        profiles.attrs[_KEY] = mark
    return profiles


def read_profiles(source: Any, **options: Any) -> pd.DataFrame:
    """`read_expression`, but for a fit's profiles, which keep their mark and their withheld samples."""
    if not _mark(source):
        return read_expression(source, **options)
    if options.get("input_scale", "linear") == "linear" and not (source < 0).any(axis=None):
        return source.rename(index=str, columns=str)
    withheld = source.isna().all().to_numpy()
    table = read_expression(source.loc[:, ~withheld], **options)
    return stamped_like(
        table.reindex(columns=[*table.columns, *source.columns[withheld].astype(str)]), source
    )


def profiles_of(purification: Any) -> pd.DataFrame:
    """The marked profiles of a fit, or of any object with `cancer_profiles`."""
    profiles = purification.cancer_profiles
    if _mark(profiles):
        return profiles
    model, checks = getattr(purification, "model", "your own"), getattr(purification, "checks", {})
    return stamp(profiles.copy(deep=False), model, checks.values())


def with_undetermined(fit: Any) -> pd.DataFrame:
    """A fit's profiles, whose mark also names the genes whose level in the cancer it could not tell."""
    profiles, known = profiles_of(fit), fit.genes["determined"]
    # As one string, since pandas copies `attrs` deeply at every step.
    names = json.dumps(list(known.index[~known].astype(str)))
    profiles.attrs[_KEY] = _mark(profiles) | {"undetermined": names}
    return profiles


def determined(profiles: pd.DataFrame) -> pd.DataFrame:
    """Without the genes that `with_undetermined` marked."""
    unknown = profiles.index.astype(str).isin(json.loads(_mark(profiles).get("undetermined", "[]")))
    if unknown.size and unknown.all():
        raise InputError("The fit determined none of these genes in the cancer. Use the unpurified tumours.")
    return profiles.loc[~unknown] if unknown.any() else profiles


def model_of(profiles: Any) -> str | None:
    """The model that purified a table; None for one that does not come from a fit."""
    return _mark(profiles).get("model")


def carried_checks(profiles: pd.DataFrame, *, ignore: bool = False) -> Screening:
    """What the table's fit found, and the samples that have no values or only one."""
    mark, samples = _mark(profiles), profiles.columns.astype(str)
    failed = {sample: why for sample, why in mark.get("failed", {}).items() if sample in samples}
    values = profiles.to_numpy(dtype=float)
    constant = (values == values[:1]).all(axis=0) & (len(values) >= limits.FEWEST_GENES)
    return (
        Screening(failed, dict(mark.get("doubts", {})), ignore)
        .with_failed(dict.fromkeys(samples[constant], "the same value for every gene"))
        .with_failed(dict.fromkeys(samples[pd.isna(values).all(axis=0)], NO_PROFILE))
    )


def _mark(profiles: Any) -> dict[str, Any]:
    return profiles.attrs.get(_KEY, {}) if isinstance(profiles, pd.DataFrame) else {}
