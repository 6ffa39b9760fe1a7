"""Find tumours whose cancer seems to be one of the compartments, which the model would call host.

In such a tumour a compartment is large, and no other kind of cancer cell shows beyond the normal tissue.
"""

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.names import listing
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_housekeeping_genes
from isopure_pm.model.tissue.markers import shown_shares
from isopure_pm.qc import limits
from isopure_pm.qc.verdicts import Check, Checklist

_NAME = "cancer_lineage"
_EXAMPLES = {
    "lymphoid": "a T-cell lymphoma or leukaemia",
    "b_plasma": "a B-cell lymphoma or leukaemia, or a myeloma",
    "myeloid": "a myeloid leukaemia",
    "fibroblast": "a sarcoma",
    "endothelial": "an angiosarcoma",
}

# Model-labelled, each with a round CPM for a cancer of that kind. A carcinoma's are the atlas's own levels.
_IDENTITIES = {
    "epithelial": (
        None,
        "KRT7 KRT8 KRT18 KRT19 EPCAM CDH1 CLDN3 CLDN4 CLDN7 ELF3 DSP SFN TACSTD2 MUC1 RAB25 ESRP1 SPINT1 "
        "PRSS8 MAL2 AP1M2 PKP3 ERBB3 PERP DSG2",
    ),
    "squamous": (1000, "KRT5 KRT6A KRT14 KRT17 TP63 DSG3 S100A2"),
    "renal": (200, "PAX8 PAX2 CA9 CDH16 HNF1B FXYD2 CDH6"),
    "hepatic": (2000, "ALB APOA1 APOA2 APOB APOH AMBP FGA FGB FGG TTR AHSG"),
    "melanocytic": (200, "PMEL MLANA TYR TYRP1 DCT SOX10 S100B PLP1 GPR143 MIA"),
    "glial": (200, "GFAP OLIG1 OLIG2 PTPRZ1 BCAN SOX2 FABP7 GPM6A NCAN"),
    "neuroendocrine": (200, "CHGA CHGB SYP INSM1 SCG2 SCG3 STMN2 SNAP25 KIF1A PHOX2B"),
    "germ cell": (200, "POU5F1 NANOG DPPA3 DPPA4 L1TD1 LIN28A NANOS3"),
    "adrenal": (500, "STAR CYP11A1 CYP17A1 CYP21A2 NR5A1 INHA"),
}
_FEWEST_GENES = 3
# A cancer keeps only some genes of its kind, and a lymphoma has one or two of them.
_QUANTILE = 0.7
_NORMAL_SLACK = 1.5
_BENEFIT_OF_DOUBT = 3.0
"""A cancer may have this much less of its lineage's markers than the atlas's cells do."""
_CELL_CYCLE = "MKI67 TOP2A CCNB1 CDC20 BIRC5 RRM2 TYMS UBE2C TPX2 CENPF MYBL2 PLK1 CDK1 FOXM1"

GeneSets = dict[str, tuple[Ints, Floats]]


def check_lineage(data: ModelData, step1: xr.Dataset, checks: Checklist, *, as_cohort: bool = True) -> Bools:
    """Refuse a cohort whose cancer is a compartment, or tell which tumours keep their numbers.

    Without `as_cohort`, no tumour's verdict depends on another.
    """
    everyone = np.ones(len(data.samples), dtype=bool)
    if data.gene_table is None or not _could_be_cancer(data):
        return everyone
    signs = _signs(data, step1, identity_genes(data.gene_table))
    if as_cohort and (sentence := _of_cohort(signs, data.samples)):
        checks.refuse(_NAME, sentence)
        return everyone
    if not has_housekeeping_genes(data.gene_table):
        # With IDs that we do not know, no cancer shows, and one such tumour may just be impure.
        return everyone
    strays = signs["name"][signs["stray"]].to_dict()
    if not strays:
        checks.passed(_NAME, "No tumour's cancer seems to be one of the compartments.")
        return everyone
    names = " or ".join(dict.fromkeys(strays.values()))
    sentence = (
        f"{listing(strays)} {'is' if len(strays) == 1 else 'are'} mostly {names} cells, with no sign of any "
        f"other cancer cell. If the cancer is itself {names}, fit it apart, with --cancer-lineage {names}. "
        "If it is not, fit with --cancer-lineage other."
    )
    reasons = {sample: f"its cancer may itself be {name}" for sample, name in strays.items()}
    return checks.withhold(Check(_NAME, False, sentence, list(strays), reasons), data.samples)


def _could_be_cancer(data: ModelData) -> bool:
    """Whether there are compartments, and the user has not said that the cancer is none of them."""
    table = data.gene_table
    if table is None or "marker_of" not in table or not len(data.compartments):
        return False
    return "lineage_cpm" not in table or bool(table["lineage_cpm"].any())


