"""Compile a graph once, and run it on every tumour's data.

A declaration holds its data as constants. Here all that does not depend on the position is computed ahead,
and becomes an argument. What remains is the same for every tumour, and is what gets compiled.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import ScalarType
from pytensor.tensor.elemwise import Elemwise

from isopure_pm.arrays import Floats
from isopure_pm.inference.nuts.program import Program

_MOST_KEPT = 16
_NUMPY = Mode("py", None)
_SIMPLIFY = ("canonicalize", "stabilize", "local_check_parameter_to_ninf_switch")
_FOR_COMPILERS = (
    "fusion",
    "inplace",
    "BlasOpt",
    "cxx_only",
    "local_pow_to_nested_squaring",
    "local_log_sum_exp",
)
"""Rewrites whose results are slow in NumPy."""
_compiled: dict[Hashable, Program] = {}


def evaluate(graphs: Sequence[Variable]) -> list[Any]:
    """The values of graphs that have no inputs, by NumPy."""
    with np.errstate(all="ignore"):
        return pytensor.function([], list(graphs), mode=_NUMPY)()


def compile_graphs(
    position: pt.TensorVariable, outputs: list[pt.TensorVariable], *, gradient: bool = False
) -> Callable[[Floats], list[Floats]]:
    """A function of the position that gives `outputs`, and with `gradient` also the first one's gradient."""
    nodes, moving = [], {position}
    for node in toposort(outputs):
        if moving.intersection(node.inputs):
            nodes.append(node)
            moving.update(node.outputs)
    uses = [(node, variable) for node in nodes for variable in node.inputs if variable not in moving]
    uses += [(None, output) for output in outputs if output not in moving]
    tensors = list(dict.fromkeys(used for _, used in uses if isinstance(used.type, pt.TensorType)))
    values = dict(zip(tensors, evaluate(tensors), strict=True))
    structural = {
        used for node, used in uses if used not in values or _is_structure(node, used, values[used])
    }
    data = [variable for variable in tensors if variable not in structural]

    names: dict[Variable, Hashable] = {position: position.type}
    names |= {v: (i, v.dtype, values[v].shape) for i, v in enumerate(data)}
    names |= {v: _literal(v, values) for v in structural}
    names |= {output: (i, output.index) for i, node in enumerate(nodes) for output in node.outputs}
    steps = tuple((node.op, *(names[variable] for variable in node.inputs)) for node in nodes)
    key = (steps, tuple(names[output] for output in outputs), gradient)

    if key not in _compiled:
        if len(_compiled) >= _MOST_KEPT:
            del _compiled[next(iter(_compiled))]
        arguments = {v: pt.tensor(dtype=v.dtype, shape=values[v].shape) for v in data}
        constants = {v: pt.constant(values[v], dtype=v.dtype) for v in structural if v in values}
        # Scalars, such as the conditions of a parameter check, may hang on a `pm.Data`.
        scalars = [v for v in structural if isinstance(v.type, ScalarType) and v.owner]
        constants |= {v: v.type.make_constant(x) for v, x in zip(scalars, evaluate(scalars), strict=True)}
        rebuilt = _rebuild(nodes, outputs, arguments | constants)
        _compiled[key] = _compile([position, *arguments.values()], rebuilt, gradient)
    return _compiled[key].on([np.array(values[variable], order="C") for variable in data])


def _is_structure(node: Apply | None, variable: Variable, value: Any) -> bool:
    """A shape, an index, a plain number or a settled condition, which the rewrites should see."""
    if value.size == 0 or (variable.dtype == "bool" and (value.all() or not value.any())):
        return True
    if node is not None and variable.dtype.startswith("int") and not isinstance(node.op, Elemwise):
        return True
    return all(getattr(root, "ndim", 0) == 0 for root in graph_inputs([variable]))


def _literal(variable: Variable, values: dict[Variable, Any]) -> Hashable:
    if variable in values:
        return variable.dtype, values[variable].shape, values[variable].tobytes()
    return variable.type, repr(variable.data if isinstance(variable, Constant) else evaluate([variable])[0])


def _rebuild(nodes: list[Apply], outputs: list[Variable], new: dict[Variable, Variable]) -> list[Variable]:
    for node in nodes:
        again = node.op.make_node(*(new.get(variable, variable) for variable in node.inputs))
        new |= zip(node.outputs, again.outputs, strict=True)
    return [new.get(output, output) for output in outputs]


def _compile(inputs: list[Variable], outputs: list[Variable], gradient: bool) -> Program:
    # PyTensor would otherwise call a C compiler just to fold constants.
    with pytensor.config.change_flags(cxx="", mode=_NUMPY):
        if gradient:
            logp = rewrite_graph(outputs[0], include=_SIMPLIFY, exclude=_FOR_COMPILERS)
            outputs = [logp, pytensor.grad(logp, inputs[0], disconnected_inputs="ignore")]
        graph = FunctionGraph(inputs, outputs, clone=True)
        Mode("py", "fast_run").excluding(*_FOR_COMPILERS).optimizer.rewrite(graph)
    return Program(graph.inputs, graph.outputs)
