"""A random forest of 1,000 trees. The score is the share of votes for the positive class, less a half."""

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.discovery.interface import Predictor, State
from isopure_pm.stats.trees import grow_forest, vote_share

TREES = 1000


def fit(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    gene, cut, left, _ = grow_forest(x.T, labels, TREES, rng)
    return {"gene": gene, "cut": cut, "left": left}


def score(state: State, x: Floats) -> Floats:
    gene, cut, left = state["gene"], state["cut"], state["left"]
    # The kernel checks no bounds, and a state can come from a file.
    inner = np.flatnonzero(gene >= 0)
    sound = TREES <= len(gene) == len(cut) == len(left) and gene.max() < x.shape[1]
    if not (sound and ((left[inner] > inner) & (left[inner] < len(gene) - 1)).all()):
        raise ValueError("the trees are damaged")
    return vote_share(np.array(x.T, order="C"), gene, cut, left, TREES) - 0.5


PREDICTOR = Predictor("forest", fit, score)
