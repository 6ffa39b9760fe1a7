"""Building blocks that the models share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.transforms import Interval

from isopure_pm.arrays import Ints
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData

_ROOM = 10
_fitted: ContextVar[Mapping[Any, Any] | None] = ContextVar("fitted", default=None)


def constant(name: str, values: Any, dims: Any = None) -> pt.TensorVariable:
    """Known numbers as `pm.Data`, which graphs show and `pm.set_data` and `pm.do` can change.

    Args:
        name: theirs in the open model. With no open model, or if the name is taken, they have none.
        values: an array or a number.
        dims: the names of its axes.

    Returns:
        A tensor.

    Examples:
        >>> with pm.Model() as model:
        ...     _ = constant("depth", 1e7)
        >>> list(model.named_vars)
        ['depth']
    """
    values, model = np.asarray(values, dtype=float), pm.Model.get_context(error_if_none=False)
    if model is None or name in model.named_vars:
        return pt.as_tensor(values)
    # With its shape stated, an axis of length 1 broadcasts as a plain array's does.
    return pm.Data(name, values, dims=dims or None, shape=values.shape)


def strength(name: str, lower: float, dims: str | None = None) -> pt.TensorVariable:
    """A hyper-parameter with a lower bound and a flat prior, as the paper's ν, k′ and k_n are.

    In the models that a `Fit` returns, the prior ends at ten times the largest fitted value. So it can be
    drawn from, and the maximum is the same.

    Args:
        name: the variable's name in the open model.
        lower: its least value.
        dims: a dim to have a value along; by default it is one number.

    Returns:
        The free variable.

    Examples:
        >>> with pm.Model():
        ...     strength("k", lower=10).name
        'k'
    """
    least, fitted = np.float64(lower), _fitted.get()
    if fitted is not None:
        return pm.Uniform(name, least, _ROOM * np.max(np.asarray(fitted.get(name, least))), dims=dims)
    return pm.CustomDist(
        name,
        logp=lambda value: pt.switch(value >= least, 0.0, -np.inf),
        random=partial(_no_draws, name),
        support_point=lambda variable, size: pt.full(() if dims is None else size, 1.01 * least),
        default_transform=Interval(least, None),
        dims=dims,
    )


def flat(name: str, dims: tuple[str, ...]) -> pt.TensorVariable:
    """`pm.Flat`, which likewise ends far beyond its fitted values in the models that a `Fit` returns."""
    if (fitted := _fitted.get()) is None:
        return pm.Flat(name, dims=dims)
    end = _ROOM * max(float(np.abs(fitted.get(name, 0)).max()), 1)
    return pm.Uniform(name, -end, end, dims=dims)


def _no_draws(name: str, **_: Any) -> None:
    raise InputError(
        f"The strength {name!r} has a flat prior with no end, so it cannot be drawn. Take the model from "
        "`fit.pymc_model()`, where it has one."
    )


@contextmanager
def proper_priors(fitted: Mapping[Any, Any]) -> Iterator[None]:
    """Flat priors that are declared meanwhile end beyond their values in `fitted`."""
    token = _fitted.set(fitted)
    try:
        yield
    finally:
        _fitted.reset(token)


def groups(data: ModelData, given: xr.Dataset, column: str) -> tuple[list[str], Ints]:
    """The groups that a column of the sample sheet names, for a dim that is called as the column is.

    Args:
        data: the tumours, with the sheet.
        given: if it has that dim, as under `apply`, the groups are its own.
        column: the heading, in lower case.

    Returns:
        The groups' names in lower case, and each tumour's place among them.

    Examples:
        >>> sheet = pd.DataFrame({"Site": ["B", "a"] * 6}, cohort.tumors.columns)
        >>> data = ModelData.from_frames(cohort.tumors, cohort.normals, sample_table=sheet)
        >>> groups(data, xr.Dataset(), "site")[0]
        ['a', 'b']
    """
    cells = data.column(column).str.casefold()
    names = given[column].values.tolist() if column in given.coords else sorted(set(cells.dropna()))
    places = pd.Index(names).get_indexer(cells)
    if (places < 0).any():
        raise InputError(
            f"The {column} of {data.samples[places < 0][0]!r} is missing, or not one of {names}."
        )
    return names, places
