"""How much of a sample is of a kind that no compartment is: epithelial, melanocytic, glial and so on."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform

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
_DIVIDING = 0.6
"""As a part of a typical carcinoma's level. Large-cell lymphomas have about 2, and a spleen 0.25."""

GeneSets = dict[str, tuple[Ints, Floats]]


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


def other_cells(data: ModelData, platform: Platform, normals: Floats, sets: GeneSets) -> Floats:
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


def dividing(data: ModelData, platform: Platform) -> Bools:
    """Whether each tumour's cells divide as a cancer's do. They may, if too few genes can tell."""
    assert data.gene_table is not None
    typical = np.exp(data.gene_table["typical"].to_numpy())
    genes = np.flatnonzero(symbols(data.genes).isin(_CELL_CYCLE.split()) & ~np.isnan(typical))
    if genes.size < _FEWEST_GENES:
        return np.ones(len(data.tumors), dtype=bool)
    seen = data.tumors.take(genes, axis=1) / data.tumors.sum(axis=1, keepdims=True)
    levels = seen / (typical[genes] * platform.unit(data.gene_table, genes))
    return np.asarray(np.median(levels, axis=1) > _DIVIDING)
