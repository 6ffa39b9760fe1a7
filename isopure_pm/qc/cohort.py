"""The checks of a cohort before it is solved: as it was read, and as the model has prepared it."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.names import count, listing
from isopure_pm.data.simulate import are_simulated
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_housekeeping_genes
from isopure_pm.qc import limits
from isopure_pm.qc.metrics import centred_logs, distances, spaced, typical, well_expressed
from isopure_pm.qc.normals import Direction, TumorsInPanel, platform_gap, tissue_share
from isopure_pm.qc.panel import PanelView, by_organ, describing_atlas
from isopure_pm.qc.samples import QCReference, check_tumors, plain_junk
from isopure_pm.qc.solution import WAYS_OUT, stands_out
from isopure_pm.qc.verdicts import Check, Checklist

_MOST_COMPARED = 60
_SWAPPED = (
    "Tumours and normals seem to be swapped: it is the panel that looks like cancer, beside the samples "
    "given as tumours. Give the tumours first and the normals second, or correct --normal-value."
)
_LONE_NORMAL = (
    "A panel of one cannot show how normal tissue varies between people, so this model would count that as "
    "cancer. Give more normals, or leave --model out: the default model can do with one."
)
_OTHER_PLATFORM = (
    "Tumours and normals seem to be in different units, or from different platforms or tissues: even "
    "housekeeping genes differ, which would be counted as cancer. Give normals that were measured and "
    "processed with the tumours. The default model can bridge the two, given gene symbols, Ensembl IDs or "
    "Entrez IDs."
)
UNBRIDGED_ARRAYS = (
    "The tumours are arrays, and the panel is in other units or from another platform. Each probe has a "
    "level and a background of its own, so the two cannot be bridged."
)
_NO_TISSUE = (
    "These values are unlike those of any tissue, as if the genes were shuffled. Check that the gene IDs are "
    "beside their own rows."
)


def check_input(data: ModelData, checks: Checklist, *, mends: bool) -> tuple[ModelData, QCReference]:
    """The cohort without its junk, and what new tumours will be held against.

    If it `mends`, tumours and junk in the panel are left out. If not, they are refused.
    """
    if len(data.genes) < limits.FEWEST_GENES:
        raise InputError(
            f"Only {len(data.genes)} genes are shared; purification needs at least {limits.FEWEST_GENES}."
        )
    atlas = _atlas_of(data)
    data, usual = check_tumors(data, atlas, checks)
    # Known purities fix the scale that the cohort would otherwise have to.
    if np.isnan(data.known_purity).all():
        _require_distinct(data, checks)
    if len(data.panel):
        data = _check_panel(data, atlas if has_housekeeping_genes(atlas) else None, checks, mends)
    return data, usual


def check_prepared(data: ModelData, checks: Checklist, *, needs_normals: bool) -> None:
    """Refuse data of which no right answer can come, with the compartments that the model gave them."""
    atlas = _atlas_of(data)
    if cannot_be_bridged(data):
        checks.refuse(
            "same_arrays", f"{UNBRIDGED_ARRAYS} Give normals from the same arrays, or use --no-normals."
        )
    if np.isnan(data.known_purity).any():
        _require_genes(data, atlas, checks)
        if not needs_normals:
            _require_compartments(data, checks)
    if not len(data.panel):
        # With IDs that we do not know, the compartments are the user's and the atlas cannot judge.
        if atlas is None and has_housekeeping_genes(data.gene_table):
            checks.refuse("tissue_profiles", _NO_TISSUE)
        return
    if np.isnan(data.known_purity).all():
        _require_samples(data, _view(data), checks)
        if len(data.panel) == 1 and needs_normals:
            checks.refuse("enough_normals", _LONE_NORMAL)
    _require_matching_normals(data, atlas if has_housekeeping_genes(atlas) else None, checks)


def cannot_be_bridged(data: ModelData) -> bool:
    """Whether the tumours are arrays, and the panel that was put on their scale is not their like."""
    table = data.gene_table
    if table is None or "panel_sd" not in table:
        return False
    ours, theirs = (Platform.of(spaced(v), table).typical().is_array[0] for v in (data.tumors, data.panel))
    return bool(ours and (not theirs or "panel_shift" in table))


def _atlas_of(data: ModelData) -> pd.DataFrame | None:
    return describing_atlas(
        data.genes, *(typical(values) for values in (data.tumors, data.panel) if len(values))
    )


def _require_matching_normals(data: ModelData, atlas: pd.DataFrame | None, checks: Checklist) -> None:
    tumors, normals = by_organ(data.tumors, data.panel)[0]
    pair = data.subset(tumors).on_normals(normals)
    if atlas is not None and len(data.tumors) > limits.HANDFUL:
        _require_own_tissue(pair, atlas, checks)
    # A model that brought the atlas along has put the two sets on one scale itself.
    bridged = has_housekeeping_genes(data.gene_table)
    if not bridged and all(platform_gap(each, _view(each), atlas) > 1 for each in (data, pair)):
        checks.refuse("one_platform", _OTHER_PLATFORM)
    else:
        checks.passed("one_platform", "Tumours and normals are on one scale.")


def _view(data: ModelData) -> PanelView:
    return PanelView(data.subset(slice(None, None, -(-len(data.tumors) // _MOST_COMPARED))))


def _check_panel(data: ModelData, atlas: pd.DataFrame | None, checks: Checklist, mends: bool) -> ModelData:
    junk = np.array([bool(why) for why in plain_junk(data.panel, [typical(data.tumors)])])
    if junk.any():
        finding = "are constant, or as unlike the tumours as if their genes were shuffled"
        data = _without_normals(data, junk, "sound_normals", finding, checks, mends)
    if Direction.of(data.tumors, data.panel, atlas).is_swapped:
        checks.refuse("right_way_round", _SWAPPED)
        return data
    suspects = TumorsInPanel.of(data.tumors, data.panel)
    if not suspects.found.any():
        checks.passed("clean_panel", "No panel sample looks like a tumour.")
    elif mends or (suspects.is_clear and suspects.found.mean() > limits.TOLERATED_TUMORS):
        finding = "look like tumours, and cancer in the panel lowers every purity"
        data = _without_normals(data, suspects.found, "clean_panel", finding, checks, mends)
    else:
        names = list(data.normals[suspects.found])
        sentence = f"These panel samples may be tumours: {listing(names)}. This model uses every normal."
        checks.add(Check("clean_panel", False, sentence, names))
    return data


def _without_normals(
    data: ModelData, bad: Bools, name: str, finding: str, checks: Checklist, mends: bool
) -> ModelData:
    names = list(data.normals[bad])
    sentence = f"These panel samples {finding}: {listing(names)}."
    if checks.ignored or bad.all() or not mends:
        checks.refuse(name, f"{sentence} Check their labels and gene IDs, or leave them out.", names)
        return data
    sentence += f" They were left out, which leaves {count(int((~bad).sum()), 'normal')}."
    checks.add(Check(name, True, sentence, names))
    return data.on_normals(np.flatnonzero(~bad))


def _require_own_tissue(data: ModelData, atlas: pd.DataFrame, checks: Checklist) -> None:
    share = tissue_share(data.tumors, data.panel, atlas)
    # A few tumours may all happen to be pure.
    if share is not None and share < limits.LEAST_OWN_TISSUE * min(
        1, len(data.tumors) / limits.TUMORS_TO_SHOW_IT
    ):
        checks.refuse(
            "same_tissue",
            "The normals seem to be of another tissue: nine tumours in ten have under "
            f"{max(share, 0.001):.1%} of the panel's level of the genes that mark it. Give normals of the "
            "organ that the tumours were taken from, or use --no-normals.",
        )


def copied_share(tumors: Floats) -> float:
    """The largest share of the tumours that are one sample: rescaled, rounded or measured again."""
    some = spaced(tumors)
    near = distances(centred_logs(some[:, well_expressed(typical(some))])) < limits.REPLICATES * 2 / 3
    copies = int(near.sum(axis=1).max()) + 1
    return copies / len(some) if copies >= limits.FEWEST_COPIES else 0.0


def _require_distinct(data: ModelData, checks: Checklist) -> None:
    if (share := copied_share(data.tumors)) > limits.COPIED_SHARE:
        checks.refuse(
            "distinct_tumors",
            f"{share:.0%} of the tumours are copies or replicates of one sample, which is no cohort: its own "
            "quirks would be taken for what cancers share. Keep one of the copies, or their sum.",
        )


def _require_genes(data: ModelData, atlas: pd.DataFrame | None, checks: Checklist) -> None:
    """Only real genes are known to be a small part of the whole. Compartments' markers make up for it."""
    if atlas is not None and len(data.genes) < limits.FEWEST_KNOWN_GENES and not len(data.compartments):
        checks.refuse(
            "enough_genes",
            f"There are only {len(data.genes):,} genes. In so small a panel too few genes tell cancer from "
            "the rest, and a share of their RNA is not a share of the tumour's. Give the whole table, "
            f"of at least {limits.FEWEST_KNOWN_GENES:,} genes, or give purities with --purity.",
        )


