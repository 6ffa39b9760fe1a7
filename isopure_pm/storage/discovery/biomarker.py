"""A biomarker as one JSON file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.data.screening.training import TrainingRecord
from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.evaluation import checked_scores
from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.grid_file import load_method
from isopure_pm.discovery.interface import Predictor, plain_state
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.preparation import Normaliser
from isopure_pm.errors import InputError
from isopure_pm.stats.tmm import Tmm
from isopure_pm.storage.envelope import Envelope
from isopure_pm.storage.seal import seal_json

_ENVELOPE = Envelope("isopure-pm biomarker", "discover")
_PLAIN_FIELDS = ("positive", "negative", "genes", "lengths", "from_counts", "purified")


def biomarker_text(signature: Biomarker) -> str:
    """Without indentation, as a forest's state is long."""
    tmm = signature.normaliser.tmm
    content = {
        "model": signature.model._asdict(),
        **{name: getattr(signature, name) for name in _PLAIN_FIELDS},
        "trained_on": None if signature.trained_on is None else signature.trained_on.to_record(),
        "purified_by": signature.purified_by,
        "tmm_divisor": None if tmm is None else tmm.divisor,
        "prior_share": signature.normaliser.prior_share,
        "state": {name: array.tolist() for name, array in signature.state.items()},
        "background": signature.background.to_dict(),
    }
    return seal_json(json.dumps(_ENVELOPE.wrap(content)).encode()).decode()


def load_signature(folder: str | Path, *, predictor: Predictor | str | Path | None = None) -> Biomarker:
    """Read a saved biomarker.

    Args:
        folder: what `discover` wrote, or its signature.json.
        predictor: your own, or its file, if that won. No code is stored with a signature.

    Returns:
        The biomarker, ready to `predict`.

    Examples:
        >>> import tempfile
        >>> from isopure_pm import discovery, simulate
        >>> cohort = simulate(40, 4, 300, signal=2)
        >>> grid = discovery.Grid("cpm", 0, "limma", sizes=10, predictors="svm", splits=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     discovery.discover(cohort.tumors, cohort.clinical, "label", grid=grid, jobs=1).save(folder)
        ...     load_signature(folder).positive
        'case'
    """
    own = load_method(predictor, Predictor) if isinstance(predictor, str | Path) else predictor
    return _ENVELOPE.open(folder, lambda content, path: _from_content(content, own, path))


def _from_content(content: dict[str, Any], own: Predictor | None, path: Path) -> Biomarker:
    model = Model(**content["model"])
    predictor = own if own is not None and own.name == model.predictor else PREDICTORS.get(model.predictor)
    if predictor is None:
        raise InputError(f"{path}: uses your predictor {model.predictor!r}. Name its file with --predictor.")
    background = pd.Series(content["background"], dtype=float)
    tmm = None if model.input == "rpkm" else Tmm(background.to_numpy(), float(content["tmm_divisor"]))
    signature = Biomarker(
        model=model,
        background=background,
        normaliser=Normaliser(model.input, tmm, float(content["prior_share"])),
        predictor=predictor,
        trained_on=TrainingRecord.from_record(content["trained_on"]) if content.get("trained_on") else None,
        purified_by=content.get("purified_by"),
        state=plain_state(content["state"]),
        **{name: content[name] for name in _PLAIN_FIELDS},
    )
    # Scoring its own background shows that the parts still fit each other.
    checked_scores(predictor, signature.state, background.loc[signature.genes].to_numpy()[None])
    return signature
