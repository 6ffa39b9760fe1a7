"""Screen a cohort for `fit`: as it was read, and again as the model has prepared it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.names import count, listing
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import has_steady_genes
from isopure_pm.purify.checks import Check
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.levels import describing_atlas, typical
from isopure_pm.purify.checks.pairing import by_organ
from isopure_pm.purify.screening import determined
from isopure_pm.purify.screening.findings import Findings
from isopure_pm.purify.screening.lineage import sound_lineage
from isopure_pm.purify.screening.panel_tissue import tissue_share
from isopure_pm.purify.screening.panel_tumors import Intruders
from isopure_pm.purify.screening.platforms import cannot_be_bridged, platform_strain
from isopure_pm.purify.screening.samples import plain_junk, sound_tumors
from isopure_pm.purify.screening.swap import Direction
from isopure_pm.purify.screening.yardstick import Yardstick
from isopure_pm.purify.spec import ModelSpec, Preparation

_LEAST_TISSUE, _ENOUGH_TO_SHOW_IT = 0.03, 30
_MOST_COMPARED = 60
# Public panels hold the odd mislabelled tumour, and the published model has always been run on them.
_BORNE_SHARE = 0.02


def screen_cohort(
    data: ModelData, spec: ModelSpec, preparation: Preparation, found: Findings
) -> tuple[ModelData, Yardstick]:
    """The data to solve, and what new tumours will be held against.

    Raises:
        InputError: no right answer can come of these data.
    """
    profiles = [typical(values) for values in (data.tumors, data.panel) if len(values)]
    atlas = describing_atlas(data.genes, *profiles)
    measurable = atlas if has_steady_genes(atlas) else None
    data, yardstick = sound_tumors(data, atlas, found)
    # Known purities fix the scale that the cohort would otherwise have to.
    unaided = bool(np.isnan(data.known_purity).all())
    if unaided:
        determined.require_distinct(data, found)
    if len(data.panel):
        data = _sound_panel(data, spec, measurable, found)

    data = sound_lineage(_prepared(data, spec, preparation, found), found)
    if np.isnan(data.known_purity).any():
        determined.require_genes(data, atlas, found)
        if not spec.needs_normals:
            determined.require_compartments(data, found)
    if not len(data.panel):
        # With IDs that we do not know, the compartments are the user's and the atlas cannot judge.
        if atlas is None and has_steady_genes(data.gene_table):
            found.refuse("sound_samples", _NO_TISSUE)
        return data, yardstick
    if unaided:
        determined.require_samples(data, _view(data), found)
        if len(data.panel) == 1 and spec.needs_normals:
            found.refuse("enough_normals", _LONE_NORMAL)
    tumors, normals = by_organ(data.tumors, data.panel)[0]
    pair = data.subset(tumors).on_normals(normals)
    if measurable is not None and len(data.tumors) > determined.HANDFUL:
        _require_own_tissue(pair, measurable, found)
    # A model that brought the atlas along has bridged the two sides itself.
    bridged = has_steady_genes(data.gene_table)
    if not bridged and all(platform_strain(each, _view(each), measurable) > 1 for each in (data, pair)):
        found.refuse("one_platform", _OTHER_PLATFORM)
    else:
        found.passed("one_platform", "Tumours and normals are on one scale.")
    return data, yardstick


def _view(data: ModelData) -> PanelView:
    return PanelView(data.subset(slice(None, None, -(-len(data.tumors) // _MOST_COMPARED))))


def _prepared(data: ModelData, spec: ModelSpec, preparation: Preparation, found: Findings) -> ModelData:
    notes: list[str] = []
    prepared = spec.prepare(data, replace(preparation, note=notes.append))
    if cannot_be_bridged(prepared):
        # A lone profile is a stand-in from a public atlas, which promises no more than having none does.
        if len(data.panel) == 1 and len(prepared.compartments) and not found.ignored:
            found.note(f"{_ARRAYS} The fit was made without it, as under --no-normals.")
            return spec.prepare(data.on_normals(np.arange(0)), preparation)
        found.refuse("same_arrays", f"{_ARRAYS} Give normals from the same arrays, or use --no-normals.")
    for note in notes:
        preparation.note(note)
    return prepared


def _sound_panel(data: ModelData, spec: ModelSpec, atlas: pd.DataFrame | None, found: Findings) -> ModelData:
    junk = np.array([bool(why) for why in plain_junk(data.panel, [typical(data.tumors)])])
    if junk.any():
        finding = "are constant, or as unlike the tumours as if their genes were shuffled"
        data = _without_normals(data, junk, "sound_normals", finding, spec, found)
    if Direction.of(data.tumors, data.panel, atlas).is_swapped:
        found.refuse("right_way_round", _SWAPPED)
        return data
    intruders = Intruders.of(data.tumors, data.panel)
    if not intruders.found.any():
        found.passed("clean_panel", "No panel sample looks like a tumour.")
    elif spec.mends or (intruders.is_clear and intruders.found.mean() > _BORNE_SHARE):
        finding = "look like tumours, and cancer in the panel lowers every purity"
        data = _without_normals(data, intruders.found, "clean_panel", finding, spec, found)
    else:
        names = list(data.normals[intruders.found])
        sentence = f"These panel samples may be tumours: {listing(names)}. {spec.name} uses every normal."
        found.checks.append(Check("clean_panel", False, sentence, names))
    return data


def _without_normals(
    data: ModelData, bad: Bools, name: str, finding: str, spec: ModelSpec, found: Findings
) -> ModelData:
    names = list(data.normals[bad])
    sentence = f"These panel samples {finding}: {listing(names)}."
    if found.ignored or bad.all() or not spec.mends:
        found.refuse(name, f"{sentence} Check their labels and gene IDs, or leave them out.", names)
        return data
    sentence += f" They were left out, which leaves {count(int((~bad).sum()), 'normal')}."
    found.note(sentence)
    found.checks.append(Check(name, True, sentence, names))
    return data.on_normals(np.flatnonzero(~bad))


def _require_own_tissue(data: ModelData, atlas: pd.DataFrame, found: Findings) -> None:
    share = tissue_share(data.tumors, data.panel, atlas)
    # A few tumours may all happen to be pure.
    if share is not None and share < _LEAST_TISSUE * min(1, len(data.tumors) / _ENOUGH_TO_SHOW_IT):
        found.refuse(
            "same_tissue",
            "The normals seem to be of another tissue: nine tumours in ten have under "
            f"{max(share, 0.001):.1%} of the panel's level of the genes that mark it. Give normals of the "
            "organ that the tumours were taken from, or use --no-normals.",
        )


_SWAPPED = (
    "Tumours and normals seem to be swapped: it is the panel that looks like cancer, beside the samples "
    "given as tumours. Give the tumours first and the normals second, or correct --normal-value."
)
_LONE_NORMAL = (
    "A panel of one cannot show how normal tissue varies between people, so this model would count that as "
    "cancer. Give more normals, or leave --model out: the default model can do with one."
)
_OTHER_PLATFORM = (
    "Tumours and normals seem to be in different units, or from different platforms or tissues: even steady "
    "genes differ, which would be counted as cancer. Give normals that were measured and processed with the "
    "tumours. The default model can bridge the two, given gene symbols, Ensembl IDs or Entrez IDs."
)
_ARRAYS = (
    "The tumours are arrays, and the panel is in other units or from another platform. Each probe has a "
    "level and a background of its own, so the two cannot be bridged."
)
_NO_TISSUE = (
    "These values are unlike those of any tissue, as if the genes were shuffled. Check that the gene IDs are "
    "beside their own rows."
)
