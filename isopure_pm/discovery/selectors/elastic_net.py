"""The genes that an elastic-net logistic model (α = 0.5) keeps, by the size of their coefficients.

The penalty is the one of least deviance when each patient is left out in turn; in larger cohorts, where
that would take hours, it comes from ten folds.
"""

import numpy as np

from isopure_pm.discovery.interface import Ranking, Selector, Training
from isopure_pm.stats.penalized.logistic import cross_validate_logistic
from isopure_pm.stats.splits import stratified_folds

MAX_LEAVE_ONE_OUT = 60


def rank(training: Training, rng: np.random.Generator) -> Ranking:
    x = training.expression.T
    # The pipeline z-scores CPM and RPKM, but leaves voom's values on their own scale.
    if training.counts is None:
        x = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0, ddof=1), 1e-6)
    folds = training.patients
    if len(np.unique(folds)) > MAX_LEAVE_ONE_OUT:
        folds = stratified_folds(training.labels, 10, rng, training.patients)
    fit = cross_validate_logistic(x, training.labels, folds, alpha=0.5, standardize=False)
    return Ranking(np.where(fit.coefficients != 0, np.abs(fit.coefficients), np.nan))


SELECTOR = Selector("elastic_net", rank, by_direction=True)
