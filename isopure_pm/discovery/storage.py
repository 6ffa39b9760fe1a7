"""A signature as one JSON file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.discovery.evaluation import checked_scores
from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.grid_file import load_method
from isopure_pm.discovery.interface import Predictor, State
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.signature import Signature
from isopure_pm.discovery.study import Normaliser
from isopure_pm.errors import InputError
from isopure_pm.stats.tmm import Tmm

FILE = "signature.json"
KIND = "isopure-pm biomarker"
FORMAT = 1


def plain_state(state: State) -> dict[str, Any]:
    """A predictor's state as arrays, just as it will come back from the file."""
    arrays = {str(name): np.asarray(value) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise ValueError(f"the predictor's state must hold numbers and arrays, but {name!r} does not")
    return arrays


def save_signature(signature: Signature, folder: Path) -> None:
    tmm = signature.normaliser.tmm
    content = {
        "kind": KIND,
        "format": FORMAT,
        "model": signature.model._asdict(),
        **{name: getattr(signature, name) for name in _PLAIN_FIELDS},
        "tmm_divisor": None if tmm is None else tmm.divisor,
        "prior_share": signature.normaliser.prior_share,
        "state": {name: array.tolist() for name, array in signature.state.items()},
        "background": signature.background.to_dict(),
    }
    (folder / FILE).write_text(json.dumps(content) + "\n", encoding="utf-8")


_PLAIN_FIELDS = ("positive", "negative", "genes", "lengths", "from_counts", "purified")


def load_signature(folder: str | Path, *, predictor: Predictor | str | Path | None = None) -> Signature:
    """Read a saved signature. No code is stored, so one with a predictor of your own needs it again."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / FILE
    if not path.is_file():
        raise InputError(f"{folder}: holds no {FILE}. Give the folder that `isopure-pm discover` wrote.")
    own = load_method(predictor, Predictor) if isinstance(predictor, str | Path) else predictor
    try:
        content = json.loads(path.read_bytes())
        if "kind" not in content or content["kind"] != KIND:
            raise InputError(f"{path}: not a signature that `isopure-pm discover` wrote.")
        if content["format"] > FORMAT:
            raise InputError(f"{path}: written in a newer format ({content['format']}). Upgrade isopure-pm.")
        return _from_content(content, own, path)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{path}: damaged ({error!r}). Restore it, or run the discovery again.") from None


def _from_content(content: dict[str, Any], own: Predictor | None, path: Path) -> Signature:
    model = Model(**content["model"])
    predictor = own if own is not None and own.name == model.predictor else PREDICTORS.get(model.predictor)
    if predictor is None:
        raise InputError(f"{path}: uses your predictor {model.predictor!r}. Name its file with --predictor.")
    background = pd.Series(content["background"], dtype=float)
    tmm = None if model.input == "rpkm" else Tmm(background.to_numpy(), float(content["tmm_divisor"]))
    signature = Signature(
        model=model,
        background=background,
        normaliser=Normaliser(model.input, tmm, float(content["prior_share"])),
        predictor=predictor,
        state=plain_state(content["state"]),
        **{name: content[name] for name in _PLAIN_FIELDS},
    )
    # Scoring its own background shows that the parts still fit each other.
    checked_scores(predictor, signature.state, background.loc[signature.genes].to_numpy()[None])
    return signature
