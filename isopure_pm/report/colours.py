"""The colour of each part of a tumour, which is the same on every page."""

from collections.abc import Iterable
from colorsys import hls_to_rgb
from hashlib import sha256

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


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """For cell types and compartments. A colour depends on its name alone, whichever others there are."""
    return {name: _OF_NAME.get(name.casefold()) or _made_from(name) for name in names}


def _made_from(name: str) -> str:
    """For a user's own type: any hue, neither too pale to see nor grey like normal tissue."""
    hue, lightness, saturation = (byte / 255 for byte in sha256(name.encode()).digest()[:3])
    rgb = hls_to_rgb(hue, 0.25 + 0.45 * lightness, 0.4 + 0.5 * saturation)
    return "#" + bytes(round(255 * part) for part in rgb).hex()
