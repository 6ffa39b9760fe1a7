"""Find tumours whose cancer seems to be one of the compartments, which the model would call host.

In such a tumour a compartment is large, and no other kind of cancer cell shows beyond the normal tissue.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks.check import Check, about_samples
from isopure_pm.purify.checks.suites import Evidence
from isopure_pm.purify.tissue.identity import identity_genes, other_cells

_LARGE = 0.2
"""The share from which a compartment could be the cancer."""
_MOST = 0.5
"""The same where less speaks for it, as when the genes could not show a carcinoma."""
_ABSENT, _FAINT = 0.3, 0.5
"""Other cancer cells, as a part of the compartment's share. In carcinomas it is typically 5."""
_SOME, _RARE = 0.1, 0.05
_UNMIXED, _FEWEST = 0.8, 3
_EXAMPLES = {
    "lymphoid": "a T-cell lymphoma or leukaemia",
    "b_plasma": "a B-cell lymphoma or leukaemia, or a myeloma",
    "myeloid": "a myeloid leukaemia",
    "fibroblast": "a sarcoma",
    "endothelial": "an angiosarcoma",
}


def could_be_cancer(data: ModelData) -> bool:
    """Whether there are compartments, and the user has not said that the cancer is none of them."""
    table = data.gene_table
    if table is None or not len(data.compartments):
        return False
    return "lineage_cpm" not in table or bool(table["lineage_cpm"].any())


def largest_compartments(data: ModelData, theta: Floats) -> pd.DataFrame:
    """For each tumour that has a large one, its `name` and `share`, and the signs that it is the cancer.

    `faint`: little shows of any other cancer cell. `absent`: so little that this tumour alone tells.
    `dominant`: it is most of the tumour, or nearly all of the infiltrate.
    """
    assert data.gene_table is not None
    amounts, normals = theta[:, data.components.compartments], theta[:, data.components.normals]
    share, sets = amounts.max(axis=1), identity_genes(data.gene_table)
    # A sample that is mostly normal tissue has no cancer cells to show.
    large = (share >= (_LARGE if "epithelial" in sets else _MOST)) & (share > normals.sum(axis=1) / 2)
    rows = np.flatnonzero(large)
    some, amounts, normals, share = data.subset(rows), amounts[rows], normals[rows], share[rows]
    beyond_normal, in_all = (other_cells(some, each, sets) / share for each in (normals, 0 * normals))
    dominant = (share >= _MOST) | (share >= _UNMIXED * amounts.sum(axis=1))
    columns = {
        "name": data.compartments[amounts.argmax(axis=1)],
        "share": share,
        "faint": beyond_normal < _FAINT,
        # The normal tissue's genes can hide those of a small carcinoma, whose infiltrate is mixed.
        "absent": np.where(dominant, beyond_normal, in_all) < _ABSENT,
        "dominant": dominant,
    }
    return pd.DataFrame(columns, some.samples)


def require_no_lineage(data: ModelData, theta: Floats) -> None:
    """Refuse a cohort whose cancer is a compartment."""
    large, tumors = largest_compartments(data, theta), len(theta)
    if 2 * len(large) <= tumors:
        return
    name = large["name"].mode()[0]
    same = large[large["name"] == name]
    # Normal tissue that no panel shows passes for carcinoma, and then only the purest tumours tell.
    in_purest = 2 * len(same) > tumors and same["faint"].sum() >= max(_SOME * tumors, _FEWEST)
    if not in_purest and 2 * large["absent"].sum() <= tumors:
        return
    who = listing(data.samples) + " is" if tumors == 1 else "These tumours are typically"
    example = f", as in {_EXAMPLES[name]}" if name in _EXAMPLES else ""
    raise InputError(
        f"{who} {same['share'].median():.0%} {name} cells, with little sign of any other cancer cell. "
        f"If the cancer is itself {name}{example}, it would be taken for infiltrate: fit it with "
        f"--cancer-lineage {name}. If it is none of the compartments, fit it with --cancer-lineage other."
    )


def lineage_checks(seen: Evidence) -> Iterator[Check]:
    if could_be_cancer(seen.data):
        yield _strays(seen.data, seen.step1["theta"].values)


def _strays(data: ModelData, theta: Floats) -> Check:
    """Names the few such tumours of a cohort that was not refused."""
    large = largest_compartments(data, theta)
    found = large[large["absent"]]
    if len(found) <= _RARE * len(theta):
        # Among many carcinomas, a sample of mixed infiltrate is likelier a biopsy that missed the cancer.
        found = found[found["dominant"]]
    names = " or ".join(found["name"].unique())
    return about_samples(
        "cancer_lineage",
        found.index,
        quiet="No tumour's cancer seems to be one of the compartments.",
        fired=f"{{}}: mostly {names} cells, with no sign of another kind of cancer cell. If the cancer is "
        f"itself {names}, its purity is far too low: fit it apart, with --cancer-lineage. If it is not, "
        "pass --cancer-lineage other.",
    )
