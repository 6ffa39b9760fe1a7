"""Short names for the array types used in annotations, and the operations that every layer needs."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

MAD_TO_SD = 1.4826


def shares(values: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis."""
    return values / values.sum(axis=-1, keepdims=True)


def evenly_spaced(order: Ints, most: int) -> Ints:
    """At most so many of `order`, evenly spaced from its first to its last."""
    return order[np.linspace(0, order.size - 1, min(order.size, most)).round().astype(int)]
