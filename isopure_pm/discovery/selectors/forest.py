"""The genes whose shuffling costs a 100-tree random forest the most out-of-bag accuracy."""

import numpy as np

from isopure_pm.discovery.interface import Ranking, Selector, Training
from isopure_pm.stats.trees import accuracy_decrease, grow_forest


def rank(training: Training, rng: np.random.Generator, trees: int = 100) -> Ranking:
    values, labels = np.array(training.expression, order="C"), np.array(training.labels)
    decrease = accuracy_decrease(values, labels, *grow_forest(values, labels, trees, rng), rng)
    # Most genes are in no tree. They tie at zero, and would otherwise be chosen by their place in the file.
    return Ranking(np.where(decrease > 1e-12, decrease, np.nan))


SELECTOR = Selector("forest", rank)
