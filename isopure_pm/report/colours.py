"""The colour of each part of a tumour, which is the same on every page."""

from collections.abc import Iterable
from itertools import cycle

# The compartments have Okabe and Ito's colours, and their cell types shades of them.
_OF_NAME = {
    "cancer": "#0072B2",
    "normal": "#c3c9ce",
    "normal tissue": "#c3c9ce",
    "other_host": "#5b6670",
    "other tissue": "#5b6670",
    "lymphoid": "#E69F00",
    "cd8_t": "#9c6500",
    "cd4_t": "#f2b01e",
    "treg": "#f5d98f",
    "nk": "#d6c91f",
    "b_plasma": "#009E73",
    "b": "#6fd0b0",
    "plasma": "#00694c",
    "myeloid": "#CC79A7",
    "macrophage": "#b8558d",
    "dendritic": "#e8b4d1",
    "mast": "#6e2350",
    "fibroblast": "#56B4E9",
    "mural": "#b3def5",
    "endothelial": "#D55E00",
}
_SPARE = ("#332288", "#999933", "#882255", "#44AA99", "#000000", "#8c6d31", "#AA4499", "#117733")


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """For cell types and compartments. A user's own take spare colours in turn, so give all of a fit's."""
    spare = cycle(_SPARE)
    return {name: _OF_NAME.get(name) or next(spare) for name in dict.fromkeys(names)}
