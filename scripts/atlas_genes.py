"""Fit what the atlas says of each gene. isopure_pm/data/atlas/table.py describes its columns."""

import numpy as np
import pandas as pd
from atlas_dosage import dosage_slopes
from scipy.optimize import least_squares
from training_data import References, TrainingCohort

from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.model.platform import Platform

# Model-labelled. They only start the choice of markers, which the cohorts then make.
SEEDS = {
    "lymphoid": "CD2 CD3D CD3E CD3G CD247 LCK CD8A CD5 CD6 GZMA GZMK CCL5 NKG7 IL2RB ITK",
    "b_plasma": "CD79A CD79B MS4A1 CD19 MZB1 FCRL5 TNFRSF17 JCHAIN POU2AF1",
    "myeloid": "C1QA C1QB C1QC CD14 CD163 CSF1R AIF1 TYROBP FCER1G ITGB2 SPI1 CD86",
    "fibroblast": "COL1A1 COL1A2 COL3A1 COL5A1 COL5A2 COL6A3 DCN LUM FAP PDGFRB THY1 POSTN",
    "endothelial": "PECAM1 CDH5 VWF CLEC14A KDR TIE1 CD34 PLVAP",
}
# The seeds' geometric mean in a pure compartment: the median of lung, breast and melanoma cell atlases.
SEED_CPM = pd.Series([620, 470, 990, 1700, 520], COMPARTMENTS)
SEED_STEADY_LEVEL = 0.76
"""The steady genes' CPM in the first of them, over that in bulk RNA."""
SEED_SD, DOSAGE_SD = 0.15, 0.3
"""How far those levels' logs may be off in bulk RNA, and the relative error of a tumour's dosage slope."""
CELL_TYPES = {
    "lymphoid": ["CD8+.cytotoxic.T.cell", "CD4+.T.cell", "natural.killer.cell", "regulatory.T.cell"],
    "b_plasma": ["B.cell", "plasma.cell"],
    "myeloid": ["monocyte", "MARCOpos.macrophage", "MARCOneg.macrophage", "dendritic.cell.type.2"],
    "fibroblast": ["fibroblast"],
    "endothelial": ["blood.vessel.cell"],
    "epithelial": ["alveolar.epithelial.cell.type.2", "alveolar.epithelial.cell.type.1", "ciliated.cell"],
}
UNLIKE_CARCINOMAS = ["Testis", "Muscle", "Brain", "Pancreas", "Heart"]
AMBIENT = 0.04
"""The part of a gene's highest level that loose RNA gives every other cell type of a droplet atlas."""
STEADY_GENES, MARKERS = 2000, 40
WHOLE_GENOME, FEWEST_NORMALS = 15_000, 10


def fit_genes(cohorts: dict[str, TrainingCohort], references: References) -> pd.DataFrame:
    """Every column but those of `cell_purity`."""
    cells = pd.DataFrame(
        {name: references.cell_types[kinds].mean(axis=1) for name, kinds in CELL_TYPES.items()}
    )
    atlas = steady_genes(cohorts, references, cells)
    tumors = {name: harmonised(cohort.tumors, atlas) for name, cohort in cohorts.items()}
    panels = {name: each.normals for name, each in cohorts.items() if each.normals.shape[1] >= FEWEST_NORMALS}
    normals = {name: harmonised(panel, atlas) for name, panel in panels.items()}
    atlas["fall"] = typical_fall(tumors, normals)

    cells = cells[cells.index.isin(atlas.index)]
    # A few genes take more of a single cell's total than of a tumour's, so its CPM is the larger unit.
    gains = 1e-6 / np.exp(Platform.of(cells.to_numpy().T, atlas.loc[cells.index]).steady_level)
    cells = cells.reindex(atlas.index) / cells.sum() * 1e6 * gains
    cells = cells.sub(AMBIENT * cells.max(axis=1), axis=0).clip(lower=0)
    in_cells = SEED_CPM / SEED_STEADY_LEVEL
    markers = pd.concat([choose_markers(name, tumors, cells) for name in COMPARTMENTS])
    markers = markers[~markers.index.duplicated(keep=False)]
    in_bulk = levels_in_bulk(markers, tumors, references)
    lung = pd.concat(
        [harmonised(each, atlas) for each in (references.lung_counts, references.lung_fpkm)], axis=1
    )
    return with_compartments(atlas, markers, in_bulk, in_cells, cells, lung)