def _require_compartments(data: ModelData, checks: Checklist) -> None:
    """For a model that rests on them. Without them, immune and stromal cells would count as cancer."""
    if len(data.compartments) or are_simulated(data.genes):
        return
    remedy = "or use --model robust, which needs no gene's name."
    checks.refuse("known_genes", f"{why_no_compartments(data.genes)}, {remedy}")


def why_no_compartments(genes: pd.Index) -> str:
    """The cause, and the start of a sentence of remedies."""
    known, total = symbols(genes).nunique(), len(genes)
    if known < min(limits.FEWEST_KNOWN_GENES, total / 2):
        return (
            f"Only {known:,} of the {total:,} gene IDs name genes that we know, so immune and stromal cells "
            "would count as cancer. Give --gene-map a map of the IDs to symbols, Ensembl or Entrez IDs, "
            "such as the platform's annotation"
        )
    return (
        f"Too few of these {total:,} genes are markers of immune and stromal cells, or housekeeping "
        "genes to measure those against. Give the table before it was filtered"
    )


def _require_samples(data: ModelData, view: PanelView, checks: Checklist) -> None:
    """`view` is of some of the tumours."""
    tumors, normals, aided = len(view.tumors), len(view.normals), len(data.compartments) > 0
    if tumors == 1 and not aided:
        sentence = "One tumour alone cannot determine its purity: any value fits it."
        checks.refuse("determined", f"{sentence} {WAYS_OUT}")
    elif normals > 1 and (tumors > limits.HANDFUL or not aided) and not _differ_from_panel(view):
        checks.refuse(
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
