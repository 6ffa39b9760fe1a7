"""Ridge logistic regression at the penalty of least deviance in ten-fold cross-validation."""

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.discovery.interface import Predictor, State, linear_score
from isopure_pm.discovery.splits import patient_folds
from isopure_pm.stats.penalized.logistic import cross_validate_logistic

FOLDS = 10


def fit(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    model = cross_validate_logistic(x, labels, patient_folds(labels, patients, FOLDS, rng), alpha=0)
    return {"weights": model.coefficients, "intercept": model.intercept}


PREDICTOR = Predictor("ridge", fit, linear_score)
