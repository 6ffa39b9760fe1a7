"""The built-in predictors. A fit gives plain arrays, so that a saved biomarker holds no code."""

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.discovery.interface import Predictor, State, linear_score
from isopure_pm.stats.logistic import LogisticProblem
from isopure_pm.stats.splits import stratified_folds
from isopure_pm.stats.trees import grow_forest, vote_share

RIDGE_FOLDS = 10
TREES = 1000


def fit_ridge(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    """Ridge logistic regression, at the penalty of least cross-validated deviance."""
    folds = stratified_folds(labels, RIDGE_FOLDS, rng, patients)
    fit = LogisticProblem(x, labels, mixing=0).cross_validate(folds)
    return {"weights": fit.path.coefficients(fit.best), "intercept": fit.path.intercepts[fit.best]}


def fit_svm(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    """A linear support vector machine at cost 1 on standardised genes, as e1071's defaults have it."""
    # Slow to import, and not needed to score or to report bad input.
    from sklearn.svm import SVC

    centre, scale = x.mean(axis=0), np.maximum(x.std(axis=0, ddof=1), 1e-6)
    machine = SVC(kernel="linear", random_state=0).fit((x - centre) / scale, labels)
    weights = machine.coef_[0] / scale
    return {"weights": weights, "intercept": machine.intercept_[0] - weights @ centre}


def fit_voting(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    """Golub et al. (1999): a gene votes (μ₁ − μ₀)/(σ₁ + σ₀) times its distance from the means' midpoint."""
    means, spreads = _class_moments(x, labels)
    return {"weights": (means[1] - means[0]) / spreads.sum(axis=0), "midpoints": means.mean(axis=0)}


def voting_score(state: State, x: Floats) -> Floats:
    """The signed prediction strength: the margin of victory as a share of all votes."""
    votes = state["weights"] * (x - state["midpoints"])
    return votes.sum(axis=1) / np.maximum(np.abs(votes).sum(axis=1), 1e-300)


def fit_forest(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    gene, cut, left, _ = grow_forest(x.T, labels, TREES, rng)
    return {"gene": gene, "cut": cut, "left": left}


def forest_score(state: State, x: Floats) -> Floats:
    """The share of votes for the positive class, less a half."""
    gene, cut, left = state["gene"], state["cut"], state["left"]
    # The kernel checks no bounds, and a state can come from a file.
    inner = np.flatnonzero(gene >= 0)
    sound = TREES <= len(gene) == len(cut) == len(left) and gene.max() < x.shape[1]
    if not (sound and ((left[inner] > inner) & (left[inner] < len(gene) - 1)).all()):
        raise ValueError("the trees are damaged")
    return vote_share(np.array(x.T, order="C"), gene, cut, left, TREES) - 0.5


def fit_naive_bayes(x: Floats, labels: Bools, patients: Ints, rng: np.random.Generator) -> State:
    means, spreads = _class_moments(x, labels)
    return {"means": means, "spreads": spreads, "prior_log_odds": np.log(labels.sum() / (~labels).sum())}


def naive_bayes_score(state: State, x: Floats) -> Floats:
    """The log posterior odds under Gaussian classes, which unlike a probability does not saturate."""
    z = (x[:, None, :] - state["means"]) / state["spreads"]
    log_density = -(z**2 / 2 + np.log(state["spreads"])).sum(axis=2)
    return log_density[:, 1] - log_density[:, 0] + state["prior_log_odds"]


def _class_moments(x: Floats, labels: Bools) -> tuple[Floats, Floats]:
    """Means and SDs as classes × genes. A gene silent in one class gets a hundredth of its overall SD."""
    classes = x[~labels], x[labels]
    spreads = np.array([members.std(axis=0, ddof=1) for members in classes])
    floor = np.maximum(x.std(axis=0) / 100, 1e-6)
    return np.array([members.mean(axis=0) for members in classes]), np.maximum(spreads, floor)


PREDICTORS = {
    predictor.name: predictor
    for predictor in (
        Predictor("ridge", fit_ridge, linear_score),
        Predictor("weighted_voting", fit_voting, voting_score),
        Predictor("svm", fit_svm, linear_score),
        Predictor("forest", fit_forest, forest_score),
        Predictor("naive_bayes", fit_naive_bayes, naive_bayes_score),
    )
}
