"""The figures of docs/accuracy.md.

    python benchmarks/cell_types.py [blend] [methylation] [stained]

`methylation` fits an atlas without each cancer type, which takes about a minute each the first time.
"""

import sys

import numpy as np
import pandas as pd
from harness import data_set
from left_out import DATA, Solved, atlas_without, by_symbol

import isopure_pm as iso
from isopure_pm.data.atlas.cell_types import SUBTYPES

# Model-labelled. γδ T cells, and the myeloid cells that are only called proliferating, have no column.
COLORECTAL = {
    "cd8_t": "CD8Tcells",
    "cd4_t": "CD4Tcells Tfollicularhelpercells Thelper17cells",
    "treg": "RegulatoryTcells",
    "nk": "NKcells",
    "b": "CD19CD20B",
    "plasma": "IgAPlasma IgGPlasma",
    "macrophage": "SPP1 Proinflammatory",
    "dendritic": "cDC",
    "fibroblast": "Myofibroblasts Stromal2 Stromal3",
    "mural": "Pericytes",
    "endothelial": "StalklikeECs TiplikeECs",
}
METHYLATION = {"brca-50": "brca", "coadread": "coad", "gbm": "gbm", "paad": "paad", "prad-all": "prad"}
COMPARTMENT = SUBTYPES.groupby("cell_type")["compartment"].first()
TUMORS, DEPTH = 92, 1e7


def colorectal_patients() -> list[pd.DataFrame]:
    """Genes × types for each patient. Where one lacks a type, all patients' cells stand in."""
    folder = DATA / "hosts" / "colorectal-stroma"
    counts, samples = (
        by_symbol(folder / "normals.tsv.gz"),
        pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0),
    )
    types = samples["cell_type"].map({label: name for name, of in COLORECTAL.items() for label in of.split()})
    sums = counts.T.groupby([samples["patient"], types]).sum()
    pooled = sums.groupby(level=1).sum()
    return [sums.loc[each].combine_first(pooled).T[list(COLORECTAL)] for each in sums.index.levels[0]]


def blend(
    patients: list[pd.DataFrame], cancers: pd.DataFrame, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Counts, and the true shares of RNA. Every type is as common as any other, and varies by itself."""
    rng, genes = np.random.default_rng(seed), patients[0].index.intersection(cancers.index)
    purity = rng.uniform(0.2, 0.8, (TUMORS, 1))
    host = (1 - purity) * rng.dirichlet(np.ones(patients[0].shape[1]), TUMORS)
    truth = pd.DataFrame(np.hstack([purity, host]), columns=["cancer", *patients[0]]).rename(
        lambda n: f"T{n}"
    )
    tumors = {}
    for place, (name, amounts) in enumerate(truth.iterrows()):
        cells = (
            patients[place % len(patients)]
            .assign(cancer=cancers.iloc[:, place % cancers.shape[1]])
            .loc[genes]
        )
        tumors[name] = rng.poisson(DEPTH * (cells / cells.sum()) @ amounts)
    return pd.DataFrame(tumors, genes), truth


def scores(fit: iso.Fit, truth: pd.DataFrame) -> pd.DataFrame:
    """By type. `r_undivided` is what its compartment alone would give."""
    truth = truth.drop(columns="cancer").loc[fit.passing().purity.index]
    found, ends = fit.passing().cell_types[truth.columns], fit.passing().cell_type_intervals
    lower, upper = (ends[end][truth.columns] for end in ("lower", "upper"))
    undivided = fit.passing().composition[COMPARTMENT[truth.columns]].set_axis(truth.columns, axis=1)
    table = {
        "r": found.corrwith(truth),
        "r_undivided": undivided.corrwith(truth),
        "mean_over_true": found.mean() / truth.mean(),
        "coverage": ((lower <= truth) & (truth <= upper)).mean(),
        "upper_over_lower": (upper / lower).median(),
    }
    return pd.concat([pd.DataFrame(table), pd.DataFrame(table).median().to_frame("median").T])


def on_a_blend() -> None:
    cancers = by_symbol(DATA / "hosts" / "breast-cell-states" / "states.tsv.gz").filter(regex="^Cancer")
    tumors, truth = blend(colorectal_patients(), cancers)
    fit = iso.fit(tumors, no_normals=True)
    print(f"Colorectal cells with breast cancer cells, {len(tumors):,} genes; withheld: {len(fit.withheld)}")
    print(scores(fit, truth).round(2))


def against_methylation() -> None:
    """The immune types add up to three compartments, so step 1 alone decides this."""
    found = {}
    for name, cancer in METHYLATION.items():
        folder = data_set(f"tcga-{name}")
        tumors = by_symbol(folder / "tumors.tsv.gz")
        panel = folder / "normals.tsv.gz"
        solved = Solved.of(
            tumors, by_symbol(panel) if panel.exists() else tumors.iloc[:, :0], atlas_without(cancer)
        )
        theta = pd.DataFrame(solved.step1.theta, solved.data.samples, solved.data.components.labels)
        truth = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["leukocyte_methylation"]
        found[name] = theta[["lymphoid", "b_plasma", "myeloid"]].sum(axis=1).corr(truth)
    print("r of all immune cells with methylation:", pd.Series(found).round(2).to_dict())
    print(f"Median {pd.Series(found).median():.2f}")


def against_stains() -> None:
    folder = data_set("ovarian-msk")
    fit = iso.fit(folder / "tumors.tsv.gz", no_normals=True).passing()
    stained = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)[["cd8_if", "cd4_if", "treg_if"]]
    stained = (
        stained.set_axis(["cd8_t", "cd4_t", "treg"], axis=1).dropna().assign(all_t=lambda t: t.sum(axis=1))
    )
    found = fit.cell_types.assign(all_t=lambda t: t["cd8_t"] + t["cd4_t"] + t["treg"])[stained.columns]
    ends = fit.cell_type_intervals
    table = {
        "r": found.corrwith(stained),
        "spearman": found.corrwith(stained, method="spearman"),
        "r_undivided": stained.corrwith(fit.composition["lymphoid"]),
        "upper_over_lower": (ends["upper"] / ends["lower"]).median(),
    }
    print(f"ovarian-msk, {len(found.index.intersection(stained.index))} stained tumours")
    print(pd.DataFrame(table).loc[stained.columns].round(2))


PARTS = {"blend": on_a_blend, "methylation": against_methylation, "stained": against_stains}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
