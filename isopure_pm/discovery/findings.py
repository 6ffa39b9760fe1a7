"""Score each analysis's winner on the validation set, and gather the tables of a run."""

import logging
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm import __version__
from isopure_pm.discovery.analyses import Analysis
from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.leaderboard import Leaderboard, by_merit, unscored_table
from isopure_pm.discovery.measurements import Measurements, Purification
from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.discovery.validation_set import Sides
from isopure_pm.discovery.winner import Winner, describe, validate
from isopure_pm.errors import InputError
from isopure_pm.qc.verdicts import OVERRIDE, Screening

logger = logging.getLogger(__name__)
_VALIDATION = ["validation_auc", "validation_auc_lower", "validation_auc_upper"]


@dataclass(frozen=True)
class Finding:
    analysis: Analysis
    board: Leaderboard
    winner: Winner | None
    passed_over: list[str]

    def problems(self) -> Counter[str]:
        reasons: Counter[str] = Counter()
        for (model, text), count in self.board.problems.items():
            reasons[f"{model.selector}, {text}"] += count
        return reasons

    def why_no_winner(self) -> str:
        reasons = self.passed_over[:1] or [f"{reason}." for reason, _ in self.problems().most_common(2)]
        return f"No model gave a signature. {' '.join(reasons)} Try smaller sizes or other methods."


def assemble(
    findings: list[Finding],
    sides: Sides,
    discovery: Measurements,
    held_out: Measurements,
    left_out: dict[Model, str],
    purification: Purification | None,
    screening: Screening,
    notes: list[str],
    record: dict[str, Any],
) -> DiscoveryState:
    main = findings[0]
    assert main.winner is not None
    winner, board, analysis = main.winner, main.board, main.analysis
    scored = [
        (None, {})
        if finding.winner is None
        else validate(finding.winner.signature, finding.analysis, held_out, screening)
        for finding in findings
    ]
    predictions, measures = scored[0]
    if math.isnan(measures["validation_auc"]):
        raise InputError(
            " ".join(
                ["No validation sample of one class passes the checks.", *screening.sentences(), OVERRIDE]
            )
        )
    unscored = unscored_table(left_out, board.problems, analysis.splits)
    failed = int(unscored.loc[unscored["status"] == "failed", "splits"].sum())
    late_notes = [*main.passed_over]
    if main.problems():
        reason, count = main.problems().most_common(1)[0]
        late_notes.append(
            f"{main.problems().total():,} fits were not scored; the commonest cause ({count:,}): {reason}."
        )
    for note in late_notes:
        logger.info("%s", note)
    best = board.models.loc[winner.index]
    summary = {
        "label": analysis.label.name,
        "positive": analysis.label.positive,
        "negative": analysis.label.negative,
        "shuffled": analysis.shuffled,
        "purified": discovery.purified,
        **measures,
        "best_model": winner.signature.model._asdict(),
        **{name: float(best[name]) for name in ("test_auc", "overfitting", "consistency")},
        "rule_percentage": winner.percentage,
        "mean_test_auc": float(board.models["test_auc"].mean()),
        "signature_genes": len(winner.genes),
        "discovery_samples": int(sides.discovery.sum()),
        "validation_samples": int(sides.without(screening.withheld).validation.sum()),
        "models": len(board.models),
        "splits": analysis.splits,
        "failed_fits": failed,
        "notes": notes + late_notes,
        **record,
        **screening.summary(),
        "cpu_seconds_a_split": {
            stage: seconds / analysis.splits for stage, seconds in board.seconds.items() if stage != "wall"
        },
        "version": __version__,
    }
    stability = pd.DataFrame(
        {"stability": board.stability(winner.index)}, discovery.values.index.rename("gene")
    )
    stability["in_signature"] = stability.index.isin(winner.genes.index)
    stability = stability[stability.any(axis=1)].sort_values("stability", ascending=False, kind="stable")
    return DiscoveryState(
        models=by_merit(board.models.assign(best=board.models.index == winner.index)).reset_index(drop=True),
        genes=winner.genes,
        stability=stability,
        validation=predictions,
        controls=pd.DataFrame(
            [_control_row(finding, row) for finding, (_, row) in zip(findings, scored, strict=True)]
        ),
        control_aucs=[finding.board.models["test_auc"] for finding in findings],
        unscored=unscored,
        sides=screening.annotate(_sides_table(sides, analysis)),
        summary={
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in summary.items()
        },
        signature=winner.signature,
        purification=purification,
        screening=screening,
    )


def _control_row(finding: Finding, measures: dict[str, float]) -> dict[str, Any]:
    analysis, models, winner = finding.analysis, finding.board.models, finding.winner
    return {
        "analysis": analysis.role,
        "label": analysis.label.name,
        "shuffled": analysis.shuffled,
        "splits": analysis.splits,
        "mean_test_auc": models["test_auc"].mean(),
        "best_test_auc": np.nan if winner is None else models.loc[winner.index, "test_auc"],
        **{name: measures.get(name, np.nan) for name in _VALIDATION},
        "best_model": finding.why_no_winner() if winner is None else describe(winner.signature.model),
        "top_genes": "" if winner is None else ", ".join(winner.genes.index[:5]),
    }


def _sides_table(sides: Sides, analysis: Analysis) -> pd.DataFrame:
    """Each sample's side, its patient's number and the label that the main analysis used."""
    labels = sides.label.values.to_numpy(dtype=bool, copy=True)
    labels[sides.discovery], labels[sides.validation] = analysis.outcome.labels, analysis.validation["label"]
    return pd.DataFrame(
        {
            "side": np.select([sides.discovery, sides.validation], ["discovery", "validation"], "left out"),
            "label": np.where(labels, sides.label.positive, sides.label.negative),
            "patient": sides.patients + 1,
        },
        sides.table.index.rename("sample"),
    )
