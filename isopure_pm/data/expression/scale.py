"""Check values against the scale that was stated, and bring them to the linear one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.expression import scale_signs as signs
from isopure_pm.data.expression.matrix import by_samples, telling_samples
from isopure_pm.data.names import count, listing
from isopure_pm.data.transforms import SCALES, log_scale
from isopure_pm.errors import InputError

_ROUNDING = 1e-6
_IF_LINEAR = "If the values are linear after all, multiply them by 1,000."


class ScaleError(InputError):
    """The values are not on the scale that was stated."""

    def __init__(self, finding: str, remedy: str = "") -> None:
        super().__init__(f"{finding} {remedy}".strip())
        self.finding = finding


def to_linear(frame: pd.DataFrame, input_scale: str, name: str, notes: list[str]) -> pd.DataFrame:
    """Genes × samples on the linear scale. Raises unless the values look as `input_scale` says."""
    if input_scale not in SCALES:
        raise InputError(f"The input scale {input_scale!r} is unknown. Choose one of {listing(SCALES, 10)}.")
    whole, frame = frame, telling_samples(frame)
    values, transform = frame.to_numpy(), SCALES[input_scale]
    if values.min() < 0 and signs.are_centred(values, frame.index):
        raise InputError(
            f"{name}: {_first(frame, values < 0)}, and the values are centred on zero, like z-scores or log "
            "ratios. These have lost each gene's level, so no flag helps: use the values from before scaling."
        )
    if signs.are_ratios(values, frame.index):
        raise InputError(
            f"{name}: the values lie around 1, like a two-colour array's ratios to a reference. These have "
            "lost each gene's level, so no flag helps: use the intensities of the samples' own channel."
        )
    if signs.are_rounded_logs(values):
        raise InputError(
            f"{name}: the values look like logarithms rounded to whole numbers: they run from "
            f"{values.min():g} to {values.max():g}, and vary less than counts do. Rounding has lost the "
            "differences between samples, so no flag helps: export them again with their decimals."
        )
    if input_scale == "linear":
        _check_linear(frame, name)
        return whole
    if transform.base:
        _check_logged(frame, input_scale, name)
    _check_kind(frame, input_scale, name)
    if transform.base == 2 and (zero := signs.stabilised_zero(values)):
        notes.append(f"{name}: its values are DESeq2's variance-stabilised counts, and that was undone.")
        linear = by_samples(
            whole.to_numpy(), lambda logs: np.maximum(np.exp2(logs) - zero, 0) ** 2 / np.exp2(logs)
        )
        return pd.DataFrame(linear, whole.index, whole.columns, copy=False)
    if transform.base == 2 and signs.look_stabilised(values, frame.index):
        raise InputError(
            f"{name}: the values look variance-stabilised, as by DESeq2's vst or rlog. That is not log2 of "
            "the counts: it shrinks the differences between samples in the lower genes. Give the counts. "
            "If the values are plain log2 after all, undo that yourself and leave out --input-scale."
        )
    if input_scale == "log2" and (added := signs.pseudocount(values)):
        notes.append(f"{name}: its lowest values show that it is log2(x + {added:.3g}).")
        transform = replace(transform, added=added)
    linear = transform.undo(values)
    if transform.base != 2 and signs.reach_too_far(linear) and signs.proven_scale(values) is None:
        raise ScaleError(
            f"{name}: read as {transform.formula}, the values spread further than expression does.",
            "Leave out --input-scale to be told which scale they seem to be on.",
        )
    if whole is not frame:
        linear = by_samples(whole.to_numpy(), transform.undo)
    return pd.DataFrame(linear, whole.index, whole.columns, copy=False)


def _check_linear(frame: pd.DataFrame, name: str) -> None:
    values = frame.to_numpy()
    lowest, highest = values.min(), values.max()
    logged = signs.logged_samples(values)
    proven = signs.proven_scale(values)
    # Logs of proportions are all negative; a stray negative among proportions is no sign of logs.
    small = highest <= signs.LARGEST_LOG and (2 * logged.sum() > len(logged) or (values < -1).mean() > 0.05)
    if small and proven != "sqrt":
        found = f"{_first(frame, values < 0)}, and the" if lowest < -_ROUNDING else "the"
        raise ScaleError(
            f"{name}: {found} values look log-transformed (they run from {lowest:.3g} to {highest:.3g}).",
            f"Pass --input-scale {_advice(frame, proven)}. {_IF_LINEAR}",
        )
    if lowest < 0:
        raise InputError(
            f"{name}: {_first(frame, values < 0)}, and expression cannot be negative "
            f"({count((values < 0).sum(), 'negative value')} in all). Batch correction such as ComBat leaves "
            "these: use the uncorrected values or ComBat-seq, or set them to 0."
        )
    if logged.any() and not logged.all() and proven != "sqrt":
        # A shallow sample is small too, but has the long tail of the others.
        tails = signs.tail(values)
        if (odd := logged & (2.5 * tails < np.median(tails[~logged]))).any():
            raise InputError(
                f"{name}: the values of {listing(frame.columns[odd])} look log-transformed, and those of the "
                "other samples linear. Put all samples on one scale."
            )
    if proven == "sqrt" or (proven is None and signs.look_like_roots(values, frame.index)):
        why = "their squares are counts or TPM" if proven else "the top genes stand out too little"
        raise ScaleError(
            f"{name}: the values look like square roots ({why}).",
            f"Pass --input-scale sqrt, or use the values from before any transformation. {_IF_LINEAR}",
        )


def _advice(frame: pd.DataFrame, proven: str | None) -> str:
    values = frame.to_numpy()
    if scale := (proven != "linear" and proven) or signs.likely_log(values, frame.index):
        advice = f"{scale} if they are {SCALES[scale].formula}, as they seem to be"
        # Without zeros, nothing shows whether 1 was added.
        other = log_scale(SCALES[scale].base or 0, plus_one=True)
        return f"{advice}, or {other} if 1 was added first" if other and values.min() > 0 else advice
    if values.min() < -_ROUNDING:
        return (
            "log2 if they are log2(x), as log-CPM and Xena's log2(x + 0.001) are; ln or log10 in those bases"
        )
    if values.min() <= _ROUNDING:
        return "log2p1 if they are log2(x + 1), as their zeros suggest; log1p or log10p1 in base e or 10"
    return "log2 if they are log2(x), or log2p1 if they are log2(x + 1); ln or log10 in those bases"


def _check_logged(frame: pd.DataFrame, input_scale: str, name: str) -> None:
    values = frame.to_numpy()
    remedy = f"Leave out --input-scale {input_scale}."
    if (too_large := values > signs.LARGEST_LOG).any():
        if 2 * too_large.any(axis=0).sum() < values.shape[1]:
            remedy = "Correct it, and put all samples on one scale."
        raise ScaleError(f"{name}: {_first(frame, too_large)}, which is too large for a logarithm.", remedy)
    if values.min() >= 0 and values.max() > 0:
        shallow = signs.whole(values).all() and (values <= 1).mean() > 0.3
        if shallow or signs.are_shares(values).all() or np.median(signs.tail(values)) > 1.3 * signs.LOG_TAIL:
            raise ScaleError(f"{name}: the values look linear, not log-transformed.", remedy)


def _check_kind(frame: pd.DataFrame, input_scale: str, name: str) -> None:
    """Refuse one transformation given as another."""
    values, stated = frame.to_numpy(), SCALES[input_scale]
    if (stated.added or not stated.base) and (negative := values < -_ROUNDING).any():
        plain = input_scale.replace("log1p", "ln").replace("sqrt", "log2").removesuffix("p1")
        raise InputError(
            f"{name}: {_first(frame, negative)}, but {stated.formula} cannot be negative. Pass --input-scale "
            f"{plain} if the values are {SCALES[plain].formula}; if batch correction left the negative ones, "
            "set them to 0."
        )
    scale = signs.proven_scale(values) or signs.likely_log(values, frame.index)
    if scale and (SCALES[scale].base, SCALES[scale].power) != (stated.base, stated.power):
        raise ScaleError(
            f"{name}: the values look like {SCALES[scale].formula}, not {stated.formula} (they run from "
            f"{values.min():.3g} to {values.max():.3g}).",
            f"Pass --input-scale {scale}; if they are {stated.formula} after all, undo that yourself.",
        )


def _first(frame: pd.DataFrame, where: Bools) -> str:
    row, column = divmod(int(where.argmax()), where.shape[1])
    return f"gene {frame.index[row]!r} is {frame.iat[row, column]:.6g} in sample {frame.columns[column]!r}"
