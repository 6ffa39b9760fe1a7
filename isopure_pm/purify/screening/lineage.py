"""Find tumours whose cancer seems to be one of the compartments, which the model would call host.

In such a tumour a compartment is large, and no other kind of cancer cell shows beyond the normal tissue.
"""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.names import listing
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_steady_genes
from isopure_pm.purify.checks import Check
from isopure_pm.purify.screening.findings import Findings
from isopure_pm.purify.tissue.identity import GeneSets, dividing, identity_genes, other_cells
from isopure_pm.purify.tissue.lineage import first_look, spread_of

_LARGE = 0.2
"""The share from which a compartment could be the cancer."""
_MOST = 0.5
"""The same where less speaks for it, as when the genes could not show a carcinoma."""
_ABSENT, _FAINT = 0.3, 0.5
"""Other cancer cells, as a part of the compartment's share. In carcinomas it is typically 5."""
_ABSENT_AT_REST, _FAINT_AT_REST = 0.05, 0.02
"""The same where few cells divide, as in a lymph node or a scar with a tenth of carcinoma in it."""
_SOME, _UNMIXED, _FEWEST = 0.1, 0.8, 3
_SLACK = 0.75
"""How far the markers alone may be from the solved shares."""
_NAME = "cancer_lineage"
_EXAMPLES = {
    "lymphoid": "a T-cell lymphoma or leukaemia",
    "b_plasma": "a B-cell lymphoma or leukaemia, or a myeloma",
    "myeloid": "a myeloid leukaemia",
    "fibroblast": "a sarcoma",
    "endothelial": "an angiosarcoma",
}


def sound_lineage(data: ModelData, found: Findings, *, as_cohort: bool = True) -> ModelData:
    """Refuse a cohort whose cancer is a compartment, or set aside each such tumour.

    Without `as_cohort`, no tumour's verdict depends on another.
    """
    if data.gene_table is None or not _could_be_cancer(data):
        return data
    sets = identity_genes(data.gene_table)
    large, suspects = _at_a_glance(data, sets)
    seen = []
    if as_cohort and large.size:
        spread = spread_of(data)
        seen = [_signs(data.subset(np.union1d(spread, suspects)), sets)]
        if sentence := _of_cohort(seen[0], data.samples[spread]):
            found.refuse(_NAME, sentence)
            return data
    if not has_steady_genes(data.gene_table):
        # With IDs that we do not know, no cancer shows, and one such tumour may just be impure.
        return data
    seen = seen or [_signs(data.subset(np.array([row])), sets) for row in suspects]
    strays = {sample: name for signs in seen for sample, name in signs["name"][signs["stray"]].items()}
    if not strays:
        found.passed(_NAME, "No tumour's cancer seems to be one of the compartments.")
        return data
    names = " or ".join(dict.fromkeys(strays.values()))
    sentence = (
        f"{listing(strays)} {'is' if len(strays) == 1 else 'are'} mostly {names} cells, with no sign of any "
        f"other cancer cell. If the cancer is itself {names}, fit it apart, with --cancer-lineage {names}. "
        "If it is not, fit with --cancer-lineage other."
    )
    reasons = {sample: f"its cancer may itself be {name}" for sample, name in strays.items()}
    found.checks.append(Check(_NAME, False, sentence, list(strays), reasons))
    kept = found.kept(data, found.checks[-1])
    return data if kept is None else data.subset(kept)


def _could_be_cancer(data: ModelData) -> bool:
    """Whether there are compartments, and the user has not said that the cancer is none of them."""
    table = data.gene_table
    if table is None or "marker_of" not in table or not len(data.compartments):
        return False
    return "lineage_cpm" not in table or bool(table["lineage_cpm"].any())


