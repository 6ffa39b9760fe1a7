"""Take patients out of a cohort's outcomes, each with a reason."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes


def leave_out(outcomes: Outcomes, reasons: Mapping[str, str]) -> Outcomes:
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
