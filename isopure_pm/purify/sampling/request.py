"""What `sample` was asked for, checked before any work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Ints
from isopure_pm.data import gene_keys
from isopure_pm.data.limits import BASE_BYTES, usable_memory
from isopure_pm.data.names import fold, listing
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData

DRAWS = {"calibrated": 1000, "laplace": 1000, "nuts": 400}
NUTS_DEFAULTS = {"chains": 4, "tune": 150, "target_accept": 0.8}
FEWEST_DRAWS = 20
MOST_NUMBERS = 250_000_000
"""In all the draws together."""
SCORED_VALUES = 20_000
"""The log likelihood is of about this many values, unless genes are named."""
_FEWEST_SCORED_GENES = 10
_PEAK_BYTES_A_NUMBER = 32

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Request:
    method: str
    level: float
    seed: int
    draws: int
    """For NUTS, from each chain."""
    nuts: dict[str, Any]
    """NUTS's own settings; empty for the other method."""
    tumors: Ints
    genes: Ints
    """Whose cancer profiles to draw, by position; both are empty for none."""
    scored: Ints
    """The genes of the log likelihood; empty for none."""
    scored_values: int
    cohort: bool

    @classmethod
    def checked(
        cls,
        data: ModelData,
        method: str,
        level: float,
        seed: int,
        draws: int | None,
        tumors: Names = None,
        genes: Names = None,
        log_likelihood: bool | Names = False,
        cohort: bool = False,
        **nuts: Any,
    ) -> "Request":
        method = str(method).lower()
        if method not in DRAWS:
            raise InputError(f"There is no method {method!r}. Choose calibrated, laplace or nuts.")
        level = checked_level(level)
        asked = {name: x for name, x in nuts.items() if x is not None}
        if asked and method != "nuts":
            option = "--" + next(iter(asked)).replace("_", "-")
            raise InputError(f"{option} is a setting of NUTS. Add --method nuts, or leave it out.")
        scored = _scored(log_likelihood, data)
        of_posterior = {"tumors": tumors is not None, "genes": genes is not None}
        of_posterior |= {"log-likelihood": bool(scored.size), "cohort": cohort}
        if method == "calibrated" and any(of_posterior.values()):
            option = next(name for name, wanted in of_posterior.items() if wanted)
            raise InputError(
                f"--{option} needs a posterior. Add --method laplace or --method nuts, or leave it out."
            )
        settings = {name: asked.get(name, default) for name, default in NUTS_DEFAULTS.items()}
        if not (isinstance(accept := settings["target_accept"], Real) and 0 < float(accept) < 1):
            raise InputError(f"The target acceptance rate is {accept!r}, and must lie between 0 and 1.")
        settings = {
            "chains": whole_number("chains", settings["chains"], 2),
            "tune": whole_number("tune", settings["tune"], FEWEST_DRAWS),
            "target_accept": float(accept),
        }
        rows = _positions(tumors, data.samples, "tumour", lambda names: pd.Index(map(fold, names)))
        columns = _positions(genes, data.genes, "gene", gene_keys)
        if tumors is None and genes is None:
            rows, columns = rows[:0], columns[:0]
        request = cls(
            method,
            level,
            whole_number("seed", seed, 0),
            whole_number("draws", DRAWS[method] if draws is None else draws, FEWEST_DRAWS),
            settings if method == "nuts" else {},
            rows,
            columns,
            scored,
            scored.size * len(data.samples),
            bool(cohort),
        )
        if request.draws * request.nuts.get("chains", 1) * (1 - level) / 2 < 1 - 1e-9:
            raise InputError(
                f"{request.draws:,} draws are too few to reach the ends of a {100 * level:g}% interval. "
                "Raise --draws, or lower --level."
            )
        request.check_size(len(data.samples) * (len(data.components) + 1) + request.cells)
        return request

    @property
    def cells(self) -> int:
        return self.tumors.size * self.genes.size

    def check_size(self, numbers_a_draw: int) -> None:
        """Refuse draws that would pass the limit, or not fit in memory."""
        numbers = (numbers_a_draw + self.scored_values) * self.draws * self.nuts.get("chains", 1)
        room = min(MOST_NUMBERS, int((usable_memory() - BASE_BYTES) / _PEAK_BYTES_A_NUMBER))
        if numbers <= room:
            return
        limit = "the limit is" if room == MOST_NUMBERS else "the free memory has room for"
        remedies = ["ask for the profiles of fewer tumours or genes"] if self.cells else []
        remedies += ["score fewer genes"] if self.scored.size else []
        if (most := self.draws * room // numbers) >= FEWEST_DRAWS:
            remedies.append(f"lower --draws to {most:,}")
        remedy = ", or ".join(remedies or ["purify the tumours in batches with `isopure-pm apply`"])
        raise InputError(f"The draws would hold {numbers:,} numbers, and {limit} {room:,}: {remedy}.")


def checked_level(level: float) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"The level is {level!r}, and must lie between 0 and 1. For 90%, give 0.9.")
    return float(level)


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` is {value!r}, and must be a whole number of at least {least}.")
    return int(value)


def spread_genes(data: ModelData, most: int) -> Ints:
    """Evenly spread from the weakest to the strongest. They depend on the tumours alone, not on the model."""
    count = min(max(SCORED_VALUES // len(data.samples), _FEWEST_SCORED_GENES), most)
    order = np.argsort((1 / data.tumors.sum(axis=1)) @ data.tumors, kind="stable")
    return np.sort(order[((np.arange(count) + 0.5) * order.size / count).astype(int)])


def _scored(wanted: bool | Names, data: ModelData) -> Ints:
    if wanted is None or isinstance(wanted, bool | np.bool_):
        return spread_genes(data, len(data.genes)) if wanted else np.arange(0)
    return _positions(wanted, data.genes, "gene", gene_keys)


def _positions(names: Names, among: pd.Index, noun: str, keys: Callable[[Any], pd.Index]) -> Ints:
    """All, if none is named. A name as it stands, else whatever its case; else a list with commas."""
    if names is None:
        return np.arange(len(among))
    places = dict(zip(keys(among), range(len(among)), strict=True))

    def find(name: str) -> int | None:
        return among.get_loc(name) if name in among else places.get(keys([name])[0])

    wanted = []
    for name in map(str, [names] if isinstance(names, str | Integral) else names):
        wanted += (
            [name] if find(name) is not None else [part.strip() for part in name.split(",") if part.strip()]
        )
    if not wanted:
        raise InputError(f"The list of {noun}s is empty. Name at least one, or leave it out.")
    if unknown := [name for name in wanted if find(name) is None]:
        raise InputError(f"This fit has no {noun} {listing(unknown)}. Its {noun}s are {listing(among)}.")
    return np.unique([place for name in wanted if (place := find(name)) is not None])
