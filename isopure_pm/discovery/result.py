"""What a run found: the validation of its final models, and its tables."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm import __version__
from isopure_pm.data.card import card
from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.final_model import AnalysisResult, FinalModel, validate
from isopure_pm.discovery.leaderboard import ranked, unscored_table
from isopure_pm.discovery.measurements import Purification
from isopure_pm.discovery.study import Study
from isopure_pm.errors import InputError
from isopure_pm.qc.verdicts import OVERRIDE, Screening

logger = logging.getLogger(__name__)
_VALIDATION = ["validation_auc", "validation_auc_lower", "validation_auc_upper"]


@dataclass(frozen=True, repr=False)
class DiscoveryState:
    """The data of a `Discovery`. Storage and reports take this."""

    models: pd.DataFrame
    """A row for each model, by test AUC; `best` marks the one that the rule chose."""
    genes: pd.DataFrame
    """The final signature's genes, best first."""
    stability: pd.DataFrame
    """Every gene that the best model chose in any split, and in what share of them."""
    validation: pd.DataFrame
    controls: pd.DataFrame
    """A row for the label itself, then one for each control."""
    control_aucs: list[pd.Series]
    """For each row of `controls`, every model's test AUC."""
    unscored: pd.DataFrame
    sides: pd.DataFrame
    summary: dict[str, Any]
    signature: Biomarker
    purification: Purification | None
    screening: Screening
    """What the checks found."""

    @property
    def validation_auc(self) -> float:
        """The figure to report."""
        return self.summary["validation_auc"]

    def __repr__(self) -> str:
        return f"<Discovery: {len(self.genes)} genes, validation AUC {self.validation_auc:.3f}>"

    def _repr_html_(self) -> str:
        finding = (
            "{positive} against {negative}: validation AUC {validation_auc:.3f} (95% interval "
            "{validation_auc_lower:.2f} to {validation_auc_upper:.2f}, {validation_samples} samples)."
        ).format(**self.summary)
        shuffled = "The labels were shuffled." * self.summary["shuffled"]
        return card("Biomarker discovery", finding, shuffled, *self.screening.sentences(), table=self.genes)


def validate_and_tabulate(study: Study, results: list[AnalysisResult]) -> DiscoveryState:
    """`results` has the main analysis first."""
    main = results[0]
    if main.final is None:
        raise InputError(main.why_no_model())
    final, board, analysis = main.final, main.board, main.analysis

    validation, screening = study.validation_set()
    screening.warn()
    validated = [
        validate(each.final.signature, each.analysis, validation, screening) if each.final else (None, {})
        for each in results
    ]
    predictions, measures = validated[0]
    assert predictions is not None
    if math.isnan(measures["validation_auc"]):
        found = " ".join([*screening.sentences(), OVERRIDE])
        raise InputError(f"No validation sample of one class passes the checks. {found}")

    unscored = unscored_table(study.left_out, board.problems, analysis.splits)
    summary = {
        "label": analysis.label.name,
        "positive": analysis.label.positive,
        "negative": analysis.label.negative,
        "shuffled": analysis.shuffled,
        "purified": study.discovery.purified,
        **measures,
        "best_model": final.signature.model._asdict(),
        **{
            name: float(board.models.loc[final.index, name])
            for name in ("test_auc", "overfitting", "consistency")
        },
        "rule_percentage": final.percentage,
        "mean_test_auc": float(board.models["test_auc"].mean()),
        "signature_genes": len(final.genes),
        "discovery_samples": len(study.partition.discovery_samples),
        "validation_samples": int(predictions["score"].count()),
        "models": len(board.models),
        "splits": analysis.splits,
        "failed_fits": int(unscored.loc[unscored["status"] == "failed", "splits"].sum()),
        "notes": study.notes + _failure_notes(main),
        "grid": study.grid.describe(),
        "settings": vars(study.settings),
        **screening.summary(),
        "cpu_seconds_a_split": {
            stage: seconds / analysis.splits for stage, seconds in board.seconds.items() if stage != "wall"
        },
        "version": __version__,
    }
    return DiscoveryState(
        models=ranked(board.models.assign(best=board.models.index == final.index)).reset_index(drop=True),
        genes=final.genes,
        stability=_stability_table(
            pd.Series(board.stability(final.index), study.discovery.values.index), final
        ),
        validation=predictions,
        controls=pd.DataFrame(map(_control_row, results, [figures for _, figures in validated])),
        control_aucs=[each.board.models["test_auc"] for each in results],
        unscored=unscored,
        sides=screening.annotate(_sides_table(study)),
        summary={
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in summary.items()
        },
        signature=final.signature,
        purification=study.purification,
        screening=screening,
    )


def _failure_notes(result: AnalysisResult) -> list[str]:
    notes, failures = [*result.passed_over], result.board.failures()
    for reason, count in failures.most_common(1):
        notes.append(f"{failures.total():,} fits were not scored; the commonest cause ({count:,}): {reason}.")
    for note in notes:
        logger.info("%s", note)
    return notes


def _stability_table(stability: pd.Series, final: FinalModel) -> pd.DataFrame:
    table = pd.DataFrame({"stability": stability, "in_signature": stability.index.isin(final.genes.index)})
    return (
        table[table.any(axis=1)].sort_values("stability", ascending=False, kind="stable").rename_axis("gene")
    )


def _control_row(result: AnalysisResult, measures: dict[str, float]) -> dict[str, Any]:
    analysis, models, final = result.analysis, result.board.models, result.final
    return {
        "analysis": analysis.role,
        "label": analysis.label.name,
        "shuffled": analysis.shuffled,
        "splits": analysis.splits,
        "mean_test_auc": models["test_auc"].mean(),
        "best_test_auc": models.loc[final.index, "test_auc"] if final else np.nan,
        **{name: measures.get(name, np.nan) for name in _VALIDATION},
        "best_model": final.signature.model.describe() if final else result.why_no_model(),
        "top_genes": ", ".join(final.genes.index[:5]) if final else "",
    }


def _sides_table(study: Study) -> pd.DataFrame:
    """Each sample's set, its patient's number and the label that the main analysis used."""
    sets, main = study.partition, study.analyses[0]
    labels = sets.label.values.to_numpy(dtype=bool, copy=True)
    labels[sets.discovery], labels[sets.validation] = main.outcome.labels, main.validation["label"]
    columns = {
        "side": np.select([sets.discovery, sets.validation], ["discovery", "validation"], "left out"),
        "label": np.where(labels, sets.label.positive, sets.label.negative),
        "patient": sets.patients + 1,
    }
    return pd.DataFrame(columns, sets.table.index.rename("sample"))
