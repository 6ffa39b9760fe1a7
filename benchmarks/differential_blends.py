"""Tumours mixed from real profiles, in which known genes differ in the cancer between two groups."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from harness import SHARED, data_set

from isopure_pm.data import symbols

CANCERS = ("squamous-in-lung", "lymphoblast-in-lung", "lung-tissue")
CHANGED = 200
_CELL_TYPES = [
    "T.cell|killer",
    r"^B\.cell|plasma\.cell",
    "monocyte|macrophage|dendritic",
    "fibroblast|muscle",
    "vessel",
]
_USUAL_HOST = np.array([0.35, 0.12, 0.08, 0.18, 0.2, 0.07])  # normal lung, then the five above
_INFLAMED = np.array([1, 2.5, 2.5, 1.5, 1, 1])
_PANEL = 15


@dataclass(frozen=True)
class Blend:
    tumors: pd.DataFrame
    normals: pd.DataFrame
    samples: pd.DataFrame
    effects: pd.Series
    """log2, by gene."""


@cache
def _parts(cancer: str) -> tuple[pd.DataFrame, ...]:
    """Cancers, real normals and cell types, on the symbols that they share."""
    paths = (
        data_set(cancer) / "true_cancer_cpm.tsv.gz",
        data_set("tcga-lusc") / "normals.tsv.gz",
        SHARED / "data" / "references" / "lung_cell_types.tsv.gz",
    )
    tables = [pd.read_csv(path, sep="\t", index_col=0) for path in paths]
    tables = [table.groupby(symbols(table.index)).sum() for table in tables]
    genes = tables[0].index.intersection(tables[1].index).intersection(tables[2].index)
    # Each of lung-tissue's cancers serves two tumours there.
    logs = np.log1p(tables[0].to_numpy())
    twins = np.corrcoef(logs.T) > 0.98
    if cancer == "lung-tissue":
        tables[0] = tables[0].loc[:, ~np.triu(twins, 1).any(axis=0)]
    return tuple(table.loc[genes] / table.loc[genes].sum() for table in tables)


def blend(cancer: str, seed: int, *, confounded: bool, paired: bool = False, most: int = 60) -> Blend:
    """With `confounded`, cases are less pure and their host is more immune. A pair shares its cancer."""
    rng = np.random.default_rng(seed)
    cancers, normals, cell_types = _parts(cancer)
    genes, people = cancers.index, rng.permutation(cancers.shape[1])[: most // 2 if paired else most]
    people = np.repeat(people, 2) if paired else people
    size = len(people)
    case = np.arange(size) % 2

    effects = np.zeros(len(genes))
    candidates = np.flatnonzero(cancers.median(axis=1) > 1e-5)
    effects[rng.choice(candidates, CHANGED, replace=False)] = rng.choice([-1, 1], CHANGED)
    profiles = cancers.to_numpy().T[people] * 2 ** np.outer(case, effects)
    if paired:
        profiles *= rng.lognormal(0, 0.2, profiles.shape)

    lung = rng.permutation(normals.to_numpy().T)
    parts = [lung[_PANEL + rng.permutation(size) % (len(lung) - _PANEL)]]
    for pattern in _CELL_TYPES:
        # The package's atlas comes from these cell types, so each cohort and each tumour departs from them.
        cells = cell_types.filter(regex=pattern).to_numpy().T * rng.lognormal(0, 0.5, len(genes))
        parts.append(
            rng.dirichlet(np.full(len(cells), 2), size) @ cells * rng.lognormal(0, 0.25, profiles.shape)
        )
    shift = case * confounded
    purity = rng.uniform(0.45, 0.9, size) - 0.25 * shift if confounded else rng.uniform(0.2, 0.9, size)
    host = _shares(rng.gamma(10 * _USUAL_HOST * _INFLAMED ** shift[:, None])) * (1 - purity[:, None])
    mixed = purity[:, None] * _shares(profiles) + np.einsum("sk,ksg->sg", host, _shares(np.array(parts)))

    names = [f"T{number}" for number in range(size)]
    return Blend(
        pd.DataFrame(rng.poisson(mixed * rng.uniform(5e6, 2e7, (size, 1))).T, genes, names),
        pd.DataFrame(rng.poisson(lung[:_PANEL] * 1e7).T, genes).add_prefix("N"),
        pd.DataFrame(
            {"group": np.array(["control", "case"])[case], "patient": people, "purity": purity}, names
        ),
        pd.Series(effects, genes),
    )


def _shares(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=-1, keepdims=True)
