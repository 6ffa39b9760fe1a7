"""Fit the marker genes that divide the compartments into cell types. Run it after fit_atlas.py.

    python scripts/fit_cell_types.py ../shared/data

Two single-cell atlases give the candidates, and their pattern over the subtypes. TCGA's tumours then give
each one's level in bulk RNA, the cancer's part in it, and its noise. The colorectal atlas is left for
benchmarks/cell_types.py to judge by.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from atlas_genes import AMBIENT, WHOLE_GENOME, harmonised
from scipy.optimize import least_squares
from training_data import TrainingCohort, by_symbol, read_cohorts

from isopure_pm.arrays import MAD_TO_SD
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.atlas.cell_types import MARKERS_FILE, SUBTYPES
from isopure_pm.inference.tissue import solve_step1
from isopure_pm.inference.tissue.cell_types import solve_cell_types
from isopure_pm.inference.tissue.compartments import with_atlas
from isopure_pm.inference.tissue.signature_matrix import make_signature
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue.cell_type_markers import CellTypeMarkers

# Model-labelled: the states of each subtype, as patterns of their names in the breast and lung atlases.
STATES = {
    "cd8_t": r"CD8\+",
    "cd4_t": r"CD4\+_(?:CCR7|IL7R|Tfh)|CD4\+\.T",
    "treg": "T-regs|regulatory",
    "nk": "_NK_|natural",
    "b": r"^B.cell",
    "plasma": r"Plasmablasts|plasma\.",
    "macrophage": "[Mm]acrophage|_LAM[12]",
    "monocyte": "[Mm]onocyte",
    "cdc2": r"cDC2|dendritic.cell.type.2",
    "cdc1": r"cDC1|dendritic.cell.type.1",
    "mature_dc": "LAMP3|activated",
    "pdc": "pDC|plasmacytoid",
    "mast": "^mast",
    "fibroblast": "^CAFs|fibroblast",
    "mural": "^PVL|muscle",
    "endothelial": "^Endothelial (?!Lymph)|blood",
}
USUAL_SHARES = pd.Series([0.05, 0.03, 0.07, 0.1, 0.03], COMPARTMENTS)
"""Of the compartments in a tumour, to weigh what else has a marker."""
CANDIDATES, MARKERS, FEW_MARKERS = 50, 20, 8
"""For each subtype. One that is reported with others, or is its whole compartment, has few."""
FAINT_CPM, LEAST_SD, ONE_ATLAS_SD, GAIN_SD = 1.0, 0.25, 0.4, 0.7
TUMORS, NORMALS, ROUNDS = 150, 10, 4

Solved = tuple[ModelData, xr.Dataset]


def read_atlases(data: Path) -> list[pd.DataFrame]:
    paths = ("hosts/breast-cell-states/states.tsv.gz", "references/lung_cell_types.tsv.gz")
    return [by_symbol(data / path) for path in paths]


def subtype_levels(states: pd.DataFrame) -> pd.DataFrame:
    """Genes × the subtypes that an atlas has, on the steady genes' scale and less the loose RNA."""
    genes = shipped_atlas().genes
    states = states[states.index.isin(genes.index)]
    steady_level = Platform.of(states.to_numpy().T, genes.loc[states.index]).steady_level
    states = states / states.sum() / np.exp(steady_level)
    levels = pd.DataFrame({name: states.filter(regex=names).mean(axis=1) for name, names in STATES.items()})
    levels = levels.dropna(axis=1, how="all")
    return levels.sub(AMBIENT * levels.max(axis=1), axis=0).clip(lower=0)


def purity_of_signal(levels: pd.DataFrame, cancer: pd.Series, rivals: pd.DataFrame) -> pd.DataFrame:
    """Genes × subtypes: the part of a gene that each gives in a usual tumour, the others being `rivals`."""
    usual = SUBTYPES["usual"] * SUBTYPES["compartment"].map(USUAL_SHARES)
    own, rivals = levels * usual, rivals * usual
    return own / (own - rivals).add(rivals.sum(axis=1) + cancer + FAINT_CPM, axis=0)


def best(merit: pd.DataFrame, counts: pd.Series) -> pd.Series:
    """By gene, the subtype that it marks."""
    return merit.where(merit.rank(ascending=False).le(counts)).dropna(how="all").idxmax(axis=1)


def candidates(atlases: list[pd.DataFrame], xenografts: pd.DataFrame) -> pd.DataFrame:
    """A table like the shipped one, from the single cells alone, with `atlas_sd` for how far they differ."""
    by_gene = pd.concat([subtype_levels(each) for each in atlases]).reindex(columns=SUBTYPES.index)
    levels = (by_gene**0.5).groupby(level=0).mean() ** 2
    least, most, count = (by_gene.groupby(level=0).agg(how) for how in ("min", "max", "count"))
    cancer = harmonised(xenografts, shipped_atlas().genes).quantile(0.8, axis=1).reindex(levels.index)
    cancer = cancer.fillna(np.exp(shipped_atlas().genes["typical"]) / 10)
    apart = (np.log((most + 10) / (least + 10)) / 2).where(count > 1, ONE_ATLAS_SD)
    levels = levels.fillna(0)
    marker_of = best(purity_of_signal(least.fillna(0), cancer, most.fillna(0)), CANDIDATES)
    sd = pd.Series([apart.at[pair] for pair in marker_of.items()], marker_of.index)
    return levels.loc[marker_of.index].assign(
        cancer=cancer, marker_of=marker_of, marker_sd=np.hypot(sd, 0.5), single_cell_effect=0.0, atlas_sd=sd
    )


