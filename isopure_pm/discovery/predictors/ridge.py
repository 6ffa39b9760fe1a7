"""Ridge logistic regression at the penalty of least deviance in ten-fold cross-validation."""

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.discovery.interface import Predictor, State, linear_score
from isopure_pm.stats.penalized.logistic import cross_validate_logistic
from isopure_pm.stats.splits import stratified_folds

FOLDS = 10


def fit(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    model = cross_validate_logistic(x, labels, stratified_folds(labels, FOLDS, rng, patients), alpha=0)
    return {"weights": model.coefficients, "intercept": model.intercept}


PREDICTOR = Predictor("ridge", fit, linear_score)
