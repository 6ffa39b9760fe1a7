"""Purity by the tumours' stage, as in Figure S4 of Quon et al. 2013."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isopure_pm.data.names import words
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.style import INTERVAL_COLOUR, PALETTE, PANEL, dot_size, new_figure, short_labels

_NUMERALS = {"0": "0", "1": "I", "2": "II", "3": "III", "4": "IV"}
_STAGE = re.compile(r"(?:stage)?[\s_:-]*(0|IV|I{1,3}|[1-4])(?:\.0+|[\s_-]*[ABC]\d?)?", re.IGNORECASE)
_NOT_OVERALL = {"t", "n", "m", "pt", "pn", "pm"}
_MOST_GROUPS, _LETTERS_ACROSS = 12, 42
_FEWEST_FOR_BOX = 5


def plot_purity_by_stage(fit: FitState, stages: Any = None) -> Figure:
    """The tumours' purities at each stage, with their quartiles. IA and IB count as I.

    Args:
        fit: a `Fit`.
        stages: a Series or dict by tumour, or a column of the fit's sample sheet. By default, its stage.

    Returns:
        A matplotlib figure.

    Examples:
        >>> stages = dict(zip(fit.purity.index, ["IA", "Stage IIB", "3"] * 4))
        >>> [label.get_text() for label in plot_purity_by_stage(fit, stages).axes[0].get_xticklabels()]
        ['I\\nn = 4', 'II\\nn = 4', 'III\\nn = 4']
    """
    groups = purity_by_stage(fit, stages)
    if not groups:
        raise InputError(
            f"This plot needs tumours at 2 to {_MOST_GROUPS} stages. Give them as `stages`, or fit with a "
            "--sample-sheet that has a column 'stage'."
        )
    figure, axes = new_figure(PANEL, 3.2)
    rng, size = np.random.default_rng(0), dot_size(sum(map(len, groups.values())))
    for place, purities in enumerate(groups.values()):
        if len(purities) >= _FEWEST_FOR_BOX:
            box = {"boxprops": {"facecolor": INTERVAL_COLOUR}, "medianprops": {"color": "black", "lw": 2}}
            axes.boxplot(purities, positions=[place], widths=0.6, showfliers=False, patch_artist=True, **box)
        beside = place + rng.uniform(-0.18, 0.18, len(purities))
        axes.plot(beside, purities, "o", ms=size, color=PALETTE[0], alpha=0.7, clip_on=False, zorder=3)
    names = zip(short_labels(groups, "stage", 14), groups.values(), strict=True)
    labels = [f"{name}\nn = {len(purities):,}" for name, purities in names]
    crowded = (
        len(labels) * max(len(line) for label in labels for line in label.splitlines()) > _LETTERS_ACROSS
    )
    axes.set_xticks(range(len(groups)), labels, rotation=90 * crowded)
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylim=(0, 1), xlabel="Stage", ylabel="Purity")
    return figure


def purity_by_stage(fit: FitState, stages: Any = None) -> dict[str, pd.Series]:
    """In the stages' order. Empty if there is nothing to compare."""
    if stages is None:
        columns = [name for name in fit.data.sample_table if _names_a_stage(str(name))]
        columns.sort(key=lambda name: ("clinical" in words(str(name)), len(str(name))))
        found = (purity_by_stage(fit, fit.data.sample_table[[name]].iloc[:, 0]) for name in columns)
        return next(filter(None, found), {})
    given = fit.data.column(stages) if isinstance(stages, str) else pd.Series(stages, dtype=object)
    given = given.dropna().rename(index=str).map(str).map(str.strip)
    purity = fit.purity.dropna()
    labels = given[~given.map(is_missing).astype(bool) & ~given.index.duplicated()].map(_main_stage)
    groups = dict(iter(purity.groupby(labels.reindex(purity.index))))
    return groups if 2 <= len(groups) <= _MOST_GROUPS else {}


def _names_a_stage(heading: str) -> bool:
    said = set(words(heading))
    return "stage" in said and not said & _NOT_OVERALL


def _main_stage(text: str) -> str:
    found = _STAGE.fullmatch(text)
    return _NUMERALS.get(found[1], found[1].upper()) if found else text.casefold()
