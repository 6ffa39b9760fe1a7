"""A method is a PyMC declaration and the way that it is solved: built in, or a user's."""

from __future__ import annotations

import hashlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from isopure_pm.errors import InputError

BUILT_IN = {"isopure": "published", "evenprior": "evenprior", "robust": "robust"}
"""Each built-in model's name, and its tuned solver in `isopure_pm.inference`."""


@dataclass(frozen=True)
class Variant:
    """A user's own model, given in Python. A model file defines the same names, with `BASE` in capitals."""

    step1: Callable[..., Any]
    step2: Callable[..., Any] | None = None
    base: str = "isopure"
    name: str = "variant"
    posterior: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Method:
    name: str
    base: str
    """The built-in model whose tuned solver gives the answer or, for a variant, the warm start."""
    variant: Variant | None = None
    checksum: str | None = None
    """SHA-256 of a variant's source."""

    @property
    def solver(self) -> ModuleType:
        return import_module(f"isopure_pm.inference.{BUILT_IN[self.base]}")

    def is_users(self, step: int) -> bool:
        return getattr(self.variant, f"step{step}", None) is not None

    def declare(self, step: int, data: Any, given: Any) -> Any:
        """That step's `pm.Model`."""
        import pymc as pm

        if not self.is_users(step):
            return getattr(import_module(f"isopure_pm.model.{self.base}"), f"step{step}")(data, given)
        with _users_code(f"{self.name}, step{step}"):
            model = getattr(self.variant, f"step{step}")(data, given)
        if not isinstance(model, pm.Model):
            raise InputError(f"{self.name}: step{step} must return its pm.Model, not {type(model).__name__}.")
        cancer = ("m", ("gene",)) if step == 1 else ("c", ("sample", "gene"))
        for name, dims in (("theta", ("sample", "component")), cancer):
            if tuple(model.named_vars_to_dims.get(name, ())) != dims:
                raise InputError(
                    f"{self.name}: step{step} needs a variable or pm.Deterministic {name!r} with dims {dims}."
                )
        return model

    def declare_posterior(self, data: Any, given: Any) -> Any:
        """The `pm.Model` of a user's `posterior`."""
        import pymc as pm

        assert self.variant is not None and self.variant.posterior is not None
        with _users_code(f"{self.name}, posterior"):
            model = self.variant.posterior(data, given)
        if not isinstance(model, pm.Model):
            raise InputError(f"{self.name}: posterior must return its pm.Model, not {type(model).__name__}.")
        for name, dims in (("theta", ("sample", "component")), ("c", ("sample", "gene"))):
            needed = name == "theta" or name in model.named_vars
            if needed and tuple(model.named_vars_to_dims.get(name, ())) != dims:
                raise InputError(f"{self.name}: posterior needs its variable {name!r} to have dims {dims}.")
        return model


def find_method(model: str | os.PathLike[str] | Variant) -> Method:
    """A built-in model by its name, a `Variant`, or a model file, which this runs."""
    if isinstance(model, Variant):
        return _checked(model, _source_checksum(model))
    name = os.fspath(model)
    if name.lower() in BUILT_IN:
        return Method(name.lower(), name.lower())
    if not name.lower().endswith(".py"):
        raise InputError(
            f"There is no model {name!r}. Choose auto, {', '.join(BUILT_IN)}, or a file ending in .py."
        )
    return _from_file(Path(name), _read(Path(name)))


def method_again(model: str | os.PathLike[str] | Variant, checksum: str | None) -> Method:
    """The variant that a saved fit was made with. A file is run only if it is unchanged."""
    changed = InputError(
        "That is not the model that this fit was made with: its checksum differs. Fit again with it."
    )
    if isinstance(model, Variant):
        if _source_checksum(model) != checksum:
            raise changed
        return find_method(model)
    source = _read(Path(model))
    if hashlib.sha256(source).hexdigest() != checksum:
        raise changed
    return _from_file(Path(model), source)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from error


def _from_file(path: Path, source: bytes) -> Method:
    # The bytes that are hashed are the bytes that run, which importing by path would not ensure.
    checksum = hashlib.sha256(source).hexdigest()
    module = ModuleType(f"isopure_pm_variant_{checksum[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _users_code(str(path)):
        exec(compile(source, path, "exec"), vars(module))
    names = vars(module)
    if not callable(names.get("step1")):
        raise InputError(f"{path} must define step1(data, given), which returns a pm.Model.")
    variant = Variant(
        names["step1"], names.get("step2"), names.get("BASE", "isopure"), path.name, names.get("posterior")
    )
    return _checked(variant, checksum)


def _checked(variant: Variant, checksum: str) -> Method:
    if variant.base not in BUILT_IN:
        raise InputError(
            f"{variant.name}: its base is {variant.base!r}; choose one of {', '.join(BUILT_IN)}."
        )
    return Method(variant.name, variant.base, variant, checksum)


def _source_checksum(variant: Variant) -> str:
    def source(function: Callable[..., Any] | None) -> str:
        try:
            return inspect.getsource(function) if function else ""
        except (OSError, TypeError):
            return getattr(function, "__qualname__", type(function).__name__)

    return hashlib.sha256(
        "\n".join([variant.base, source(variant.step1), source(variant.step2)]).encode()
    ).hexdigest()


@contextmanager
def _users_code(place: str) -> Iterator[None]:
    """A mistake in a model is bad input: say where it is."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # The first two frames are this function and its caller.
        frames = traceback.extract_tb(error.__traceback__)[2:]
        line = f", line {frames[0].lineno}" if frames else ""
        raise InputError(f"{place}{line}: {type(error).__name__}: {error}") from error
