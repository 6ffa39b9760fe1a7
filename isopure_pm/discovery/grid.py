"""The choices that a run crosses: the built-in grids, TOML files, and users' methods from Python files."""

import runpy
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from isopure_pm.discovery.interface import Predictor, Selector
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.selectors import SELECTORS
from isopure_pm.errors import InputError

INPUTS = ("counts", "rpkm", "cpm")
BALANCES = ("balanced", "unbalanced")
MAX_SPLITS = 100_000
Method = TypeVar("Method", Selector, Predictor)


class Model(NamedTuple):
    input: str
    filter: float
    selector: str
    balance: str
    size: int
    predictor: str

    @property
    def gene_set(self) -> tuple:
        """Equal for the models that differ only in their predictor."""
        return self[:5]

    def describe(self) -> str:
        return (
            f"{self.selector} on {self.input} ({self.filter}% filter), size {self.size}, {self.balance}, "
            f"with {self.predictor}"
        )


@dataclass(frozen=True)
class Grid:
    """The choices that a run crosses. The defaults are the quick grid, and one value needs no list.

    Selectors and predictors are built-in names or your own objects.

    Examples:
        >>> Grid(selectors="limma", sizes=[10, 20]).selectors
        ('limma',)
    """

    inputs: Sequence[str] = ("counts", "cpm")
    filters: Sequence[float] = (10,)
    """A gene must be "on" in this percentage of the training samples; 0 keeps every gene that varies."""
    selectors: Sequence[str | Selector] = ("edger", "limma", "elastic_net", "forest")
    balances: Sequence[str] = BALANCES
    sizes: Sequence[int] = (10, 20, 60)
    predictors: Sequence[str | Predictor] = ("ridge", "weighted_voting", "forest")
    splits: int = 25

    def __post_init__(self) -> None:
        checks = {
            "inputs": lambda item: _known(item, INPUTS, "input"),
            "filters": _percentage,
            "selectors": lambda item: (
                item if isinstance(item, Selector) else _known(item, SELECTORS, "selector")
            ),
            "balances": lambda item: _known(item, BALANCES, "balance"),
            "sizes": lambda item: _whole(item, "A size", 1_000_000),
            "predictors": lambda item: (
                item if isinstance(item, Predictor) else _known(item, PREDICTORS, "predictor")
            ),
        }
        for name, check in checks.items():
            given = getattr(self, name)
            items = list(given) if isinstance(given, list | tuple | range) else [given]
            if not items:
                raise InputError(f"The list of {name} is empty. Name at least one.")
            object.__setattr__(self, name, tuple(dict.fromkeys(map(check, items))))
        object.__setattr__(self, "splits", _whole(self.splits, "The number of splits", MAX_SPLITS))
        for methods, built_in in ((self.selectors, SELECTORS), (self.predictors, PREDICTORS)):
            own = [method.name for method in methods if not isinstance(method, str)]
            if clashes := [name for name in own if name in built_in or own.count(name) > 1]:
                raise InputError(f"Two methods are called {clashes[0]!r}. Give yours a name of its own.")

    @property
    def selector_by_name(self) -> dict[str, Selector]:
        chosen = [SELECTORS[item] if isinstance(item, str) else item for item in self.selectors]
        return {selector.name: selector for selector in chosen}

    @property
    def predictor_by_name(self) -> dict[str, Predictor]:
        chosen = [PREDICTORS[item] if isinstance(item, str) else item for item in self.predictors]
        return {predictor.name: predictor for predictor in chosen}

    def describe(self) -> dict[str, Any]:
        names = {"selectors": list(self.selector_by_name), "predictors": list(self.predictor_by_name)}
        return vars(self) | names

    def models(self, lacking: Mapping[str, str]) -> tuple[list[Model], dict[Model, str]]:
        """The models to fit, in the order that shares most work, and the reason for each of the others.

        `lacking` gives the reason for each input that cannot be made, and for "quality" if there is none.
        """
        kept, left_out, selectors = [], {}, self.selector_by_name
        choices = self.inputs, self.filters, selectors, self.balances, self.sizes, self.predictor_by_name
        for model in map(Model._make, product(*choices)):
            selector = selectors[model.selector]
            if selector.needs_counts and model.input != "counts":
                if "counts" not in self.inputs:
                    left_out[model] = "the selector needs the counts input"
            elif model.input in lacking:
                left_out[model] = lacking[model.input]
            elif selector.needs_quality and "quality" in lacking:
                left_out[model] = lacking["quality"]
            elif model.balance == "balanced" and model.size % 2:
                left_out[model] = "an odd size cannot be balanced"
            else:
                kept.append(model)
        return kept, left_out


