"""One method's route from a training cohort to its figures on a test cohort."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.prognosis.evaluation import Performance, performance
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.methods import MIXTURE
from isopure_pm.prognosis.scaling import Scaling, is_share
from isopure_pm.prognosis.scoring import Scores, score_standardized
from isopure_pm.prognosis.signature import Settings, Signature, fit_signature
from isopure_pm.qc.provenance import determined, model_of

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrialResult:
    signature: Signature
    scores: Scores
    performance: Performance

    def figures(self) -> dict[str, Any]:
        return {"genes": len(self.signature.coefficients), **asdict(self.performance)}


@dataclass(frozen=True)
class Trial:
    training_profiles: pd.DataFrame
    training: Outcomes
    kin: pd.Series
    test_z: pd.DataFrame
    """The test cohort, centred and scaled on itself."""
    test: Outcomes
    settings: Settings

    def run(self) -> TrialResult:
        signature = fit_signature(self.training_profiles, self.training, self.kin, self.settings)
        scores = score_standardized(signature, self.test_z, "self")
        return TrialResult(signature, scores, performance(scores, self.test))


def pair_cohorts(
    training_profiles: Mapping[str, pd.DataFrame],
    training: Outcomes,
    kin: pd.Series,
    test_profiles: Mapping[str, pd.DataFrame],
    test: Outcomes,
    gene_map: Any,
    settings: Settings,
) -> tuple[dict[str, Trial], list[str]]:
    """A trial for each method, on the rows that both cohorts measure, and notes on what they share."""
    trials, notes = {}, []
    for method in training_profiles:
        ours, theirs = (p[method].rename(index=str, columns=str) for p in (training_profiles, test_profiles))
        proportions = method == MIXTURE or is_share(ours.index).all()
        if proportions:
            links = link_genes(ours.index, theirs.index)
        else:
            links = link_genes(ours.index, theirs.index, gene_map)
        theirs = translate(theirs, links)
        if not proportions:
            shared, own_genes = ((~is_share(table.index)).sum() for table in (theirs, ours))
            notes.append(f"The cohorts share {shared:,} of the training cohort's {own_genes:,} genes.")
        elif len(theirs) < len(ours):
            notes.append(
                "The cohorts have different normal panels, so purity is their only shared proportion."
            )
        own = replace(settings, log=False) if proportions else settings
        z = Scaling.of(theirs, log=own.log, equalize_depth=own.equalize_depth).standardize(theirs)
        if z.empty:
            raise InputError(f"The test cohort's {method} profiles are all alike. Leave that method out.")
        # Only genes that vary in the test cohort: any other would take weight and give nothing.
        # The training fit alone says which are determined.
        ours = determined(ours.loc[z.index])
        if len(ours) < len(z):
            notes.append(
                f"Of those, {len(z) - len(ours):,} are undetermined under {model_of(ours)}, and left out."
            )
        trials[method] = Trial(ours, training, kin, z, test, own)
    notes = list(dict.fromkeys(notes))
    for note in notes:
        logger.info(note)
    return trials, notes