def _at_a_glance(data: ModelData, sets: GeneSets) -> tuple[Ints, Ints]:
    """Without solving: the tumours that may have a large compartment, and those in which it may be cancer."""
    assert data.gene_table is not None and data.compartment_profiles is not None
    platform, totals = Platform.of(data.tumors, data.gene_table), data.tumors.sum(axis=1, keepdims=True)
    amounts = np.zeros((len(totals), len(data.compartments)))
    for place, profile in enumerate(data.compartment_profiles):
        if (genes := np.flatnonzero(data.gene_table["marker_of"] == place)).size:
            unit = profile[genes] * platform.unit(data.gene_table, genes)
            amounts[:, place] = np.median(data.tumors.take(genes, axis=1) / totals / unit, axis=1)
    share = amounts.max(axis=1) / _SLACK
    other = _SLACK * other_cells(data, platform, np.zeros((len(totals), len(data.panel))), sets)
    divides = dividing(data, platform)
    absent = other < share * np.where(divides, _ABSENT, _ABSENT_AT_REST)
    suspect = absent | (divides & _is_dominant(share, amounts))
    return np.flatnonzero(share > _LARGE), np.flatnonzero(suspect & (share > _LARGE))


def _is_dominant(share: Floats, amounts: Floats) -> Bools:
    """Whether the compartment is most of the tumour, or nearly all of the infiltrate."""
    return (share >= _MOST) | (share >= _UNMIXED * amounts.sum(axis=1))


def _signs(data: ModelData, sets: GeneSets) -> pd.DataFrame:
    """For each tumour with a large compartment, its `name` and `share`, and signs that it is the cancer.

    `faint`: little shows of any other cancer cell. `stray`: this tumour alone tells.
    """
    theta = first_look(data)
    amounts, normals = theta[:, data.components.compartments], theta[:, data.components.normals]
    share = amounts.max(axis=1)
    # A sample that is mostly normal tissue has no cancer cells to show.
    large = (share >= (_LARGE if "epithelial" in sets else _MOST)) & (share > normals.sum(axis=1) / 2)
    rows = np.flatnonzero(large)
    some, amounts, normals, share = data.subset(rows), amounts[rows], normals[rows], share[rows]
    platform = Platform.of(some.tumors, some.gene_table)
    beyond_normal, in_all = (
        other_cells(some, platform, each, sets) / share for each in (normals, 0 * normals)
    )
    name, divides = data.compartments[amounts.argmax(axis=1)], dividing(some, platform)
    dominant = _is_dominant(share, amounts)
    # The normal tissue's genes can hide those of a small carcinoma, whose infiltrate is mixed or at rest.
    absent = np.where(divides & dominant, beyond_normal < _ABSENT, in_all < _ABSENT_AT_REST)
    # Lymphomas are often of mixed cells. So are a healthy uterus and a sarcomatoid carcinoma, but of stroma.
    lymphoma = divides & name.isin(["lymphoid", "b_plasma"]) & (in_all < _ABSENT / 2)
    overgrown = amounts.sum(axis=1) >= _MOST * (1 - normals.sum(axis=1))
    columns = {
        "name": name,
        "share": share,
        "faint": absent | (beyond_normal < np.where(divides, _FAINT, _FAINT_AT_REST)),
        "stray": overgrown & (lymphoma | (absent & np.where(divides, dominant, share >= _MOST))),
    }
    return pd.DataFrame(columns, some.samples)


def _of_cohort(signs: pd.DataFrame, samples: pd.Index) -> str | None:
    """What to say if these tumours' cancer is a compartment."""
    large, tumors = signs[signs.index.isin(samples)], len(samples)
    if 2 * len(large) <= tumors:
        return None
    name = large["name"].mode()[0]
    same = large[large["name"] == name]
    # Normal tissue that no panel shows passes for carcinoma, and then only the purest tumours tell.
    in_purest = 2 * len(same) > tumors and same["faint"].sum() >= max(_SOME * tumors, _FEWEST)
    if not in_purest and 2 * large["stray"].sum() <= tumors:
        return None
    who = listing(samples) + " is" if tumors == 1 else "These tumours are typically"
    example = f", as in {_EXAMPLES[name]}" if name in _EXAMPLES else ""
    return (
        f"{who} {same['share'].median():.0%} {name} cells, with little sign of any other cancer cell. "
        f"If the cancer is itself {name}{example}, it would be taken for infiltrate: fit it with "
        f"--cancer-lineage {name}. If it is none of the compartments, fit it with --cancer-lineage other."
    )