def _known(item: object, names: Sequence[str] | Mapping[str, Any], kind: str) -> str:
    name = "_".join(str(item).lower().replace("-", " ").split())
    if name not in names:
        raise InputError(f"There is no {kind} {item!r}. Choose from {', '.join(names)}.")
    return name


def _percentage(item: Any) -> float:
    if isinstance(item, bool) or not isinstance(item, Real) or not (item == 0 or 1 <= float(item) <= 100):
        raise InputError(f"A filter is a percentage, 0 or 1 to 100, not {item!r}. Write 5 for 5%.")
    return int(float(item)) if float(item).is_integer() else float(item)


def _whole(item: Any, what: str, most: int) -> int:
    if isinstance(item, bool) or not isinstance(item, Integral) or not 1 <= int(item) <= most:
        raise InputError(f"{what} must be a whole number from 1 to {most:,}, not {item!r}.")
    return int(item)


QUICK = Grid()
FULL = Grid(
    inputs=INPUTS,
    filters=(1, 5, 10, 15),
    selectors=tuple(SELECTORS),
    sizes=(10, 20, 40, 60, 80, 100, 200),
    predictors=tuple(PREDICTORS),
    splits=500,
)
NAMED = {"quick": QUICK, "full": FULL}


def read_grid(source: Grid | str | Path) -> Grid:
    """A grid, "quick", "full", or a TOML file. What a file leaves out comes from its `base` grid."""
    if isinstance(source, Grid):
        return source
    if str(source).lower() in NAMED:
        return NAMED[str(source).lower()]
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path}: no such file. The grid is quick, full, or a TOML file.")
    try:
        return _from_table(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        example = 'selectors = ["limma", "forest"]'
        raise InputError(f"{path}: not valid TOML: {error}. A line looks like: {example}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_table(table: dict[str, Any], folder: Path) -> Grid:
    if list(table) == ["grid"] and isinstance(table["grid"], dict):
        table = table["grid"]
    keys = ["base", *(field.name for field in fields(Grid))]
    if not table:
        raise InputError(f"it sets nothing. The keys are {', '.join(keys)}.")
    for key in table:
        if key not in keys:
            raise InputError(f"there is no key {key!r}. The keys are {', '.join(keys)}.")
    base = str(table.pop("base", "quick")).lower()
    if base not in NAMED:
        raise InputError(f"base must be quick or full, not {base!r}.")
    kinds: dict[str, Any] = {"selectors": Selector, "predictors": Predictor}
    for key in kinds.keys() & table.keys():
        items = table[key] if isinstance(table[key], list) else [table[key]]
        table[key] = [
            load_method(folder / item, kinds[key]) if str(item).endswith(".py") else item for item in items
        ]
    return replace(NAMED[base], **table)


def load_method(path: str | Path, kind: type[Method]) -> Method:
    """Run a user's file, and return the SELECTOR or PREDICTOR that it defines."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    name = kind.__name__.upper()
    try:
        # Not importable afterwards, so its functions travel to workers by value and need no file there.
        method = runpy.run_path(str(Path(path).resolve())).get(name)
    except Exception as error:
        raise InputError(f"{path} does not run: {type(error).__name__}: {error}") from error
    if not isinstance(method, kind):
        raise InputError(f"{path} must define {name} = {kind.__name__}(...), from isopure_pm.discovery.")
    return method
