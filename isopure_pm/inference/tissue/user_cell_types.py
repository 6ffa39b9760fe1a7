"""Let a user's cell types refine or replace the atlas's compartments, and add to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.cell_types import CellTypes
from isopure_pm.data.names import listing, words
from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.compartments import FEWEST_MARKERS, mean_share
from isopure_pm.model.components import CANCER
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_housekeeping_genes
from isopure_pm.qc.lineage import identity_genes, strongest_identity

NORMAL = "normal"

_AKIN = 0.1
"""A type with this part of a compartment's markers' level is within it, as pericytes are with fibroblasts.

The atlas's levels let a compartment stand for like types, so another beside it would count them twice.
"""
_CLEARLY = 1 / 3
_AMBIENT = 0.04
"""The part of a gene's highest level that loose RNA gives every other type in droplets."""
_ABOVE_CARCINOMAS = 10.0
_MARKER_SD, _FAINT_CPM = 0.6, 30.0
_CANCEROUS, _EPITHELIAL = {"malignant", "neoplastic", "carcinoma"}, {"epithelial", "epithelium"}
_CANCER_ALONE = {"cancer", "tumor", "tumour"}
_NAMED_IN_FULL = 30

FEWEST_OWN_MARKERS, _MOST_MARKERS = 5, 25
_LEAST_CPM, _SPECIFIC = 30.0, 5.0


@dataclass(frozen=True)
class PlacedTypes:
    """The user's types but for the malignant ones, for the division into cell types."""

    cpm: pd.DataFrame
    """Genes × types, in the atlas's units."""
    homes: pd.Series
    """Each type's compartment, or `NORMAL`."""
    single_cell: Floats
    """Each type's, as its `Platform` has it."""


def with_cell_types(
    data: ModelData, given: CellTypes, note: Callable[[str], None]
) -> tuple[ModelData, PlacedTypes]:
    """New compartments come after the atlas's. Where it gave none, the user's are the only ones."""
    table = _blank_table(data.genes) if data.gene_table is None else data.gene_table.copy()
    level = mean_share(data)
    unit = Platform.of(level[None], table).unit(table)[0]
    in_tumors = pd.Series(level / unit, data.genes)
    known = pd.DataFrame(data.compartment_profiles, data.compartments, data.genes, dtype=float).T
    types = _in_atlas_units(given.profiles.dropna(), table, known, in_tumors)
    platform = Platform.of(given.profiles.loc[types.index].to_numpy().T, table.loc[types.index])
    scores = _marker_scores(types, known, table)
    home = _homes(types, scores, table)
    if given.cells.max() > 1 or platform.typical().single_cell[0] > 0.5:
        types = types.sub(_AMBIENT * types.max(axis=1), axis=0).clip(lower=0)

    replacing = len(known.columns) > 0 and set(known.columns) <= set(map(_as_compartment, types))
    for place, name in enumerate(known):
        if members := list(home.index[home == name]):
            weights = given.cells[members] * scores.loc[members, name].fillna(1).clip(upper=1)
            own = types[members] @ (weights / weights.sum())
            known.loc[own.index, name] = own if replacing else _refined(own, known[name], table, place)
            table[f"supplied_{name}"] = data.genes.isin(own.index).astype(float)
            note(f"The compartment {name} is {'replaced' if replacing else 'refined'} by {_all(members)}.")
    if aside := list(home.index[home.isin([CANCER, NORMAL])]):
        note(f"Set aside, as the cancer or the kind of cell that it comes from: {_all(aside)}.")
    if epithelial := list(home.index[home == NORMAL]):
        note(f"In cell_types.tsv, these are parts of the normal tissue: {_all(epithelial)}.")

    new, rows = types[home.index[home.isna()]], table.loc[types.index]
    rare = ~new.le(_ABOVE_CARCINOMAS * np.exp(rows["typical"]), axis=0)
    usable = rare.mul(rows["marker_sd"].isna() & ~(rows["steady"] > 0), axis=0)
    others = pd.concat([known.loc[types.index], types[aside]], axis=1)
    groups = tell_apart(new, others, usable, in_tumors[types.index])
    for members, markers in groups:
        name = members[0] if len(members) == 1 else f"{members[0]} and {len(members) - 1} like it"
        name += "_" * (name == NORMAL)
        home[members] = name
        table.loc[markers, ["marker_of", "marker_sd"]] = known.shape[1], _MARKER_SD
        # Where the user's table is silent, it has none of the others' markers and the tumours' other genes.
        usual = in_tumors.where(table["marker_sd"].isna(), 0)
        known[name] = new[members].mean(axis=1).reindex(data.genes).fillna(usual)
        note(f"A new compartment is made of {_all(members)}, with markers such as {listing(markers[:3])}.")
    if unused := list(home.index[home.isna()]):
        note(f"No compartment, with under {FEWEST_OWN_MARKERS} markers of their own: {_all(unused)}.")
    if not groups and not home.isin(data.compartments).any():
        raise InputError(
            f"None of the cell types can be a compartment: {listing(types.columns)} are cancerous or "
            f"epithelial, or have under {FEWEST_OWN_MARKERS} markers of their own among the tumours' genes. "
            "Give immune or stromal types, or leave --cell-types out."
        )
    related = pd.concat(
        [known.loc[types.index], types[aside].set_axis([NORMAL] * len(aside), axis=1)], axis=1
    )
    for name in unused:
        home[name] = np.log(related + _FAINT_CPM).sub(np.log(types[name] + _FAINT_CPM), axis=0).var().idxmin()
    kept = (home != CANCER).to_numpy()
    placed = PlacedTypes(types.loc[:, kept], home[kept], platform.single_cell[kept])
    return replace(data, gene_table=table).with_compartments(known), placed


