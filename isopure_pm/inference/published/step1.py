"""Step 1 of the published model: purities and the reference cancer profile, with every c_n = m."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, xlogy

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.published import hyper
from isopure_pm.inference.published.composition import EDGE, solve_composition
from isopure_pm.inference.published.reference_step import ReferenceStep, advance
from isopure_pm.inference.published.solution import PublishedStep1
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent

logger = logging.getLogger(__name__)

_NATS_TOLERANCE = 1e-5
_MAX_ROUNDS = 500
_MAX_HALVINGS = 20
# Keeps m_g off zero where its prior's exponent is zero, at a cost of this many nats a gene.
_BARRIER = 1e-8
# The hyper-parameters wait at their bounds until m has roughly settled, so that they go up from there.
_SETTLED_NATS_PER_TUMOR = 100
_RUNAWAY_FACTOR = 100


@dataclass(frozen=True)
class _State:
    m: Floats
    theta: Floats
    nu: Floats
    omega: Floats
    k_prime: float
    nu_held: bool = False
    k_prime_held: bool = False
    objective: float = -np.inf


def solve_step1(
    data: ModelData, *, seed: int = 0, restarts: int = 1, progress: Progress = silent
) -> PublishedStep1:
    """The MAP of step 1: the best of the default start and `restarts` − 1 random ones."""
    problem = _Step1Problem(data)
    rng = np.random.default_rng(seed)
    best, objectives = None, []
    for attempt in range(restarts):
        stage = "Step 1" if restarts == 1 else f"Step 1, start {attempt + 1} of {restarts}"
        state = problem.climb(problem.start(rng if attempt else None), stage, progress)
        objectives.append(state.objective)
        if best is None or state.objective > best.objective + 100 * _NATS_TOLERANCE:
            best = state
    assert best is not None
    return PublishedStep1(
        theta=off_the_edge(best.theta),
        theta_held=problem.held,
        m=best.m,
        nu=best.nu,
        nu_held=np.full(best.nu.size, best.nu_held),
        omega=off_the_edge(best.omega),
        k_prime=best.k_prime,
        k_prime_held=best.k_prime_held,
        depth=problem.counts.sum(axis=1).mean(),
        objective=np.array(objectives) + problem.constant(),
    )


def apply_step1(data: ModelData, step1: PublishedStep1) -> PublishedStep1:
    """Purity and composition alone."""
    m, parts, known = shares(step1.m), data.components, ~np.isnan(data.known_purity)
    profiles = parts.stack(data.host_B, m)
    theta, _, left = solve_composition(data.counts, profiles, step1.nu, even_theta(data), known, parts)
    return replace(
        step1, m=m, theta=off_the_edge(theta), theta_held=parts.held(data.known_purity), nats_left=left
    )


def off_the_edge(simplex: Floats) -> Floats:
    inside = np.maximum(simplex, EDGE)
    return shares(inside)


def even_theta(data: ModelData) -> Floats:
    """Half cancer, unless the purity is known, and an even share of the rest for each other part."""
    theta = np.ones((len(data.tumors), len(data.components)))
    return data.components.with_purity(
        theta, np.clip(np.nan_to_num(data.known_purity, nan=0.5), 1e-6, 1 - 1e-6)
    )


class _Step1Problem:
    def __init__(self, data: ModelData) -> None:
        self.data, self.counts = data, data.counts
        self.known = ~np.isnan(data.known_purity)
        self.held = data.components.held(data.known_purity)
        self.origins = data.origin_shares
        self.k_prime_bound = 1 / self.origins.min()
        self.k_prime_ceiling = _RUNAWAY_FACTOR * max(self.k_prime_bound, self.counts.sum())
        self.reference_step = ReferenceStep(self.counts, self.held, data.components)

    def constant(self) -> float:
        """What the objective leaves out: ω's flat density and, for precision, a perfect fit's likelihood."""
        perfect = (gammaln(x.sum() + 1) + np.sum(xlogy(x, x / x.sum()) - gammaln(x + 1)) for x in self.counts)
        return float(sum(perfect) + gammaln(len(self.origins)))

    def start(self, rng: np.random.Generator | None) -> _State:
        """m starts as the mean tumour or, for a restart, as a random blend of tumours with noise."""
        tumors, genes = self.counts.shape
        origins = len(self.origins)
        if rng is None:
            m, omega = self.counts.mean(axis=0) + 1, np.full(origins, 1 / origins)
        else:
            m = (rng.dirichlet(np.full(tumors, 0.2)) @ self.counts + 1) * rng.lognormal(0, 0.2, genes)
            omega = rng.dirichlet(np.ones(origins))
        theta = even_theta(self.data)
        return _State(m / m.sum(), theta, np.ones(theta.shape[1]), omega, self.k_prime_bound)

    def climb(self, state: _State, stage: str, progress: Progress) -> _State:
        state, settled = self.with_best_theta(state), False
        for done in range(_MAX_ROUNDS):
            progress(stage, done, None)
            before = state
            state = self.with_better_m(self.with_best_theta(self.with_best_hyper(state, settled)))
            gain = abs(state.objective - before.objective)
            logger.debug("round %d: objective %.4f, gain %.3g", done, state.objective, gain)
            if settled and gain < _NATS_TOLERANCE + 1e-13 * abs(state.objective):
                break
            settled |= gain < _SETTLED_NATS_PER_TUMOR * len(self.counts)
        return state

    def profiles(self, state: _State) -> Floats:
        return self.data.components.stack(self.data.host_B, state.m)

    def with_best_theta(self, state: _State) -> _State:
        theta, fit, _ = solve_composition(
            self.counts, self.profiles(state), state.nu, state.theta, self.known, self.data.components
        )
        fit += hyper.dirichlet_logp(hyper.log_theta(theta), state.nu)
        fit += hyper.dirichlet_logp(np.log(state.m), state.k_prime * state.omega @ self.origins)
        return replace(state, theta=theta, objective=fit)

    def with_better_m(self, state: _State) -> _State:
        excess = np.maximum(state.k_prime * state.omega @ self.origins - 1, _BARRIER)
        step, promised = self.reference_step(self.profiles(state), state.theta, state.nu, excess)
        for halvings in range(_MAX_HALVINGS):
            trial = self.with_best_theta(replace(state, m=advance(state.m, step / 2**halvings)))
            if trial.objective > state.objective or promised < _NATS_TOLERANCE:
                return trial
        return state

    def with_best_hyper(self, state: _State, settled: bool) -> _State:
        """A strength that runs away has no maximum to find: it goes back to its bound and stays there."""
        log_m = np.log(state.m)
        state = replace(state, omega=hyper.best_omega(log_m, self.origins, state.k_prime, state.omega))
        if settled and not state.nu_held:
            nu = hyper.best_nu(state.theta)
            state = replace(state, nu=np.ones_like(state.nu) if nu is None else nu, nu_held=nu is None)
        if settled and not state.k_prime_held:
            # At most doubling in a round keeps it from leaping over the first maximum.
            mean = state.omega @ self.origins
            k_prime = hyper.best_strength(log_m, mean, self.k_prime_bound, 2 * state.k_prime)
            ran_away = k_prime > self.k_prime_ceiling
            state = replace(state, k_prime=self.k_prime_bound if ran_away else k_prime, k_prime_held=ran_away)
        return state
