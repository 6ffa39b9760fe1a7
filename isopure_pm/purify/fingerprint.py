"""What tells one user's function from another: its code, and every value that the code reaches."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_LIBRARIES = (*_INSTALLED, Path(__file__).parents[1])


def fingerprint(value: Any) -> str:
    """A SHA-256 that is the same in another process. A library's code counts by its name alone."""
    digest = hashlib.sha256()
    for part in _parts(value, ()):
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else part.encode()).digest())
    return digest.hexdigest()


def _parts(value: Any, within: tuple[int, ...]) -> Iterator[str | bytes]:
    if id(value) in within:
        yield f"again {within.index(id(value))}"
    elif value is None or isinstance(value, str | bytes | int | float | complex | range | slice | PurePath):
        yield repr(value.item() if isinstance(value, np.generic) else value)
    elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        yield from (f"{value.dtype.str}{value.shape}", value.tobytes())
    elif (inner := _inside(value)) is not None:
        yield f"{len(inner)} parts"
        for each in inner:
            yield from _parts(each, (*within, id(value)))
    else:
        try:
            yield joblib.hash(value)
        except Exception:
            # Such as an open file or a lock, which is no part of a model.
            yield type(value).__qualname__


def _inside(value: Any) -> list[Any] | None:
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, FunctionType):
        return _of_function(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type):
        methods = {name: each for name, each in vars(value).items() if name[:1] != "_" or callable(each)}
        return [value.__qualname__, *([] if _is_library(value.__module__) else [methods, value.__bases__])]
    if isinstance(value, pd.DataFrame | pd.Series):
        return [*value.axes, value.to_numpy()]
    if isinstance(value, np.ndarray | pd.Index):
        return value.tolist()
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if not _is_library(type(value).__module__):
        return [type(value), getattr(value, "__dict__", None)]
    return None


def _of_function(function: FunctionType) -> list[Any]:
    cells = [_contents(cell) for cell in function.__closure__ or ()]
    if _is_library(function.__module__):
        return [function.__module__, function.__qualname__, cells]
    names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
    reached = {name: function.__globals__[name] for name in names if name in function.__globals__}
    # Of a user's own module, what the function may take from it.
    own = [
        each for each in reached.values() if isinstance(each, ModuleType) and not _is_library(each.__name__)
    ]
    taken = [{name: vars(module)[name] for name in names if name in vars(module)} for module in own]
    return [_text(function), function.__defaults__, function.__kwdefaults__, cells, reached, taken]


def _text(function: FunctionType) -> Any:
    """The source, which outlasts a change of Python. Lambdas can share a line, so they go by bytecode."""
    try:
        if function.__name__ != "<lambda>":
            return inspect.getsource(function.__code__)
    except OSError:
        pass
    return [
        (code.co_code, code.co_names, [each for each in code.co_consts if not isinstance(each, CodeType)])
        for code in _codes(function.__code__)
    ]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _is_library(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if module == "__main__" or file is None:
        return module != "__main__" and module in sys.builtin_module_names
    return any(Path(file).is_relative_to(folder) for folder in _LIBRARIES)
