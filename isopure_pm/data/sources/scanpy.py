"""AnnData, as scanpy leaves it: X is logged or scaled, and the counts are a layer or in `raw`."""

from typing import Any

import numpy as np

from isopure_pm.data.names import listing
from isopure_pm.data.transforms import log_scale
from isopure_pm.errors import InputError

_COUNT_LAYERS = ("counts", "raw_counts", "count", "raw")


def expression_of(data: Any, name: str, part: str | None) -> tuple[Any, Any, str | None, list[str]]:
    """The values to use, their table of genes, their scale where the object shows it, and notes.

    `part` is a layer, `raw` or `X`, if the user has chosen.
    """
    layers = [key for key in data.layers if key is not None]
    parts = {key: (data.layers[key], data.var) for key in layers}
    if data.raw is not None:
        parts.setdefault("raw", (data.raw.X, data.raw.var))
    if part not in (None, "X", *parts):
        raise InputError(f"{name}: no such layer. The layers are {listing(parts, 20) or 'none'}.")
    values, genes = parts.get(part, (data.X, data.var))
    if values is None:
        raise InputError(f"{name} has no X. Name one of its layers ({listing(parts)}) as FILE::LAYER.")
    # The mark stays in `uns` when someone puts the counts back in X.
    if "log1p" not in data.uns or (part in layers) or _is_linear(values):
        return values, genes, None, []
    if part is None:
        for key in _COUNT_LAYERS:
            if key in parts and _is_linear(parts[key][0]):
                where = f"the layer {key!r}" if key in layers else ".raw"
                return *parts[key], "linear", [f"{name}: X is log-transformed, so {where} was read."]
        if _first_samples(values).min() < 0 and "raw" in parts:
            values, genes = parts["raw"]
    base = data.uns["log1p"].get("base") or np.e
    if (scale := log_scale(base, plus_one=True)) is None:
        raise InputError(f"{name}: uns says that X is log1p in base {base:g}. Undo that, or give the counts.")
    return values, genes, scale, [f"{name}: undid scanpy's log1p, which uns records."]


def _first_samples(values: Any) -> np.ndarray:
    some = values[:20]
    return np.asarray(some.toarray() if hasattr(some, "toarray") else some)


def _is_linear(values: Any) -> bool:
    some = _first_samples(values)
    return bool(some.size == 0 or (some.min() >= 0 and (some.max() > 40 or (some == some.round()).all())))