def log_cpm(table: pd.DataFrame, floor: float = 0.1) -> pd.DataFrame:
    return np.log(table / table.sum() * 1e6 + floor)


def length_effect(references: References, genes: pd.Index) -> pd.Series:
    """log(counts / FPKM): measured on normal lung in both units or, failing that, expected from length."""
    effect = 0.6 * np.log(references.lengths / references.lengths.median()).reindex(genes).fillna(0)
    counts, fpkm = (
        log_cpm(each, 0.01).mean(axis=1).reindex(genes)
        for each in (references.lung_counts, references.lung_fpkm)
    )
    seen = (counts > np.log(0.3)) & fpkm.notna()
    effect[seen] = (counts - fpkm - (counts - fpkm - effect)[seen].median())[seen]
    return effect.clip(-2.5, 2.5)


def steady_genes(
    cohorts: dict[str, TrainingCohort], references: References, cells: pd.DataFrame
) -> pd.DataFrame:
    """Each gene's typical level, how much it varies, and its answer to platforms."""
    whole = {name: cohort for name, cohort in cohorts.items() if len(cohort.tumors) > WHOLE_GENOME}
    listed = pd.concat([cohort.tumors.iloc[:, 0] for cohort in whole.values()], axis=1).count(axis=1)
    genes = listed.index[listed > len(whole) / 2].sort_values()
    length = length_effect(references, genes)
    levels, variances = pd.DataFrame(index=genes), pd.DataFrame(index=genes)
    for name, cohort in whole.items():
        halfway = np.exp((0.5 if name == "luad" else -0.5) * length)  # luad alone is in FPKM
        tumors, normals = (
            log_cpm(each.reindex(genes).mul(halfway, axis=0)) for each in (cohort.tumors, cohort.normals)
        )
        levels[name] = tumors.mean(axis=1)
        variances[name] = tumors.var(axis=1) + ((levels[name] - normals.mean(axis=1)) ** 2).fillna(0)
    typical = levels.median(axis=1)

    by_cell = log_cpm(cells, 1).reindex(genes)
    single_cell = by_cell.mean(axis=1) - typical
    variance = (
        variances.mean(axis=1)
        + levels.var(axis=1)
        + log_cpm(references.tissues.drop(columns=UNLIKE_CARCINOMAS), 1).var(axis=1).reindex(genes)
        + by_cell.var(axis=1)
        + 0.15 * (single_cell - single_cell[typical > np.log(15)].median()) ** 2
    )
    steady = 1 / variance[typical > np.log(15)].nsmallest(STEADY_GENES)
    single_cell = (single_cell - single_cell[steady.index].mean())[steady.index]
    columns = {
        "typical": typical,
        "steady": steady,
        "steadiness": 1 / variance[typical > 0],
        "length_effect": length,
        "single_cell_effect": single_cell,
    }
    return pd.DataFrame(columns, genes).fillna(0)


def harmonised(table: pd.DataFrame, atlas: pd.DataFrame) -> pd.DataFrame:
    """In the atlas's CPM."""
    table = table[table.index.isin(atlas.index)]
    genes = atlas.loc[table.index]
    return table / table.sum() / Platform.of(table.to_numpy().T, genes).unit(genes).T


def typical_fall(tumors: dict[str, pd.DataFrame], normals: dict[str, pd.DataFrame]) -> pd.Series:
    """log(tumour / normal), averaged over the cancer types that have the gene and one with no change."""
    falls = pd.DataFrame(
        {
            name: np.log(tumors[name] + 1).mean(axis=1) - np.log(normals[name] + 1).mean(axis=1)
            for name in normals
        }
    )
    return falls.sum(axis=1) / (falls.count(axis=1) + 1)