def _all(names: list[str]) -> str:
    return listing(names, _NAMED_IN_FULL)


def _as_compartment(name: str) -> str:
    return "_".join(words(name))


def _blank_table(genes: pd.Index) -> pd.DataFrame:
    zero = dict.fromkeys(["steady", "length_effect", "single_cell_effect"], 0.0)
    return pd.DataFrame(
        zero | dict.fromkeys(["typical", "fall", "marker_sd"], np.nan) | {"marker_of": -1.0}, genes
    )


def _in_atlas_units(
    profiles: pd.DataFrame, table: pd.DataFrame, known: pd.DataFrame, in_tumors: pd.Series
) -> pd.DataFrame:
    rows, values = table.loc[profiles.index], profiles.to_numpy().T
    if has_housekeeping_genes(rows):
        platform = Platform.of(values, rows)
        background = platform.background[:, None] * platform.is_array[:, None]
        cpm = np.maximum(shares(values) - background, 0) / platform.unit(rows)
        return pd.DataFrame(cpm.T, profiles.index, profiles.columns)
    if known.empty:
        return profiles / profiles.sum() * in_tumors[profiles.index].sum()
    # A signature matrix has no housekeeping genes. Its types share one unit, which the atlas's give.
    return profiles * (known.loc[profiles.index].sum().median() / profiles.sum().median())


def _marker_scores(types: pd.DataFrame, known: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """types × compartments: the level of a compartment's markers in the type, over that in the atlas."""
    scores = pd.DataFrame(np.nan, types.columns, known.columns)
    for place, name in enumerate(known):
        markers = types.index[table.loc[types.index, "marker_of"] == place]
        if len(markers) >= FEWEST_MARKERS:
            scores[name] = types.loc[markers].div(known.loc[markers, name], axis=0).median()
    return scores


def _homes(types: pd.DataFrame, scores: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """For each type: its compartment, the cancer, normal tissue if it is epithelial, or nothing."""
    sets = identity_genes(table.loc[types.index])
    identity = strongest_identity([types.to_numpy().T[:, genes] / cpm for genes, cpm in sets.values()])
    homes = pd.Series(None, types.columns, dtype=object)
    for name, other in zip(types, np.broadcast_to(identity, len(homes)), strict=True):
        said, score = set(words(name)) - {"cell", "cells"}, scores.loc[name].dropna()
        if (named := _as_compartment(name)) in scores.columns:
            if score.get(named, 1) < _AKIN:
                raise InputError(
                    f"The cell type {name!r} has {score[named]:.0%} of the level of that compartment's "
                    "markers. Check that the names stand above their own profiles, or rename it."
                )
            homes[name] = named
        elif said & _CANCEROUS or (
            said & _CANCER_ALONE and (said & _EPITHELIAL or not score.max() >= _CLEARLY)
        ):
            homes[name] = CANCER
        elif said & _EPITHELIAL:
            homes[name] = NORMAL
        elif score.max() >= max(_AKIN, other):
            homes[name] = score.idxmax()
        elif other >= _CLEARLY:
            homes[name] = NORMAL
    return homes


def _refined(own: pd.Series, usual: pd.Series, table: pd.DataFrame, place: int) -> pd.Series:
    """The user's profile, with the markers halfway to the atlas's pattern and at its overall level.

    Healthy cells express their markers less than a tumour's do, and the atlas's level is a tumour's.
    """
    rows, usual = table.loc[own.index], usual[own.index]
    blend, markers = own.where(rows["marker_sd"].isna(), np.sqrt(own * usual)), rows["marker_of"] == place
    if markers.any():
        ratios = np.sqrt((own[markers] + 1) / (usual[markers] + 1))
        blend[markers] = usual[markers] * ratios / ratios.median()
    return blend


def tell_apart(
    types: pd.DataFrame, known: pd.DataFrame, usable: pd.DataFrame, in_tumors: pd.Series
) -> list[tuple[list[str], pd.Index]]:
    """Groups of `types` that can be told from one another and from the `known`, each with its markers.

    A type with too few markers joins the type most like it, or is left out if that is one of the known.

    Args:
        usable: genes × types, whether the gene may be a marker of that type.
        in_tumors: each gene's level there. The best markers are those that the cancer has least of.
    """
    groups = [[name] for name in types]
    ceiling = known.max(axis=1).fillna(0).to_numpy()
    while groups:
        profiles = np.column_stack([types[group].mean(axis=1) for group in groups])
        ranked = np.sort(np.column_stack([profiles, ceiling]), axis=1)
        specific = (profiles > _SPECIFIC * ranked[:, [-2]]) & (profiles > _LEAST_CPM)
        specific &= np.column_stack([usable[group].any(axis=1) for group in groups])
        weakest = int(specific.sum(axis=0).argmin())
        if specific[:, weakest].sum() >= FEWEST_OWN_MARKERS:
            merit = pd.DataFrame(
                profiles / (ranked[:, [-2]] + in_tumors.to_numpy()[:, None] + 1), types.index
            )
            best = (merit.loc[specific[:, at], at].nlargest(_MOST_MARKERS).index for at in merit)
            return list(zip(groups, best, strict=True))
        logs = np.log(np.column_stack([profiles, known]) + _LEAST_CPM)
        distances = np.delete(np.var(logs - logs[:, [weakest]], axis=0), weakest)
        joining = groups.pop(weakest)
        if groups and (nearest := int(distances.argmin())) < len(groups):
            groups[nearest] = [name for name in types if name in (*groups[nearest], *joining)]
    return []