def _signs(data: ModelData, step1: xr.Dataset, sets: GeneSets) -> pd.DataFrame:
    """For each tumour with a large compartment, its `name` and `share`, and signs that it is the cancer.

    `faint`: little shows of any other cancer cell. `stray`: this tumour alone tells.
    """
    normals, amounts = shown_shares(data, step1)
    share = amounts.max(axis=1)
    # A sample that is mostly normal tissue has no cancer cells to show.
    large = (share >= (limits.LARGE_COMPARTMENT if "epithelial" in sets else limits.DOMINANT_COMPARTMENT)) & (
        share > normals.sum(axis=1) / 2
    )
    rows = np.flatnonzero(large)
    some, amounts, normals, share = data.subset(rows), amounts[rows], normals[rows], share[rows]
    platform = Platform.stored(step1).subset(rows)
    beyond_normal, in_all = (
        _other_cells(some, platform, each, sets) / share for each in (normals, 0 * normals)
    )
    name, divides = data.compartments[amounts.argmax(axis=1)], _dividing(some, platform)
    dominant = (share >= limits.DOMINANT_COMPARTMENT) | (
        share >= limits.UNMIXED_INFILTRATE * amounts.sum(axis=1)
    )
    # The normal tissue's genes can hide those of a small carcinoma, whose infiltrate is mixed or at rest.
    absent = np.where(
        divides & dominant, beyond_normal < limits.ABSENT_CANCER, in_all < limits.ABSENT_AT_REST
    )
    # Lymphomas are often of mixed cells. So are a healthy uterus and a sarcomatoid carcinoma, but of stroma.
    lymphoma = divides & name.isin(["lymphoid", "b_plasma"]) & (in_all < limits.ABSENT_CANCER / 2)
    overgrown = amounts.sum(axis=1) >= limits.DOMINANT_COMPARTMENT * (1 - normals.sum(axis=1))
    columns = {
        "name": name,
        "share": share,
        "faint": absent | (beyond_normal < np.where(divides, limits.FAINT_CANCER, limits.FAINT_AT_REST)),
        "stray": overgrown
        & (lymphoma | (absent & np.where(divides, dominant, share >= limits.DOMINANT_COMPARTMENT))),
    }
    return pd.DataFrame(columns, some.samples)


def _of_cohort(large: pd.DataFrame, samples: pd.Index) -> str | None:
    """What to say if these tumours' cancer is a compartment."""
    tumors = len(samples)
    if 2 * len(large) <= tumors:
        return None
    name = large["name"].mode()[0]
    same = large[large["name"] == name]
    # Normal tissue that no panel shows passes for carcinoma, and then only the purest tumours tell.
    in_purest = 2 * len(same) > tumors and same["faint"].sum() >= max(
        limits.TELLING_SHARE * tumors, limits.FEWEST_TELLING
    )
    if not in_purest and 2 * large["stray"].sum() <= tumors:
        return None
    who = listing(samples) + " is" if tumors == 1 else "These tumours are typically"
    example = f", as in {_EXAMPLES[name]}" if name in _EXAMPLES else ""
    return (
        f"{who} {same['share'].median():.0%} {name} cells, with little sign of any other cancer cell. "
        f"If the cancer is itself {name}{example}, it would be taken for infiltrate: fit it with "
        f"--cancer-lineage {name}. If it is none of the compartments, fit it with --cancer-lineage other."
    )


def identity_genes(table: pd.DataFrame) -> GeneSets:
    """For each identity that a `gene_table` can show: its genes, and their CPM in such a cancer.

    A lineage that the user named is one of them, "named".
    """
    names, typical, sets = symbols(table.index), np.exp(table["typical"].to_numpy()), {}
    for name, (cpm, listed) in _IDENTITIES.items():
        genes = np.flatnonzero(names.isin(listed.split()) & ~np.isnan(typical))
        sets[name] = genes, typical[genes] if cpm is None else np.full(genes.size, cpm)
    if "lineage_cpm" in table:
        genes = np.flatnonzero(table["lineage_cpm"] > 0)
        sets["named"] = genes, table["lineage_cpm"].to_numpy()[genes] / _BENEFIT_OF_DOUBT
    return {name: found for name, found in sets.items() if found[0].size >= _FEWEST_GENES}


def strongest_identity(ratios: list[Floats]) -> Floats:
    """From sample × gene for each identity, as parts of its usual level: the most that any stands for."""
    seen = [np.quantile(each, _QUANTILE, axis=1, method="lower") for each in ratios]
    return np.max(seen, axis=0) if seen else np.zeros(1)


def _other_cells(data: ModelData, platform: Platform, normals: Floats, sets: GeneSets) -> Floats:
    """The share of each tumour that its strongest identity stands for, beyond these shares of the normals."""
    ratios = []
    totals, panel_totals = (each.sum(axis=1, keepdims=True) for each in (data.tumors, data.panel))
    for genes, cpm in sets.values():
        normal = normals @ (data.panel[:, genes] / panel_totals)
        beyond = (
            data.tumors.take(genes, axis=1) / totals - _NORMAL_SLACK * normal - platform.background[:, None]
        )
        ratios.append(beyond / (cpm * platform.unit(data.gene_table, genes)))
    return strongest_identity(ratios)


def _dividing(data: ModelData, platform: Platform) -> Bools:
    """Whether each tumour's cells divide as a cancer's do. They may, if too few genes can tell."""
    assert data.gene_table is not None
    typical = np.exp(data.gene_table["typical"].to_numpy())
    genes = np.flatnonzero(symbols(data.genes).isin(_CELL_CYCLE.split()) & ~np.isnan(typical))
    if genes.size < _FEWEST_GENES:
        return np.ones(len(data.tumors), dtype=bool)
    seen = data.tumors.take(genes, axis=1) / data.tumors.sum(axis=1, keepdims=True)
    levels = seen / (typical[genes] * platform.unit(data.gene_table, genes))
    return np.asarray(np.median(levels, axis=1) > limits.DIVIDING)
