"""A model's likelihood of single values, on one scale whatever it observes.

The event is that a tumour has the count `data.counts` of a gene. A model of counts gives its probability. A
model of logs or shares gives a density, which is multiplied by the width of one count on the model's scale.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Dot

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData

Link = Callable[[Floats], Floats]
_LINKS: tuple[tuple[Link, Link], ...] = ((np.log, np.exp), (np.log2, np.exp2), (np.asarray, np.asarray))


def observed_genes(model: pm.Model, data: ModelData) -> Ints:
    """Which of the data's genes the columns of the model's `x` are."""
    dims = tuple(model.named_vars_to_dims.get("x", ()))
    if model.named_vars.get("x") in model.observed_RVs and len(dims) == 2 and dims[0] == "sample":
        places = data.genes.get_indexer(model.coords[dims[1]] or [None])
        if (places >= 0).all():
            return places
    raise InputError(
        "This needs the model's expression to be an observed distribution named 'x', with dims ('sample', "
        "'gene') or another dim that genes label. A pm.Potential cannot be drawn from or scored."
    )


def logp_without(x: pt.TensorVariable, value: pt.TensorVariable, hidden: Ints) -> pt.TensorVariable:
    """The log density of all columns but these. Of a multinomial's hidden counts, the sum is still seen."""
    whole, part = pm.logp(x, value, warn_rvs=False), value[:, hidden]
    if not _has_fixed_total(x):
        return whole.sum(axis=1) - whole[:, hidden].sum(axis=1)
    weights = x.owner.op.dist_params(x.owner)[1][..., hidden]
    if isinstance(x.owner.op, pm.Multinomial):
        within = pm.Multinomial.dist(part.sum(axis=1), weights / weights.sum(axis=-1, keepdims=True))
    else:
        within = pm.DirichletMultinomial.dist(part.sum(axis=1), weights)
    return whole - pm.logp(within, part, warn_rvs=False)


def log_probability(
    x: pt.TensorVariable, observed: Floats, data: ModelData, genes: Ints, columns: Ints
) -> pt.TensorVariable:
    """sample × column, as a graph of the model's unknowns. `genes` are those of all of `observed`."""
    rows, places = np.indices((len(observed), columns.size)).reshape(2, -1)
    cells, shape = (rows, columns[places]), (len(observed), columns.size)
    scaled = data.tumors[:, genes] * data.scale[:, None]
    if x.dtype.startswith("int"):
        if not np.array_equal(observed, np.rint(scaled)):
            raise InputError("A likelihood of counts can be compared with others only if `x` is data.counts.")
        return _at_cells(pm.logp(_marginal(x), observed, warn_rvs=False), *cells).reshape(shape)

    on_scale, counts = _scale_of(observed, scaled), np.rint(scaled)
    lower, upper = on_scale(np.maximum(counts - 0.5, 0.25)), on_scale(counts + 0.5)
    found = _at_cells(pm.logp(x, (lower + upper) / 2, warn_rvs=False), *cells) + np.log(upper - lower)[cells]
    if (zeros := np.flatnonzero(counts[cells] == 0)).size:
        # All that the model expects below half a count, of which a density at zero would show little.
        try:
            below = pm.logcdf(x, upper, warn_rvs=False)
        except NotImplementedError as error:
            raise InputError("To score counts of zero, give the distribution of `x` a logcdf.") from error
        found = pt.set_subtensor(found[zeros], _at_cells(below, rows[zeros], cells[1][zeros]))
    return found.reshape(shape)


def _has_fixed_total(x: pt.TensorVariable) -> bool:
    return isinstance(x.owner.op, pm.Multinomial | pm.DirichletMultinomial.rv_type)


def _marginal(x: pt.TensorVariable) -> pt.TensorVariable:
    """Among thousands of genes, a fixed total hardly ties one to another."""
    if not _has_fixed_total(x):
        return x
    total, weights = x.owner.op.dist_params(x.owner)
    total = pt.atleast_1d(total)[:, None]
    if isinstance(x.owner.op, pm.Multinomial):
        return pm.Binomial.dist(total, weights)
    return pm.BetaBinomial.dist(n=total, alpha=weights, beta=weights.sum(axis=-1, keepdims=True) - weights)


def _scale_of(observed: Floats, counts: Floats) -> Link:
    """From counts to what the model observes: each tumour's a · count + b, or a logarithm of that."""
    rows, least, most = np.arange(len(counts))[:, None], counts.argmin(axis=1), counts.argmax(axis=1)
    ends = rows, np.column_stack([least, most])
    for link, inverse in _LINKS:
        with np.errstate(all="ignore"):
            linear = inverse(observed)
            slope = np.diff(linear[ends]) / np.diff(counts[ends])
            floor = linear[ends][:, :1] - slope * counts[ends][:, :1]
            if (slope > 0).all() and np.allclose(slope * counts + floor, linear, rtol=1e-5, atol=0):
                return lambda values: link(slope * values + floor)
    raise InputError(
        "The scale of this model's `x` is not known, so its likelihood cannot be compared with others. "
        "Observe data.counts, or a · value + b, or its log or log2, with one a and b for each tumour."
    )


def _at_cells(graph: pt.TensorVariable, rows: Ints, columns: Ints) -> pt.TensorVariable:
    """graph[rows, columns], with the indexing moved ahead of the arithmetic so that no other cell is done."""
    taken: dict[pt.TensorVariable, pt.TensorVariable] = {}

    def take(table: pt.TensorVariable) -> pt.TensorVariable:
        if table not in taken:
            taken[table] = cells_of(table)
        return taken[table]

    def cells_of(table: pt.TensorVariable) -> pt.TensorVariable:
        op, inputs = (table.owner.op, table.owner.inputs) if table.owner else (None, [])
        if all(table.broadcastable):
            return table[0]
        if isinstance(op, CheckParameterValue):
            return take(inputs[0])
        if isinstance(op, Elemwise) and len(table.owner.outputs) == 1:
            return op(*map(take, inputs))
        if isinstance(op, Dot) and not any(table.broadcastable):
            used, places = np.unique(columns, return_inverse=True)
            return pt.dot(inputs[0], inputs[1][:, used])[rows, places]
        row, column = (
            0 * index if single else index
            for index, single in zip((rows, columns), table.broadcastable, strict=True)
        )
        return table[row, column]

    return take(graph)
