"""One PyTensor function for the graphs of all tumours.

A declaration, a user's above all, holds its data as constants, so each tumour's graph would be compiled anew.
Here whatever does not depend on the position is computed ahead and becomes an argument. What remains is the
same for every tumour.
"""

import pickle
import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial, reduce
from typing import Any

import cloudpickle
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import NumbaPerformanceWarning
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import ScalarType
from pytensor.tensor.elemwise import Elemwise

from isopure_pm.arrays import Floats

_CACHED_FUNCTIONS = 16
_AS_WRITTEN = Mode("py", None)
_BEFORE_GRADIENT = ("canonicalize", "stabilize", "local_check_parameter_to_ninf_switch")
_SLOW_IN_NUMPY = (
    "fusion",
    "inplace",
    "BlasOpt",
    "cxx_only",
    "local_pow_to_nested_squaring",
    "local_log_sum_exp",
)


@node_rewriter([pt.add, pt.mul, pt.softplus])
def _as_ufuncs(graph: Any, node: Apply) -> list[Variable] | None:
    """PyTensor's Python backend would run a softplus, or three terms or more, an element at a time."""
    if node.op == pt.softplus:
        (x,) = node.inputs
        return [pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))] if x.dtype == "float64" else None
    if len(node.inputs) <= 2:
        return None
    return [reduce(node.op, (term.astype(node.outputs[0].dtype) for term in node.inputs))]


NUMPY = Mode("py", "fast_run").excluding(*_SLOW_IN_NUMPY).register((in2out(_as_ufuncs), 100))
"""Ready in a second or two. Numba takes up to a minute, and its code is then many times faster."""


def evaluate(graphs: Sequence[Variable]) -> list[Any]:
    """The values of graphs that have no inputs."""
    with np.errstate(all="ignore"):
        return pytensor.function([], list(graphs), mode=_AS_WRITTEN)()


def compile_graphs(
    position: Variable, outputs: list[Variable], *, gradient: bool = False, numba: bool = False
) -> Callable[[Floats], list[Floats]]:
    """A function of the position that gives `outputs`, or with `gradient` the first and its gradient."""
    nodes, varying = [], {position}
    for node in toposort(outputs):
        if varying.intersection(node.inputs):
            nodes.append(node)
            varying.update(node.outputs)
    uses = [(node, variable) for node in nodes for variable in node.inputs if variable not in varying]
    uses += [(None, output) for output in outputs if output not in varying]
    # Scalars, such as the conditions of a parameter check, may depend on a `pm.Data` too.
    fixed = list(dict.fromkeys(v for _, v in uses if isinstance(v.type, pt.TensorType | ScalarType)))
    values = dict(zip(fixed, map(np.asarray, evaluate(fixed)), strict=True))
    literal = {v for node, v in uses if v not in values or _must_be_literal(node, v, values[v])}
    data = [variable for variable in fixed if variable not in literal]

    names: dict[Variable, Hashable] = {position: position.type}
    names |= {v: (i, v.dtype, values[v].shape) for i, v in enumerate(data)}
    names |= {v: _literal_name(v, values) for v in literal}
    names |= {output: (i, output.index) for i, node in enumerate(nodes) for output in node.outputs}
    steps = tuple((node.op, *(names[variable] for variable in node.inputs)) for node in nodes)

    def with_arguments() -> tuple[list[Variable], list[Variable]]:
        arguments = {v: pt.tensor(dtype=v.dtype, shape=values[v].shape) for v in data}
        new = arguments | {v: _constant(v, values[v]) for v in literal if v in values}
        for node in nodes:
            again = node.op.make_node(*(new.get(variable, variable) for variable in node.inputs))
            new |= zip(node.outputs, again.outputs, strict=True)
        return [position, *arguments.values()], [new.get(output, output) for output in outputs]

    graph = _Graph((steps, tuple(names[output] for output in outputs)), [with_arguments])
    return partial(_compile(graph, gradient, numba), *(np.array(values[v], order="C") for v in data))


def _must_be_literal(node: Apply | None, variable: Variable, value: Any) -> bool:
    """A shape, an index, a plain number or a settled condition, which the rewrites need to see."""
    if isinstance(variable.type, ScalarType) or value.size == 0:
        return True
    if variable.dtype == "bool" and (value.all() or not value.any()):
        return True
    if node is not None and variable.dtype.startswith("int") and not isinstance(node.op, Elemwise):
        return True
    return all(getattr(root, "ndim", 0) == 0 for root in graph_inputs([variable]))


def _literal_name(variable: Variable, values: dict[Variable, Any]) -> Hashable:
    if variable in values:
        return variable.dtype, values[variable].shape, values[variable].tobytes()
    return variable.type, repr(variable.data if isinstance(variable, Constant) else evaluate([variable])[0])


def _constant(variable: Variable, value: Any) -> Variable:
    if isinstance(variable.type, ScalarType):
        return variable.type.make_constant(value[()])
    return pt.constant(value, dtype=variable.dtype)


@dataclass(frozen=True)
class _Graph:
    """Two are equal if they differ only in their data."""

    structure: Hashable
    build: list[Callable[[], tuple[list[Variable], list[Variable]]]] = field(compare=False)
    """Popped when it is used, so that the cache does not keep a model's data alive."""


class _Function:
    """Takes the data and then the position. A worker process links it once, however often it is sent."""

    def __init__(self, function: Any) -> None:
        self._function, self._lock, self._has_run = function, threading.Lock(), False

    def __call__(self, *arguments: Any) -> list[Floats]:
        with self._lock, np.errstate(all="ignore"):
            if self._has_run:
                return self._function(*arguments)
            # Numba compiles at the first call, with advice that is for PyTensor's authors.
            with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
                self._has_run = True
                return self._function(*arguments)

    @cached_property
    def _pickled(self) -> bytes:
        return cloudpickle.dumps(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._pickled,)


@lru_cache(_CACHED_FUNCTIONS)
def _unpickle(pickled: bytes) -> _Function:
    return _Function(pickle.loads(pickled))


@lru_cache(_CACHED_FUNCTIONS)
def _compile(graph: _Graph, gradient: bool, numba: bool) -> _Function:
    (position, *data), outputs = graph.build.pop()()
    # PyTensor would otherwise call a C compiler just to fold constants.
    with pytensor.config.change_flags(cxx="", mode=_AS_WRITTEN), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Loop fusion failed")
        if gradient:
            logp = rewrite_graph(outputs[0], include=_BEFORE_GRADIENT, exclude=_SLOW_IN_NUMPY)
            outputs = [logp, pytensor.grad(logp, position, disconnected_inputs="ignore")]
        options = {"mode": "NUMBA" if numba else NUMPY, "on_unused_input": "ignore", "trust_input": True}
        return _Function(pytensor.function([*data, position], outputs, **options))
