"""What the two comparisons do alike with each method's profiles."""

from collections.abc import Iterable, Mapping

import pandas as pd

from isopure_pm.prognosis.scaling import is_share
from isopure_pm.qc.profiles import screen_cohort
from isopure_pm.qc.provenance import carried_checks, model_of
from isopure_pm.qc.verdicts import Screening

MIXTURE = "mixture"
"""The method whose rows are proportions of normals and of cancer, not genes."""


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


def passing(profiles: Mapping[str, pd.DataFrame], screening: Screening) -> dict[str, pd.DataFrame]:
    return {name: screening.passing(table.rename(index=str, columns=str)) for name, table in profiles.items()}
