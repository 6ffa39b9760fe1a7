"""A cohort's patients and each method's profiles of them, as training and both comparisons take them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from isopure_pm.data.names import listing
from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.prognosis.scaling import is_share
from isopure_pm.qc.profiles import screen_cohort
from isopure_pm.qc.provenance import carried_checks, model_of
from isopure_pm.qc.verdicts import Screening

MIXTURE = "mixture"
"""The method whose rows are proportions of normals and of cancer, not genes."""


def of_samples(profiles: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """With the genes sorted, so that no result depends on the order of a file."""
    profiles = profiles.rename(index=str, columns=str)
    if not (lacking := samples.difference(profiles.columns)).empty:
        raise InputError(f"No profile for {listing(lacking)}. Read the clinical table for these profiles.")
    return profiles[samples].sort_index()


def baseline_of(methods: Iterable[str]) -> str:
    names = list(methods)
    return "unpurified" if "unpurified" in names else names[0]


def screen_methods(profiles: Mapping[str, pd.DataFrame], ignore: bool) -> Screening:
    """A sample that fails under one method fails under all, so that all are judged on the same patients."""
    screening = Screening(ignored=ignore)
    for method, table in profiles.items():
        genes = table.loc[~is_share(table.index)]
        found = carried_checks(table) if method == MIXTURE or genes.empty else screen_cohort(genes)
        screening = screening.joined(found, f"{model_of(table)} ")
    return screening


def leave_out(outcomes: Outcomes, reasons: Mapping[str, str]) -> Outcomes:
    """Without these samples, whose reasons join `dropped`."""
    gone = [sample for sample in outcomes.patients.index if sample in reasons]
    if not gone:
        return outcomes
    subgroups = {name: members[~members.isin(gone)] for name, members in outcomes.subgroups.items()}
    dropped = outcomes.dropped.to_dict() | {sample: reasons[sample] for sample in gone}
    return replace(
        outcomes,
        patients=outcomes.patients.drop(gone),
        dropped=pd.Series(dropped, name="reason", dtype=object).rename_axis("sample").sort_index(),
        subgroups={name: members for name, members in subgroups.items() if len(members)},
    )
