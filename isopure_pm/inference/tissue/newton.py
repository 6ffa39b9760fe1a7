"""Each tumour's mode and the curvature there, by damped Newton steps on many tumours at once."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit, log_expit

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.tissue.intervals import SHARED_ERRORS, with_intervals
from isopure_pm.inference.tissue.loss import SCALARS, Loss
from isopure_pm.model.tissue.markers import MarkerGenes
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import map_tumors

_MAX_STEPS = 300
_NATS, _OTHER_MODE_NATS = 1e-9, 1e-4
_LONGEST_STEP = 1.5
_FIRST_DAMPING, _MOST_DAMPING = 1.0, 1e9
_BLOCK_NUMBERS, _BLOCKS_PER_REPORT = 1_000_000, 32


class Minima(NamedTuple):
    """A row for each tumour."""

    point: Floats
    loss: Floats
    hessian: Floats
    nats_left: Floats
    """What a full Newton step would still gain."""


def solve_compositions(markers: MarkerGenes, progress: Progress = silent) -> dict[str, Any]:
    """The fields of `TissueStep1` that are solved for. A tumour's do not depend on the others."""
    tumors, genes = markers.logged.shape
    size = max(_BLOCK_NUMBERS // (markers.kind_of.size * (genes + 3 * markers.kind_of.size)), 1)
    starts, seeds = range(0, tumors, size), np.asarray(markers.given["restart_seeds"])
    blocks: list[dict[str, Floats]] = [{} for _ in starts]

    def solve(first: int, some: slice) -> None:
        for place in range(first + some.start, first + some.stop):
            loss = Loss(markers, slice(starts[place], starts[place] + size))
            blocks[place] = _variables(loss, *_best_mode(loss, seeds))

    for first in range(0, len(starts), _BLOCKS_PER_REPORT):
        map_tumors(partial(solve, first), len(starts[first : first + _BLOCKS_PER_REPORT]))
        progress("Step 1", min((first + _BLOCKS_PER_REPORT) * size, tumors), tumors)
    return with_intervals({name: np.concatenate([each[name] for each in blocks]) for name in blocks[0]})


def _best_mode(loss: Loss, seeds: Ints) -> Minima:
    """The best of the priors' centres, of a second start for diluted tumours, and of a draw for each seed."""
    everyone = np.arange(len(loss.logged))
    found = descend(loss, loss.start(), everyone)

    def try_from(rows: Ints, start: Floats, margin: float = 0) -> None:
        other = descend(loss, start, rows)
        better = other.loss < found.loss[rows] - margin
        for kept, tried in zip(found, other, strict=True):
            kept[rows[better]] = tried[better]

    # Where the cancer's own genes say far less than the first mode, another may hold unknown tissue.
    if (diluted := loss.diluted(found.point))[0].size:
        try_from(*diluted)
    for seed in seeds:
        # All tumours share the draw, so that none depends on the others.
        moved = loss.sd * np.random.default_rng(int(seed)).normal(size=loss.size)
        try_from(everyone, loss.start() + moved, _OTHER_MODE_NATS)
    return found


def descend(loss: Loss, point: Floats, tumors: Ints) -> Minima:
    rows, damping = np.arange(len(point)), np.full(len(point), _FIRST_DAMPING)
    level, gradient, hessian = loss(point, tumors)
    for _ in range(_MAX_STEPS):
        step = np.array([_damped_step(hessian[n], gradient[n], damping[n : n + 1]) for n in rows])
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        promised = -np.sum(step * gradient[rows], axis=1)
        trial = loss(point[rows] + step, tumors[rows])
        better = (trial[0] <= level[rows]) & (promised >= 0)
        point[rows[better]] += step[better]
        for kept, tried in zip((level, gradient, hessian), trial, strict=True):
            kept[rows[better]] = tried[better]
        done = (np.abs(promised) < _NATS) & (damping[rows] < 1e-2) | (damping[rows] > _MOST_DAMPING)
        done |= np.abs(promised) < _NATS / 1000
        damping[rows] = np.where(better, damping[rows] / 5, np.maximum(8 * damping[rows], 1e-3))
        if not (rows := rows[~done]).size:
            break
    step = np.array([_damped_step(*each, np.zeros(1)) for each in zip(hessian, gradient, strict=True)])
    return Minima(point, level, hessian, -np.sum(step * gradient, axis=1) / 2)


def _damped_step(hessian: Floats, gradient: Floats, damping: Floats) -> Floats:
    """Raises `damping`, in place, until the damped loss is convex."""
    identity = np.eye(gradient.size)
    while damping[0] < _MOST_DAMPING:
        _, step, failed = dposv(hessian + damping * identity, -gradient)
        if not failed:
            return step
        damping[0] = max(4 * damping[0], 1e-3)
    return np.zeros(gradient.size)


def _variables(
    loss: Loss, point: Floats, level: Floats, hessian: Floats, nats_left: Floats
) -> dict[str, Floats]:
    markers, places, kinds = loss.markers, loss.places, loss.markers.kinds
    found = {name: point[:, place] for name, place in places.items()}
    found |= {name: found[name][:, 0] for name in (*SCALARS, "marker_level")}
    purity_logit, log_members, log_mixture = loss.shares(point, np.arange(len(point)))
    members, of_kind = np.exp(log_members), markers.by_kind
    host, log_rna = members @ of_kind, found["log_rna"] + found["hidden_rna"]
    within_kind = members / host[:, markers.kind_of_member]

    # How the terms that `intervals` draws move with the point.
    unit = np.eye(loss.size)
    jacobian = np.zeros((len(point), kinds.cancer + 2 + len(SHARED_ERRORS), loss.size))
    jacobian[:, kinds.host, places["host_logit"]] = of_kind.T * within_kind[:, None] - members[:, None]
    jacobian[:, kinds.cancer, 0] = np.isnan(loss.known)
    jacobian[:, kinds.cancer + 1] = unit[places["log_rna"]] + unit[places["hidden_rna"]]
    jacobian[:, kinds.cancer + 2 :] = np.vstack([unit[places[name]] for name in SHARED_ERRORS])
    terms = np.column_stack([np.log(host), purity_logit, log_rna, *(found[name] for name in SHARED_ERRORS)])
    normals = len(markers.panel)
    return found | {
        "parts": kinds.join(expit(-purity_logit)[:, None] * host, expit(purity_logit)),
        "log_shown": found["activity"] + np.log(host) + log_expit(-purity_logit)[:, None],
        "mixture": np.exp(log_mixture) if normals > 1 else np.ones((len(point), normals)),
        "mixture_z": found["mixture_z"] if normals > 1 else np.zeros((len(point), normals)),
        "other_mixture": within_kind[:, markers.slots],
        "rna_per_cell": np.exp(log_rna),
        "cell_purity": expit(purity_logit - log_rna),
        "log_density": -level,
        "nats_left": nats_left,
        "term_mean": terms,
        "term_covariance": jacobian @ np.linalg.solve(hessian, jacobian.mT),
    }
