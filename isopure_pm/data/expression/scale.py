"""Tell linear values from logarithms and z-scores, and bring logarithms back."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import count, listing
from isopure_pm.errors import InputError

SCALES = ("linear", "log2", "log2p1")
# 2**40 is beyond any count or intensity.
LARGEST_LOG = 40.0
# A linear profile's top gene is tens to thousands of times its mean; a logged one's, a few times.
LOG_TAIL = 15.0
_ROUNDING = 1e-6


class ScaleError(InputError):
    """The values are not on the scale that was stated."""

    def __init__(self, finding: str, remedy: str = "") -> None:
        super().__init__(f"{finding} {remedy}".strip())
        self.finding = finding


def to_linear(frame: pd.DataFrame, input_scale: str, name: str) -> pd.DataFrame:
    """Genes × samples on the linear scale. Raises unless the values look as `input_scale` says."""
    if input_scale not in SCALES:
        raise InputError(f"The input scale {input_scale!r} is unknown. Choose one of {listing(SCALES)}.")
    values = frame.to_numpy()
    lowest = values.min()
    if lowest < 0 and _is_centred(values):
        raise InputError(
            f"{name}: {_first(frame, values < 0)}, and the values are centred on zero, like z-scores or log "
            "ratios. These have lost each gene's level, so no flag helps: use the values from before scaling."
        )
    if input_scale == "linear":
        _check_linear(frame, name)
        return frame
    _check_logged(frame, input_scale, name)
    linear = np.exp2(values)
    if input_scale == "log2p1":
        linear -= 1
        np.maximum(linear, 0, out=linear)
    return pd.DataFrame(linear, frame.index, frame.columns, copy=False)


def _check_linear(frame: pd.DataFrame, name: str) -> None:
    values = frame.to_numpy()
    lowest, highest = values.min(), values.max()
    logged = _logged_samples(values)
    # Logs of proportions are all negative; a stray negative among proportions is no sign of logs.
    if highest <= LARGEST_LOG and (2 * logged.sum() > len(logged) or (values < -1).mean() > 0.05):
        if lowest < -_ROUNDING:
            found = f"{_first(frame, values < 0)}, and the"
            flag = "--input-scale log2 if they are log2(x), as log-CPM is"
        elif lowest <= _ROUNDING:
            found, flag = "the", "--input-scale log2p1 if they are log2(x + 1), as their zeros suggest"
        else:
            found, flag = "the", "--input-scale log2 if they are log2(x), or log2p1 if they are log2(x + 1)"
        raise ScaleError(
            f"{name}: {found} values look log-transformed (they run from {lowest:.3g} to {highest:.3g}).",
            f"Pass {flag}. Undo any other logarithm yourself; if the values are linear after all, "
            "multiply them by 1,000.",
        )
    if lowest < 0:
        raise InputError(
            f"{name}: {_first(frame, values < 0)}, and expression cannot be negative "
            f"({count((values < 0).sum(), 'negative value')} in all). Batch correction such as ComBat leaves "
            "these: use the uncorrected values or ComBat-seq, or set them to 0."
        )
    if logged.any() and not logged.all():
        # A shallow sample is small too, but has the long tail of the others.
        tails = _tail(values)
        if (odd := logged & (2.5 * tails < np.median(tails[~logged]))).any():
            raise InputError(
                f"{name}: the values of {listing(frame.columns[odd])} look log-transformed, and those of the "
                "other samples linear. Put all samples on one scale."
            )


def _check_logged(frame: pd.DataFrame, input_scale: str, name: str) -> None:
    values = frame.to_numpy()
    remedy = f"Leave out --input-scale {input_scale}."
    if (too_large := values > LARGEST_LOG).any():
        if 2 * too_large.any(axis=0).sum() < values.shape[1]:
            remedy = "Correct it, and put all samples on one scale."
        raise ScaleError(f"{name}: {_first(frame, too_large)}, which is too large for a logarithm.", remedy)
    if values.min() >= 0 and values.max() > 0:
        shallow = _whole(values).all() and (values <= 1).mean() > 0.3
        if shallow or _are_shares(values).all() or np.median(_tail(values)) > 1.3 * LOG_TAIL:
            raise ScaleError(f"{name}: the values look linear, not log-transformed.", remedy)
    if input_scale == "log2p1" and (negative := values < -_ROUNDING).any():
        raise InputError(
            f"{name}: {_first(frame, negative)}, but log2(x + 1) cannot be negative. Pass --input-scale log2 "
            "if the values are log2(x); if batch correction left the negative ones, set them to 0."
        )


def _logged_samples(values: Floats) -> Bools:
    """Samples whose values are small, fractional and without the long tail of linear expression."""
    highest = values.max(axis=0)
    logged = (highest > 1.5) & (highest <= LARGEST_LOG)
    small = values[:, logged]
    logged[logged] = (_tail(small) < LOG_TAIL) & ~_whole(small) & ~_are_shares(small)
    return logged


def _tail(values: Floats) -> Floats:
    """Each sample's largest value over the mean of its positive ones, for a table of up to 8,000 genes.

    Longer tables add mostly genes that are barely expressed, which lengthens the tail on either scale.
    """
    positive = values > 0
    total = values.sum(axis=0, where=positive)
    ratio = values.max(axis=0) * positive.sum(axis=0) / np.where(total > 0, total, 1)
    return ratio / max(1, np.sqrt(len(values) / 8000))


def _whole(values: Floats) -> Bools:
    return np.asarray((values == np.round(values)).all(axis=0))


def _are_shares(values: Floats) -> Bools:
    """Whether the samples are fractions or percentages; one sample's sum can be 100 by chance."""
    totals = values.sum(axis=0)
    return np.full(len(totals), any(np.allclose(totals, whole, rtol=2e-3) for whole in (1, 100)))


def _is_centred(values: Floats) -> bool:
    some = values[:: max(1, len(values) // 2000)]
    some = some[np.isfinite(some).all(axis=1)]
    if some.size == 0 or not 0.25 < (some < 0).mean() < 0.8:
        return False
    if np.isfinite(values).all() and np.allclose([values.mean(axis=0), values.std(axis=0) - 1], 0, atol=0.02):
        return True
    level, spread = np.median(np.abs(np.median(some, axis=1))), np.median(some.std(axis=1))
    return values.shape[1] >= 3 and bool(level < 0.7 * spread)


def _first(frame: pd.DataFrame, where: Bools) -> str:
    row, column = divmod(int(where.argmax()), where.shape[1])
    return f"gene {frame.index[row]!r} is {frame.iat[row, column]:.6g} in sample {frame.columns[column]!r}"
