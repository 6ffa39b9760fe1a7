"""Both steps for new tumours, with everything that a cohort shares taken from a saved fit."""

from dataclasses import replace

import numpy as np

from isopure_pm.arrays import shares
from isopure_pm.inference.published.composition import solve_composition
from isopure_pm.inference.published.solution import PublishedStep1, PublishedStep2
from isopure_pm.inference.published.step1 import even_theta, off_the_edge
from isopure_pm.inference.published.step2 import CancerProfiles
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent


def apply(
    data: ModelData, step1: PublishedStep1, step2: PublishedStep2, *, progress: Progress = silent
) -> tuple[PublishedStep1, PublishedStep2]:
    """Purify `data`'s tumours, each by itself, on those of the reference's genes that it has."""
    progress("Purifying", 0, 2)
    first = apply_step1(data, step1)
    progress("Purifying", 1, 2)
    # Dropping genes from a Dirichlet leaves the concentration k·m_g of the others as it was.
    present = float(step2.prior_mean.sum())
    prior_mean = step2.prior_mean / present
    second = CancerProfiles(data, first.theta, prior_mean, step2.k_bound * present)
    second.solve(step2.nu)
    return first, second.solution(step2.nu, nu_held=True)


def apply_step1(data: ModelData, step1: PublishedStep1) -> PublishedStep1:
    """Purity and composition alone."""
    m, parts, known = shares(step1.m), data.components, ~np.isnan(data.known_purity)
    profiles = parts.stack(data.host_B, m)
    theta, _, left = solve_composition(data.counts, profiles, step1.nu, even_theta(data), known, parts)
    return replace(
        step1, m=m, theta=off_the_edge(theta), theta_held=parts.held(data.known_purity), nats_left=left
    )
