"""Each tumour's composition from its landmark genes, by damped Newton steps on many tumours at once.

The loss is the negative log density of `isopure_pm.model.tissue.step1`, constants aside. A tumour's
coordinates are the logits of its `parts`, the logits of its `mixture`, and its `activity`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit, log_softmax

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.model.landmarks import Landmarks
from isopure_pm.progress import Progress, silent

_MAX_STEPS = 300
_NATS = 1e-9
_LONGEST_STEP = 1.5
_FIRST_DAMPING, _MOST_DAMPING = 1.0, 1e9
_BLOCK_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Composition:
    parts: Floats
    """sample × kind."""
    mixture: Floats
    """sample × normal."""
    activity: Floats
    """sample × kind."""
    covariance: Floats
    """sample × kind × kind: of the parts, by Laplace's method."""


def solve_compositions(landmarks: Landmarks, progress: Progress = silent) -> Composition:
    """A tumour's answer does not depend on which others are solved with it."""
    tumors, genes = landmarks.logged.shape
    size = max(_BLOCK_NUMBERS // (landmarks.kind_of.size * (genes + 3 * landmarks.kind_of.size)), 1)
    blocks = []
    for start in range(0, tumors, size):
        blocks.append(_Block(landmarks, slice(start, start + size)).solve())
        progress("Step 1", min(start + size, tumors), tumors)
    return Composition(*map(np.concatenate, zip(*blocks, strict=True)))


def _damped_step(hessian: Floats, gradient: Floats, damping: Floats) -> Floats:
    """Raises `damping`, in place, until the damped loss is convex."""
    identity = np.eye(gradient.size)
    while damping[0] < _MOST_DAMPING:
        _, step, failed = dposv(hessian + damping * identity, -gradient)
        if not failed:
            return step
        damping[0] = max(4 * damping[0], 1e-3)
    return np.zeros(gradient.size)


class _Block:
    def __init__(self, landmarks: Landmarks, rows: slice) -> None:
        self.prior, self.kinds = landmarks, landmarks.kinds
        self.logged, self.floor = landmarks.logged[rows], landmarks.floor[rows]
        self.profiles = landmarks.profiles(rows)
        self.known = landmarks.known_purity[rows]
        self.free: Bools = ~self.kinds.held(self.known)
        count, normals = len(self.kinds), len(landmarks.panel)
        self.of_parts, self.of_mixture = slice(count), slice(count, count + normals)
        self.of_activity = slice(count + normals, 2 * count + normals)
        self.is_kind = np.eye(count)[landmarks.kind_of]
        self.is_normal = np.eye(len(self.is_kind), normals)

    def solve(self) -> tuple[Floats, ...]:
        everyone = rows = np.arange(len(self.logged))
        point = np.zeros((rows.size, self.of_activity.stop))
        point[:, self.of_parts] = np.log(self.kinds.join(np.full(self.kinds.cancer, 0.1), np.array(1.0)))
        damping = np.full(rows.size, _FIRST_DAMPING)
        loss, gradient, hessian = self.expand(point, rows)
        for _ in range(_MAX_STEPS):
            step = np.array([_damped_step(hessian[n], gradient[n], damping[n : n + 1]) for n in rows])
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
            promised = -np.sum(step * gradient[rows], axis=1)
            trial = self.expand(point[rows] + step, rows)
            better = (trial[0] <= loss[rows]) & (promised >= 0)
            point[rows[better]] += step[better]
            for kept, tried in zip((loss, gradient, hessian), trial, strict=True):
                kept[rows[better]] = tried[better]
            done = (np.abs(promised) < _NATS) & (damping[rows] < 1e-2) | (damping[rows] > _MOST_DAMPING)
            done |= np.abs(promised) < _NATS / 1000
            damping[rows] = np.where(better, damping[rows] / 5, np.maximum(8 * damping[rows], 1e-3))
            if not (rows := rows[~done]).size:
                break
        log_parts, log_mixture, softmax = self.logs(point, everyone)
        parts = np.exp(log_parts)
        spread = parts[:, :, None] * (np.eye(parts.shape[1]) - softmax[:, None]) * self.free[:, :, None]
        inverse = np.linalg.inv(hessian + 1e-9 * np.eye(point.shape[1]))[:, self.of_parts, self.of_parts]
        covariance = spread @ inverse @ spread.transpose(0, 2, 1)
        return parts, np.exp(log_mixture), point[:, self.of_activity], covariance

    def logs(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """log parts, log mixture, and the free parts' shares of what a known purity leaves."""
        free, known = self.free[rows], self.known[rows, None]
        among_free = log_softmax(np.where(free, point[:, self.of_parts], -np.inf), axis=1)
        log_parts = np.where(free, among_free + np.log1p(-np.nan_to_num(known)), np.log(known))
        mixture = point[:, self.of_mixture]
        return log_parts, log_softmax(mixture, axis=1) if mixture.size else mixture, np.exp(among_free)

    def expand(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """The loss of these tumours, with its gradient and Hessian."""
        prior, free, activity = self.prior, self.free[rows], point[:, self.of_activity]
        log_parts, log_mixture, softmax = self.logs(point, rows)
        amounts = np.exp((log_parts + activity) @ self.is_kind.T + log_mixture @ self.is_normal.T)
        loss, slope, bend = self.likelihood(amounts, rows)

        # The chain rule, from the logs of the components' amounts to the coordinates.
        mixture, by_kind = np.exp(log_mixture), slope @ self.is_kind
        of_parts = (np.eye(free.shape[1]) - softmax[:, None]) * free[:, :, None]
        of_mixture = self.is_normal - self.is_normal.sum(axis=1)[:, None] * mixture[:, None]
        of_activity = np.broadcast_to(self.is_kind, (len(point), *self.is_kind.shape))
        jacobian = np.concatenate([self.is_kind @ of_parts, of_mixture, of_activity], axis=2)
        hessian = jacobian.transpose(0, 2, 1) @ bend @ jacobian
        gradient = np.zeros(point.shape)

        part_counts, mixture_count = prior.concentration - 1, prior.mixture_concentration - 1
        loss -= log_parts @ part_counts + mixture_count * log_mixture.sum(axis=1)
        for place, pull, share in (
            (self.of_parts, (by_kind - part_counts) * free, softmax),
            (self.of_mixture, slope @ self.is_normal - mixture_count, mixture),
        ):
            total = pull.sum(axis=1, keepdims=True)
            gradient[:, place] = pull - total * share
            curvature = share[:, :, None] * (np.eye(share.shape[1]) - share[:, None])
            # Logits may all shift together. Giving that direction curvature keeps steps out of it.
            hessian[:, place, place] += 1 - total[:, :, None] * curvature

        freedom = prior.activity_freedom
        width = freedom * prior.activity_sd**2 + activity**2
        loss += np.log(width) @ (freedom + 1) / 2
        gradient[:, self.of_activity] = by_kind + (freedom + 1) * activity / width
        own = (freedom + 1) * (width - 2 * activity**2) / width**2
        hessian[:, self.of_activity, self.of_activity] += own[:, :, None] * np.eye(own.shape[1])
        hessian[:, self.of_parts, self.of_parts] += ~free[:, :, None] * np.eye(free.shape[1])
        return loss, gradient, hessian

    def likelihood(self, amounts: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """The data's part of the loss, with its derivatives in the logs of the components' amounts."""
        prior = self.prior
        sources = self.profiles[rows] * amounts[:, :, None]
        expected = sources.sum(axis=1) + self.floor[rows]
        sources /= expected[:, None]
        t = (self.logged[rows] - np.log(expected) - prior.location) / prior.scale
        loss = np.sum(np.logaddexp(0, t) - (1 - prior.quantile) * t, axis=1)
        above = expit(t)
        by_level = (1 - prior.quantile - above) / prior.scale
        level_bend = above * (1 - above) / prior.scale**2
        slope = (sources @ by_level[:, :, None])[..., 0]
        bend = (sources * (level_bend - by_level)[:, None]) @ sources.transpose(0, 2, 1)
        return loss, slope, bend + slope[:, :, None] * np.eye(slope.shape[1])