def choose_markers(name: str, tumors: dict[str, pd.DataFrame], cells: pd.DataFrame) -> pd.DataFrame:
    """The genes that are the compartment's own in single cells, and follow its seeds best in every cohort."""
    own = cells[name]
    specific = (
        (own > 10) & (own > 3 * cells.drop(columns=name).max(axis=1)) & (own > 15 * cells["epithelial"])
    )
    seeds = cells.index.intersection(SEEDS[name].split())
    candidates = seeds.union(cells.index[specific])
    logs = {key: np.log(table.reindex(candidates) + 0.1) for key, table in tumors.items()}
    whole = pd.concat([table.loc[seeds].mean(axis=1) for table in logs.values()], axis=1).dropna(axis=1)
    seed_offsets = whole.mean(axis=1) - whole.to_numpy().mean()
    residuals = {
        key: table - table.loc[seeds].sub(seed_offsets, axis=0).mean() for key, table in logs.items()
    }
    offsets = pd.DataFrame({key: table.mean(axis=1) for key, table in residuals.items()})
    within = pd.DataFrame({key: table.var(axis=1) for key, table in residuals.items()}).mean(axis=1)
    # A gene that few cancer types show is taken to differ between types as much as it does within one.
    seen = offsets.count(axis=1)
    between = (offsets.var(axis=1).fillna(0) * (seen - 1) + 2 * within) / (seen + 1)
    found = pd.DataFrame(
        {"marker": name, "marker_sd": np.sqrt(within + between), "offset": offsets.mean(axis=1)}
    )
    # A gene far weaker than the seeds is lost in counting noise wherever the compartment is small.
    found = found[(found["offset"] > -2.5) & (found["marker_sd"] < 1.0)]
    best = found.nsmallest(MARKERS, "marker_sd").index.union(found.index.intersection(seeds))
    return found.loc[best]


def scores(markers: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Samples × compartments: the seeds' level that the markers imply."""
    logs = np.log(table.reindex(markers.index) + 0.1).sub(markers["offset"], axis=0)
    return np.exp(logs.groupby(markers["marker"]).median()).T[list(COMPARTMENTS)]


def levels_in_bulk(
    markers: pd.DataFrame, tumors: dict[str, pd.DataFrame], references: References
) -> pd.Series:
    """The seeds' level in each compartment of a tumour.

    Dissociation loses matrix and vessels, so single cells can mislead. Copy number shows the true shares.
    """
    pairs = []
    for table in tumors.values():
        slopes = dosage_slopes(table, references)
        pairs.append(((scores(markers, table[slopes.index]) / SEED_CPM).to_numpy(), slopes.to_numpy()))

    def residuals(logs: np.ndarray) -> np.ndarray:
        errors = []
        for amounts, slopes in pairs:
            purity = np.maximum(1 - amounts @ np.exp(-logs), 0.03)
            # Large cohorts count a little more.
            weight = (100 / slopes.size) ** 0.25 / DOSAGE_SD
            errors.append(weight * (slopes / slopes.mean() - purity / purity.mean()))
        return np.concatenate([*errors, logs / SEED_SD])

    return SEED_CPM * np.exp(least_squares(residuals, np.full(len(COMPARTMENTS), 0.3)).x)


def with_compartments(
    atlas: pd.DataFrame,
    markers: pd.DataFrame,
    in_bulk: pd.Series,
    in_cells: pd.Series,
    cells: pd.DataFrame,
    lung: pd.DataFrame,
) -> pd.DataFrame:
    """Add each compartment's profile as bulk RNA would show it, and how single cells differ from that."""
    names = list(COMPARTMENTS)
    # Normal lung in bulk, against the same tissue put together from the single cells, shows the platform.
    amounts = (scores(markers, lung) / in_bulk).median()
    amounts["epithelial"] = max(1 - amounts.sum(), 0.2)
    effect = np.log((cells @ amounts + 2) / (lung.median(axis=1) + 2)).fillna(0).clip(-2, 2)
    effect = atlas["single_cell_effect"].where(atlas["steady"] > 0, effect)
    profiles = cells[names].mul(np.exp(-effect), axis=0)

    for name, own in markers.groupby("marker"):
        seeds = cells.index.intersection(SEEDS[name].split())
        level = np.exp(own["offset"]) * in_bulk[name]
        # Healthy cells' levels are moved halfway to the tumours' pattern, and up to the seeds' known level.
        pattern = (np.log(cells[name] + 1) - np.log(cells.loc[seeds, name] + 1).mean()).fillna(0)
        single = np.exp((pattern[own.index] + own["offset"]) / 2) * in_cells[name]
        effect[own.index] = np.log(single / level)
        relative = (
            cells.loc[own.index, names].div(cells.loc[own.index, name] + 1, axis=0).fillna(0).clip(upper=1)
        )
        profiles.loc[own.index] = relative.mul(single, axis=0).mul(in_bulk / in_cells, axis=1)
        profiles.loc[own.index, name] = level
    # A gene that the single cells do not list is taken to be as common in them as in a tumour.
    profiles = profiles.apply(lambda column: column.fillna(np.exp(atlas["typical"])))
    return atlas.assign(single_cell_effect=effect).join(markers[["marker", "marker_sd"]]).join(profiles)
