"""Building blocks that the models share."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval


def strength(name: str, lower: float, dims: str | None = None) -> pt.TensorVariable:
    """A hyper-parameter with a lower bound and no prior, as the paper's ν, k′ and k_n are.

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
    return pm.CustomDist(
        name,
        logp=lambda value: pt.switch(value >= np.float64(lower), 0.0, -np.inf),
        support_point=lambda variable, size: pt.full(() if dims is None else size, np.float64(1.01 * lower)),
        default_transform=Interval(np.float64(lower), None),
        dims=dims,
    )
