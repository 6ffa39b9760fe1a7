"""Tumours mixed from real profiles, in which known genes differ in the cancer with a label."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from harness import SHARED, data_set, tables

import isopure_pm as iso
from isopure_pm.data import symbols

CANCERS = ("squamous-in-lung", "lymphoblast-in-lung", "lung-tissue")
CHANGED, PROGRAMME = 200, 300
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
    effects: pd.DataFrame
    """log2, by gene: for each group against the controls, or for a unit of the number."""


@cache
def _parts(cancer: str) -> tuple[pd.DataFrame, ...]:
    """Cancers, real normals and cell types, on the symbols that they share."""
    paths = (
        data_set(cancer) / "true_cancer_cpm.tsv.gz",
        data_set("tcga-lusc") / "normals.tsv.gz",
        SHARED / "data" / "references" / "lung_cell_types.tsv.gz",
    )
    read = [pd.read_csv(path, sep="\t", index_col=0) for path in paths]
    read = [table.groupby(symbols(table.index)).sum() for table in read]
    genes = read[0].index.intersection(read[1].index).intersection(read[2].index)
    # Each of lung-tissue's cancers serves two tumours there.
    logs = np.log1p(read[0].to_numpy())
    twins = np.corrcoef(logs.T) > 0.98
    if cancer == "lung-tissue":
        read[0] = read[0].loc[:, ~np.triu(twins, 1).any(axis=0)]
    return tuple(table.loc[genes] / table.loc[genes].sum() for table in read)


def blend(
    cancer: str,
    seed: int,
    *,
    confounded: bool,
    paired: bool = False,
    label: str = "two groups",
    programme: float | None = None,
    most: int = 60,
) -> Blend:
    """With `confounded`, purity falls with the label and the host is more immune. A pair shares its cancer.

    Of "three groups", each changed gene differs in one. A "number" runs from 0 to 2. With `programme`, the
    only change is that some genes are raised fourfold, all together, in that share of the cases.
    """
    rng = np.random.default_rng(seed)
    cancers, normals, cell_types = _parts(cancer)
    genes, people = cancers.index, rng.permutation(cancers.shape[1])[: most // 2 if paired else most]
    people = np.repeat(people, 2) if paired else people
    size, names = len(people), ["control", "case", "other"][: 2 + (label == "three groups")]
    code = rng.uniform(0, 2, size) if label == "number" else np.arange(size) % len(names)
    terms = code[:, None] if label == "number" else np.eye(len(names))[code, 1:]

    effects = np.zeros((len(genes), terms.shape[1]))
    candidates = np.flatnonzero(cancers.median(axis=1) > 1e-5)
    if programme is None:
        changed = rng.choice(candidates, CHANGED, replace=False)
        effects[changed, np.arange(CHANGED) % terms.shape[1]] = rng.choice([-1, 1], CHANGED)
    else:
        effects[rng.choice(candidates, PROGRAMME, replace=False)] = 2
        terms[rng.permutation(np.flatnonzero(code))[round(programme * code.sum()) :]] = 0
    profiles = cancers.to_numpy().T[people] * 2 ** (terms @ effects.T)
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
    shift = code / code.max() * confounded
    purity = rng.uniform(0.45, 0.9, size) - 0.25 * shift if confounded else rng.uniform(0.2, 0.9, size)
    host = _shares(rng.gamma(10 * _USUAL_HOST * _INFLAMED ** shift[:, None])) * (1 - purity[:, None])
    mixed = purity[:, None] * _shares(profiles) + np.einsum("sk,ksg->sg", host, _shares(np.array(parts)))

    samples = [f"T{number}" for number in range(size)]
    values = code if label == "number" else np.array(names)[code]
    return Blend(
        pd.DataFrame(rng.poisson(mixed * rng.uniform(5e6, 2e7, (size, 1))).T, genes, samples),
        pd.DataFrame(rng.poisson(lung[:_PANEL] * 1e7).T, genes).add_prefix("N"),
        pd.DataFrame({"label": values, "patient": people, "purity": purity}, samples),
        pd.DataFrame(effects, genes, names[1:]),
    )


def raised_in_real_tumors(seed: int, programme: float, size: int = 60) -> Blend:
    """Tumours of tcga-luad with random labels, and a programme raised in the cancer's part of its genes."""
    rng = np.random.default_rng(seed)
    tumors, normals = tables("tcga-luad")
    fit = iso.fit(tumors.sample(size, axis=1, random_state=rng), normals, intervals=False).passing()
    tumors, cancer = fit.tumors, fit.tumors * fit.from_cancer
    genes = rng.choice(cancer.index[(cancer / tumors.sum()).median(axis=1) > 1e-5], PROGRAMME, replace=False)
    cases = tumors.columns[::2]
    raised = cases[: round(programme * len(cases))]
    tumors.loc[genes, raised] += (3 * cancer.loc[genes, raised]).round()
    labels = pd.DataFrame({"label": np.where(tumors.columns.isin(cases), "case", "control")}, tumors.columns)
    return Blend(tumors, normals, labels, pd.DataFrame({"case": 2 * tumors.index.isin(genes)}, tumors.index))


def _shares(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=-1, keepdims=True)
