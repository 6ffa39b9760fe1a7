"""A signature as one readable JSON file."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.screening.training import TrainingRecord
from isopure_pm.prognosis.roster import Roster
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.prognosis.signature import Settings, Signature
from isopure_pm.storage.envelope import Envelope

_ENVELOPE = Envelope("isopure-pm signature", "signature train")
_ROSTER = Envelope("isopure-pm training marks", "signature train")
ROSTER_FILE = "training_marks.json"
_SCALING_COLUMNS = ["typical", "centre", "spread"]
_CURVE_COLUMNS = ["penalty", "genes", "deviance", "standard_error"]


def signature_record(signature: Signature) -> dict[str, Any]:
    """All that scoring needs, and nothing about any one patient."""
    scaling, curve = signature.scaling, signature.curve
    content = {
        "n_patients": signature.n_patients,
        "n_events": signature.n_events,
        "settings": asdict(signature.settings),
        "penalty": signature.penalty,
        "threshold": signature.threshold,
        "coefficients": signature.coefficients.to_dict(),
        "trained_on": None if signature.trained_on is None else signature.trained_on.to_record(),
        "curve": None if curve is None else curve.to_dict("list"),
        "scaling": {
            "log": scaling.log,
            "equalize_depth": scaling.equalize_depth,
            "floor": scaling.floor,
            "distance_limit": scaling.distance_limit,
            "depth_limit": scaling.depth_limit,
            "genes": scaling.genes.to_dict("index"),
        },
    }
    return _ENVELOPE.wrap(content)


def load_signature(path: str | Path) -> Signature:
    """Read a saved survival signature.

    Args:
        path: a folder that `save_signature` or `signature train` wrote, or its signature.json.

    Returns:
        The signature; with the marks of its training patients, if they lie beside it.

    Examples:
        >>> import tempfile
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(60, 4, 200, signal=1.5)
        >>> outcomes = prognosis.read_outcomes(cohort.clinical, cohort.tumors.columns)
        >>> signature = prognosis.train_signature(cohort.tumors, outcomes, prognosis.Settings(size=10))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     prognosis.save_signature(signature, folder)
        ...     load_signature(folder).n_patients
        60
    """
    signature = _ENVELOPE.open(path, _from_record)
    marks = (Path(path) if Path(path).is_dir() else Path(path).parent) / ROSTER_FILE
    return replace(signature, roster=_ROSTER.open(marks, _roster)) if marks.is_file() else signature


def roster_record(roster: Roster) -> dict[str, Any]:
    sketches = sorted(row.tobytes().hex() for row in np.packbits(roster.sketches, axis=1))
    marks = {"patients": sorted(roster.patients), "sketches": sketches}
    return _ROSTER.wrap(marks | {"typical": roster.typical.to_dict(), "limit": roster.limit})


def _roster(record: dict[str, Any], path: Path) -> Roster:
    typical = pd.Series(record["typical"], dtype=float)
    packed = np.array([list(bytes.fromhex(sketch)) for sketch in record["sketches"]], dtype=np.uint8)
    sketches = np.unpackbits(packed, axis=1)[:, : len(typical)].astype(bool)
    return Roster(frozenset(record["patients"]), typical, sketches, float(record["limit"]))


def _from_record(record: dict[str, Any], path: Path) -> Signature:
    stored = record["scaling"]
    genes = pd.DataFrame.from_dict(stored["genes"], orient="index", dtype=float)[_SCALING_COLUMNS]
    coefficients = pd.Series(record["coefficients"], dtype=float, name="coefficient").rename_axis("gene")
    limits = [float(stored[name]) for name in ("floor", "distance_limit", "depth_limit")]
    threshold, penalty = float(record["threshold"]), float(record["penalty"])
    if not np.isfinite([threshold, penalty, *limits, *coefficients, *genes.to_numpy().ravel()]).all():
        raise ValueError("a number is missing or infinite")
    if not (genes["spread"].reindex(coefficients.index) > 0).all():
        raise ValueError("a gene has a coefficient but no scaling")
    if not (isinstance(stored["log"], bool) and isinstance(stored["equalize_depth"], bool)):
        raise ValueError("log and equalize_depth must be true or false")
    return Signature(
        coefficients=coefficients,
        threshold=threshold,
        penalty=penalty,
        scaling=Scaling(genes.rename_axis("gene"), stored["log"], stored["equalize_depth"], *limits),
        settings=Settings(**record["settings"]),
        n_patients=int(record["n_patients"]),
        n_events=int(record["n_events"]),
        curve=None if record["curve"] is None else pd.DataFrame(record["curve"])[_CURVE_COLUMNS],
        trained_on=TrainingRecord.from_record(record["trained_on"]) if record.get("trained_on") else None,
    )
