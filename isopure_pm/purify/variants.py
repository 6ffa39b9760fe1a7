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

import joblib
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.model.data import Declare, ModelData, Preparation
from isopure_pm.purify.model import Declarations, Model, SamplingTarget
from isopure_pm.purify.own_compartments import (
    SolverOnView,
    add_fitted_profiles,
    declared_on_view,
    on_the_genes,
    with_undeclared,
    without_compartments,
)
from isopure_pm.qc.solution import count_checks

OTHER_MODEL = "That is not the model that this fit was made with"
_THETA, _M, _C = ("theta", ("sample", "component")), ("m", ("gene",)), ("c", ("sample", "gene"))


@dataclass(frozen=True)
class Variant:
    """Your own model, given in Python. A model file defines the same names, with `BASE` in capitals.

    Args:
        step1: takes `data` and `given`, and returns a `pm.Model` with `theta` and `m`. See
            docs/custom-models.md.
        step2: likewise, with `theta` and `c`. By default, the base's.
        base: the built-in model that gives the warm start.
        name: what results call the model.
        posterior: likewise, the target for `sample`. By default, `step1`.
        compartments: takes `data`, and returns genes × compartments to add to θ, in CPM.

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
    compartments: Callable[[ModelData], Any] | None = None


def variant_model(variant: Variant, base: Model, checksum: str) -> Model:
    """The base's entry, with what the user declared in the place of its own."""
    return replace(
        base,
        name=variant.name,
        declare=partial(_declare, variant, base),
        solver=base.solver if base.view is None else SolverOnView(base.solver, base.view),
        prepare=partial(_prepare, variant, base),
        # It may have another likelihood.
        checks=tuple(suite for suite in base.checks if suite is not count_checks),
        base=base.name,
        checksum=checksum,
        users_steps=(1,) if variant.step2 is None else (1, 2),
        find_compartments=partial(_find_compartments, variant)
        if base.view and not variant.compartments
        else None,
    )


def load_variant(model: Variant | Path, expected: str | None = None) -> tuple[Variant, str]:
    """The variant and the checksum of its source. A file is run, but only if it has the `expected` one."""
    if isinstance(model, Variant):
        checksum = joblib.hash(
            [model.base, *map(_source, (model.step1, model.step2, model.posterior, model.compartments))]
        )
        # Formats 1 and 2 hold a longer checksum, of another kind. `verifying.made` still tells.
        if expected is not None and len(expected) == len(checksum) and expected != checksum:
            raise InputError(f"{OTHER_MODEL}: its checksum differs.")
        return model, expected or checksum
    checksum = hashlib.sha256(source := _read(model)).hexdigest()
    if expected not in (None, checksum):
        raise InputError(f"{OTHER_MODEL}: its checksum differs. Fit again with it.")
    return _from_file(model, source, checksum), checksum


def _declare(variant: Variant, base: Model) -> Declarations:
    declared, step1 = base.declare(), partial(_declare_step1, variant, base)
    declared = replace(declared, step1=step1, target=_target(variant, base, step1))
    if variant.step2 is not None:
        return replace(declared, step2=partial(_declare_step2, variant), gene_levels=None)
    if base.view is not None:
        return replace(declared, step2=partial(declared_on_view, declared.step2, base.view))
    return declared


def _find_compartments(variant: Variant, data: ModelData, given: xr.Dataset) -> ModelData | None:
    if len(data.compartments):
        return None
    return with_undeclared(
        data, list(_users_model(variant, "step1", data, given).coords.get("component") or ())
    )


def _target(variant: Variant, base: Model, step1: Declare) -> SamplingTarget:
    if variant.posterior is None:
        declaration = Declaration(partial(_with_patients_varying, step1), made_for_map=True)
        words = f"The target is step 1 of {variant.name}, with its priors."
        target = SamplingTarget(declaration, words, with_cohort=replace(declaration, cohort=True))
    else:
        words = f"The target is the model that `posterior` declares in {variant.name}, with its priors."
        target = SamplingTarget(Declaration(partial(_declare_posterior, variant, base)), words)
    if variant.step2 is not None or base.target.other_genes is None:
        return target
    # The base's step 2 runs at any draws of θ.
    inherited = ("draw_profiles", "profile_words", "other_genes")
    return replace(target, **{name: getattr(base.target, name) for name in inherited})


def _prepare(variant: Variant, base: Model, data: ModelData, preparation: Preparation) -> ModelData:
    data = base.prepare(data, preparation)
    if variant.compartments is None or preparation.reference is not None:
        return data
    with _users_code(place := f"{variant.name}, compartments"):
        table = variant.compartments(data)
    return base.add_compartments(data, on_the_genes(table, data, place))


def _declare_step1(variant: Variant, base: Model, data: ModelData, given: xr.Dataset) -> Any:
    model = _users_model(variant, "step1", *_as_first_seen(variant, base, data, given))
    _require(variant, "step1", model, _THETA, _M)
    _require_components(variant, "step1", model, data)
    if _lengthens_components(variant, base, data) and "compartment_profiles" not in model.named_vars:
        add_fitted_profiles(model, data)
    return model


def _declare_step2(variant: Variant, data: ModelData, given: xr.Dataset) -> Any:
    model = _users_model(variant, "step2", data, given)
    _require(variant, "step2", model, _THETA, _C)
    _require_components(variant, "step2", model, data)
    return model


def _lengthens_components(variant: Variant, base: Model, data: ModelData) -> bool:
    """A base that needs a view has no compartments of its own."""
    return variant.compartments is None and base.view is not None and len(data.compartments) > 0


def _as_first_seen(
    variant: Variant, base: Model, data: ModelData, given: xr.Dataset
) -> tuple[ModelData, xr.Dataset]:
    return without_compartments(data, given) if _lengthens_components(variant, base, data) else (data, given)


def _require(variant: Variant, function: str, model: Any, *wanted: tuple[str, tuple[str, ...]]) -> None:
    for name, dims in wanted:
        if tuple(model.named_vars_to_dims.get(name, ())) != dims:
            raise InputError(
                f"{variant.name}: {function} needs a variable or pm.Deterministic {name!r} with dims {dims}."
            )


def _require_components(variant: Variant, function: str, model: Any, data: ModelData) -> None:
    wanted = data.components.labels
    labels = list(model.coords["component"] or wanted)
    if len(labels) != len(wanted) or (labels != wanted and set(labels) == set(wanted)):
        raise InputError(
            f"{variant.name}: {function} has other components than the {len(wanted)} of data.coords, or "
            "another order. To add one, define `compartments`; see docs/custom-models.md."
        )


def _declare_posterior(variant: Variant, base: Model, data: ModelData, given: xr.Dataset) -> Any:
    model = _users_model(variant, "posterior", *_as_first_seen(variant, base, data, given))
    _require(variant, "posterior", model, *((_THETA, _C) if "c" in model.named_vars else (_THETA,)))
    _require_components(variant, "posterior", model, data)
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
    optional = {name: names.get(name) for name in ("step2", "posterior")}
    optional["compartments"] = names["compartments"] if callable(names.get("compartments")) else None
    return Variant(names["step1"], base=names.get("BASE", "isopure"), name=path.name, **optional)


def _source(function: Callable[..., Any] | None) -> str:
    try:
        return inspect.getsource(function) if function else ""
    except (OSError, TypeError):
        return getattr(function, "__qualname__", type(function).__name__)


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
