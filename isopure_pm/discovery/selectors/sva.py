"""limma's moderated t, adjusted for up to five surrogate variables in place of the known covariates."""

from dataclasses import replace

import numpy as np

from isopure_pm.discovery.interface import Ranking, Selector, Training
from isopure_pm.stats.surrogates import count_surrogates, surrogate_variables

MAX_SURROGATES = 5


def rank(training: Training, rng: np.random.Generator) -> Ranking:
    design = np.column_stack([np.ones(len(training.labels)), training.labels])
    count = count_surrogates(training.expression, design, rng)
    hidden = surrogate_variables(training.expression, design, count) if count else design[:, :0]
    t = replace(training, covariates=hidden[:, :MAX_SURROGATES]).t
    return Ranking(np.abs(t), t)


SELECTOR = Selector("sva", rank)
