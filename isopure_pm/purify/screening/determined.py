"""Can these samples and genes determine a purity at all?"""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.simulate import are_simulated
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks.cohort import WAYS_OUT, stands_out
from isopure_pm.purify.checks.distances import PanelView, well_expressed
from isopure_pm.purify.checks.levels import centred_logs, spaced, typical
from isopure_pm.purify.checks.sides import REPLICATES, distances
from isopure_pm.purify.screening.findings import Findings
from isopure_pm.purify.tissue.compartments import FEWEST_GENES

_FEWEST_COPIES = 3
HANDFUL = 4
"""For up to this many tumours, the atlas stands in for the cohort."""


def copied_share(tumors: Floats) -> float:
    """The largest share of the tumours that are one sample: rescaled, rounded or measured again."""
    some = spaced(tumors)
    near = distances(centred_logs(some[:, well_expressed(typical(some))])) < REPLICATES * 2 / 3
    copies = int(near.sum(axis=1).max()) + 1
    return copies / len(some) if copies >= _FEWEST_COPIES else 0.0


def require_distinct(data: ModelData, found: Findings) -> None:
    if (share := copied_share(data.tumors)) > 2 / 3:
        found.refuse(
            "distinct_tumors",
            f"{share:.0%} of the tumours are copies or replicates of one sample, which is no cohort: its own "
            "quirks would be taken for what cancers share. Keep one of the copies, or their sum.",
        )


def require_genes(data: ModelData, atlas: pd.DataFrame | None, found: Findings) -> None:
    """Only real genes are known to be a small part of the whole. Compartments' markers make up for it."""
    if atlas is not None and len(data.genes) < FEWEST_GENES and not len(data.compartments):
        found.refuse(
            "enough_genes",
            f"There are only {len(data.genes):,} genes. In so small a panel too few genes tell cancer from "
            "the rest, and a share of their RNA is not a share of the tumour's. Give the whole table, "
            f"of at least {FEWEST_GENES:,} genes, or give purities with --purity.",
        )


def require_compartments(data: ModelData, found: Findings) -> None:
    """For a model that rests on them. Without them, immune and stromal cells would count as cancer."""
    if len(data.compartments) or are_simulated(data.genes):
        return
    known, total = symbols(data.genes).nunique(), len(data.genes)
    if known < min(FEWEST_GENES, total / 2):
        cause = (
            f"Only {known:,} of the {total:,} gene IDs name genes that we know, so immune and stromal cells "
            "would count as cancer. Rename them to symbols, Ensembl or Entrez IDs with a map of the IDs, "
            "such as the platform's annotation"
        )
    else:
        cause = (
            f"Too few of these {total:,} genes are markers of immune and stromal cells, or housekeeping "
            "genes to measure those against. Give the table before it was filtered"
        )
    found.refuse("known_genes", f"{cause}, or use --model robust, which needs no gene's name.")


def require_samples(data: ModelData, view: PanelView, found: Findings) -> None:
    """`view` is of some of the tumours."""
    tumors, normals, aided = len(view.tumors), len(view.normals), len(data.compartments) > 0
    if tumors == 1 and not aided:
        sentence = "One tumour alone cannot determine its purity: any value fits it."
        found.refuse("determined", f"{sentence} {WAYS_OUT}")
    elif normals > 1 and (tumors > HANDFUL or not aided) and not _differ_from_panel(view):
        found.refuse(
            "determined",
            "These samples cannot be told from the normals: they differ from the panel no more than its own "
            f"samples do, and in no common way, so they cannot determine a cancer profile. {WAYS_OUT}",
        )


def _differ_from_panel(view: PanelView) -> bool:
    tumors = len(view.tumors)
    # Even normals share the panel's own error, which gives them this much correlation by chance.
    chance = 1 / (len(view.basis) + 1)
    # A few normals can also share a batch, so the fewer the samples, the more is asked of them.
    share_a_change = _mean_correlation(view.tumor_ratios) > chance + (0.3 + 0.8 / tumors) * (1 - chance)
    return share_a_change or stands_out(view).sum() >= max(2, tumors / 10)


def _mean_correlation(rows: Floats) -> float:
    """Over all pairs of rows, without forming the pairs."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return float((np.sum(unit.sum(axis=0) ** 2) - np.sum(unit**2)) / (len(rows) * (len(rows) - 1)))
