"""Recognise a signature's training patients in a test cohort, by hashed IDs and by sample fingerprints."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data import patients_of
from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.data.sources.tcga import barcode

_MOST_GENES = 500
_FEWEST_GENES = 100
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class TrainingPatients:
    patients: frozenset[str]
    """A digest for each patient."""
    typical: pd.Series
    fingerprints: Bools
    """Samples × the genes of `typical`: whether the gene is relatively high in the sample."""
    limit: float
    """The share of genes on which two fingerprints agree, above which one sample copies the other."""

    @classmethod
    def of(
        cls, profiles: pd.DataFrame, outcomes: Outcomes, typical: pd.Series, groups: pd.Series
    ) -> "TrainingPatients":
        typical = typical.nlargest(_MOST_GENES)
        fingerprints, group = _fingerprints(profiles[groups.index], typical), groups.to_numpy()
        nearest = np.where(group[:, None] == group, 0, _agreement(fingerprints, fingerprints)).max(axis=1)
        # Purified profiles can be much alike, so a copy must be far nearer than different patients come.
        limit = max(_LEAST_AGREEMENT, (1 + float(np.quantile(nearest, 0.9))) / 2)
        return cls(frozenset(_digests(outcomes)), typical, fingerprints, limit)

    def same_patients(self, outcomes: Outcomes) -> dict[str, str]:
        digests = _digests(outcomes)
        return dict.fromkeys(digests.index[digests.isin(self.patients)], "of a training patient")

    def copies(self, profiles: pd.DataFrame) -> dict[str, str]:
        shared = self.typical.index.isin(profiles.index)
        if shared.sum() < _FEWEST_GENES:
            return {}
        agreement = _agreement(_fingerprints(profiles, self.typical[shared]), self.fingerprints[:, shared])
        return dict.fromkeys(
            profiles.columns[agreement.max(axis=1) > self.limit], "a copy of a training sample"
        )


def _digests(outcomes: Outcomes) -> pd.Series:
    """Cohorts reuse IDs such as P1, so unless it is a barcode the outcome must be the same too."""
    samples = outcomes.patients.index
    names = patients_of(samples) if outcomes.patient_names is None else outcomes.patient_names.loc[samples]
    keys = [
        name if barcode(name) else f"{name.casefold()}|{time:.6g}|{event}"
        for name, time, event in zip(names, outcomes.time, outcomes.event, strict=True)
    ]
    return pd.Series([hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys], samples)


def _fingerprints(profiles: pd.DataFrame, typical: pd.Series) -> Bools:
    ratios = profiles.loc[typical.index].to_numpy(dtype=float).T / typical.to_numpy()
    return ratios > np.median(ratios, axis=1, keepdims=True) if ratios.size else ratios > 0


def _agreement(first: Bools, second: Bools) -> Floats:
    return (1 + (2.0 * first - 1) @ (2.0 * second - 1).T / max(first.shape[1], 1)) / 2
