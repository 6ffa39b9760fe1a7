"""Every difference between PyMC 5 with ArviZ 0.23 and PyMC 6 with ArviZ 1."""

from typing import Any

import xarray as xr

TUMOR = "tumor"
"""The samples' dim in all that meets ArviZ, which keeps "sample" for chains and draws stacked together."""


def to_arviz(groups: dict[str, xr.Dataset]) -> Any:
    """The installed ArviZ's own container: `InferenceData` before version 1, `xarray.DataTree` since."""
    import arviz

    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xr.DataTree.from_dict(groups)


def rename_dim(model: Any, old: str, new: str) -> None:
    """In place. Neither generation has a call for it."""
    if old not in model.coords:
        return
    for table in (model._coords, model._dim_lengths):
        table[new] = table.pop(old)
    model.dim_lengths[new].name = new
    for name, dims in model.named_vars_to_dims.items():
        model.named_vars_to_dims[name] = tuple(new if dim == old else dim for dim in dims)


def from_arviz(container: Any) -> dict[str, xr.Dataset]:
    """The groups of either container; none for anything else."""
    if isinstance(container, xr.DataTree):
        return {name: node.to_dataset() for name, node in container.children.items()}
    if type(container).__name__ == "InferenceData":
        return {name: container[name] for name in container.groups()}
    return {}
