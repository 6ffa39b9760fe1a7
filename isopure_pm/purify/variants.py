"""A user's model, from functions or a file, as an entry like any other."""

from __future__ import annotations

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.model.data import Declare, ModelData
from isopure_pm.purify.spec import ModelSpec, SamplingTarget

_THETA, _M, _C = ("theta", ("sample", "component")), ("m", ("gene",)), ("c", ("sample", "gene"))


@dataclass(frozen=True)
class Variant:
    """Your own model, given in Python. A model file defines the same names, with `BASE` in capitals.

    Args:
        step1: takes `data` and `given`, and returns a `pm.Model` with `theta` and `m`. See docs/models.md.
        step2: likewise, with `theta` and `c`. By default, the base's.
        base: the built-in model that gives the warm start.
        name: what results call the model.
        posterior: likewise, the target for NUTS. By default, `step1`.

    Examples:
        >>> from isopure_pm.model import robust
        >>> iso.Variant(robust.step1, base="robust", name="mine").base
        'robust'
    """

    step1: Callable[..., Any]
    step2: Callable[..., Any] | None = None
    base: str = "isopure"
    name: str = "variant"
    posterior: Callable[..., Any] | None = None


def variant_spec(variant: Variant, base: ModelSpec, checksum: str) -> ModelSpec:
    """The base's entry, with what the user declared in the place of its own."""
    step1 = partial(_declare_step, variant, 1)
    if variant.posterior is None:
        declaration = Declaration(partial(_with_patients_varying, step1), made_for_map=True)
        words = f"The target is step 1 of {variant.name}, with its priors."
    else:
        declaration = Declaration(partial(_declare_posterior, variant))
        words = f"The target is the model that `posterior` declares in {variant.name}, with its priors."
    return replace(
        base,
        name=variant.name,
        step1=step1,
        step2=base.step2 if variant.step2 is None else partial(_declare_step, variant, 2),
        target=SamplingTarget(declaration, words),
        checks=tuple(suite for suite in base.checks if suite not in base.likelihood_checks),
        base=base.name,
        checksum=checksum,
        users_steps=(1,) if variant.step2 is None else (1, 2),
    )


def load_variant(model: Variant | Path, expected: str | None = None) -> tuple[Variant, str]:
    """The variant and its checksum. A file is run, but only if it has the `expected` checksum."""
    source = _source(model) if isinstance(model, Variant) else _read(model)
    checksum = hashlib.sha256(source).hexdigest()
    if expected not in (None, checksum):
        raise InputError(
            "That is not the model that this fit was made with: its checksum differs. Fit again with it."
        )
    return model if isinstance(model, Variant) else _from_file(model, source, checksum), checksum


def _declare_step(variant: Variant, step: int, data: ModelData, given: xr.Dataset) -> Any:
    model = _users_model(variant, f"step{step}", data, given)
    for name, dims in (_THETA, _M if step == 1 else _C):
        if tuple(model.named_vars_to_dims.get(name, ())) != dims:
            raise InputError(
                f"{variant.name}: step{step} needs a variable or pm.Deterministic {name!r} with dims {dims}."
            )
    return model


def _declare_posterior(variant: Variant, data: ModelData, given: xr.Dataset) -> Any:
    model = _users_model(variant, "posterior", data, given)
    for name, dims in (_THETA, _C) if "c" in model.named_vars else (_THETA,):
        if tuple(model.named_vars_to_dims.get(name, ())) != dims:
            raise InputError(f"{variant.name}: posterior needs its variable {name!r} to have dims {dims}.")
    return model


def _with_patients_varying(step1: Declare, data: ModelData, given: xr.Dataset) -> Any:
    from isopure_pm.model.posterior import let_patients_vary

    return let_patients_vary(step1(data, given))


def _users_model(variant: Variant, function: str, data: ModelData, given: xr.Dataset) -> Any:
    import pymc as pm

    with _users_code(f"{variant.name}, {function}"):
        model = getattr(variant, function)(data, given)
    if not isinstance(model, pm.Model):
        raise InputError(f"{variant.name}: {function} must return its pm.Model, not {type(model).__name__}.")
    return model


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from error


def _from_file(path: Path, source: bytes, checksum: str) -> Variant:
    # The bytes that are hashed are the bytes that run, which importing by path would not ensure.
    module = ModuleType(f"isopure_pm_variant_{checksum[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _users_code(str(path)):
        exec(compile(source, path, "exec"), vars(module))
    names = vars(module)
    if not callable(names.get("step1")):
        raise InputError(f"{path} must define step1(data, given), which returns a pm.Model.")
    return Variant(
        names["step1"], names.get("step2"), names.get("BASE", "isopure"), path.name, names.get("posterior")
    )


def _source(variant: Variant) -> bytes:
    def source(function: Callable[..., Any] | None) -> str:
        try:
            return inspect.getsource(function) if function else ""
        except (OSError, TypeError):
            return getattr(function, "__qualname__", type(function).__name__)

    return "\n".join([variant.base, source(variant.step1), source(variant.step2)]).encode()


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