def solved(cohort: TrainingCohort) -> Solved:
    data = ModelData.from_frames(cohort.tumors.iloc[:, :TUMORS], cohort.normals.iloc[:, :NORMALS])
    data = with_atlas(data, shipped_atlas(), lambda note: None)
    return data, solve_step1(data).to_dataset(data)


def in_bulk(table: pd.DataFrame, cohorts: list[Solved]) -> pd.DataFrame:
    """One round: divide the tumours, then fit each gene's gain over single cells, its leak and its noise."""
    parts, subtypes = [], list(SUBTYPES.index)
    for data, step1 in cohorts:
        markers = CellTypeMarkers(data, step1, make_signature(data, step1, table))
        found = solve_cell_types(markers)
        normal = np.exp(found["leak_level"].values[:, 1:]) * markers.leaks[:, 1]
        columns = {
            "logged": markers.logged,
            "cells": np.exp(found["log_shown"].values) @ markers.levels,
            "purity": data.components.purity(step1["theta"].values)[:, None] + 0 * normal,
            "rest": normal + markers.floor,
        }
        genes = np.tile(markers["marker"], len(normal))
        parts.append(pd.DataFrame({name: each.ravel() for name, each in columns.items()}, genes))
    seen = pd.concat(parts).groupby(level=0)
    fitted = pd.DataFrame({gene: fit_gene(rows, table.loc[gene]) for gene, rows in seen}).T
    table = table.loc[fitted.index].assign(cancer=fitted["cancer"])
    # Tumours cannot tell a subtype's amount from its markers' level. Single cells set that, but for length.
    gain, length = fitted["gain"] - table["single_cell_effect"], shipped_atlas().genes["length_effect"]
    beyond_length = gain - length[gain.index] / 2
    gain -= beyond_length.groupby(table["marker_of"]).transform("median")
    gain += beyond_length.groupby(table["marker_of"].map(SUBTYPES["compartment"])).transform("median")
    table[subtypes] = table[subtypes].mul(np.exp(gain + table["single_cell_effect"]), axis=0)
    sd = np.sqrt(LEAST_SD**2 + fitted["sd"] ** 2 + table["atlas_sd"] ** 2)
    return table.assign(single_cell_effect=-gain, marker_sd=sd)


def fit_gene(rows: pd.DataFrame, known: pd.Series) -> dict[str, float]:
    logged, cells, purity, rest = rows.to_numpy().T

    def errors(logs: np.ndarray) -> np.ndarray:
        return logged - np.log(cells * np.exp(logs[0]) + purity * np.exp(logs[1]) + rest)

    start = np.array([0, np.log(known["cancer"] + 0.1)])
    found = least_squares(errors, start, loss="soft_l1", f_scale=0.5, bounds=([-2, -5], [2, 12]), ftol=1e-4).x
    # Where the cells are a small part of the gene, its noise is the leak's.
    weights = cells * np.exp(found[0]) / np.exp(logged - errors(found))
    sd = MAD_TO_SD * np.quantile(np.abs(errors(found)), 0.5, weights=weights, method="inverted_cdf")
    return {"gain": found[0], "cancer": np.exp(found[1]), "sd": sd}


def fit_markers(atlases: list[pd.DataFrame], xenografts: pd.DataFrame, cohorts: list[Solved]) -> pd.DataFrame:
    table = candidates(atlases, xenografts)
    for _ in range(ROUNDS):
        table = in_bulk(table, cohorts)
    levels = table[SUBTYPES.index]
    merit = purity_of_signal(levels, table["cancer"], levels).div(table["marker_sd"], axis=0)
    minor = (SUBTYPES["usual"] < 0.05) | (SUBTYPES["usual"] == 1)
    marker_of = best(merit, pd.Series(np.where(minor, FEW_MARKERS, MARKERS), SUBTYPES.index))
    return in_bulk(table.loc[marker_of.index].assign(marker_of=marker_of), cohorts).drop(columns="atlas_sd")


def main(data: Path) -> None:
    cohorts = [solved(each) for each in read_cohorts(data).values() if len(each.tumors) > WHOLE_GENOME]
    table = fit_markers(read_atlases(data), by_symbol(data / "pure/xenografts/tumors.tsv.gz"), cohorts)
    table = table.round(2).rename_axis("symbol")
    table.to_csv(MARKERS_FILE, sep="\t", float_format="%.3g", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
