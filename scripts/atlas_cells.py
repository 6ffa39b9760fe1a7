"""Fit the calibration of `cell_purity` to purity from DNA."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from training_data import TrainingCohort

from isopure_pm.data.atlas import Atlas
from isopure_pm.inference.tissue import solve_step1
from isopure_pm.inference.tissue.cell_purity import (
    LARGEST_Z,
    NORMAL_CELLS,
    Signs,
    combine,
    from_compartments,
    log_levels,
)
from isopure_pm.model.data import ModelData
from isopure_pm.purify.tissue.compartments import with_atlas

PENALTY = 0.0015
"""As a part of the features' total variance."""
SIZE_POWER = 0.75
"""A cohort's weight grows as this power of its size, or the two lung cohorts would decide."""
MOST_NORMALS = 10
LEVEL = 0.9


@dataclass(frozen=True)
class Examples:
    """One cancer type's tumours that have a purity from DNA."""

    from_dna: np.ndarray
    levels: np.ndarray
    signs: Signs
    unseen: Signs
    """As they would be with no normals."""

    @property
    def target(self) -> np.ndarray:
        return np.minimum(self.from_dna / (1 - NORMAL_CELLS * self.signs.normal), 1.05)


@dataclass(frozen=True)
class Regression:
    weights: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    constants: dict[str, float]

    def z(self, examples: Examples) -> np.ndarray:
        return (examples.levels - self.centre) / self.scale

    def errors(self, examples: Examples, signs: Signs, kept: np.ndarray | float = 1.0) -> np.ndarray:
        weights = self.weights * kept
        covered = np.abs(weights).sum() / np.abs(self.weights).sum()
        from_genes = (
            self.constants["intercept"] + self.z(examples).clip(-LARGEST_Z, LARGEST_Z) @ weights / covered
        )
        return combine(signs, from_genes, covered, self.constants) - examples.from_dna


def calibrate(genes: pd.DataFrame, cohorts: dict[str, TrainingCohort]) -> Atlas:
    """On the genes that every cohort has."""
    shared = genes.index
    for cohort in cohorts.values():
        shared = shared.intersection(cohort.tumors.index)
    types = [examples_of(cohort, Atlas(genes, {}), shared) for cohort in cohorts.values()]
    usual = float(np.mean([each.signs.normal.mean() for each in types]))
    types = [replace(each, unseen=replace(each.unseen, normal=each.unseen.normal + usual)) for each in types]
    found = regress(types)
    columns = {"cell_weight": found.weights, "cell_centre": found.centre, "cell_scale": found.scale}
    constants = {"usual_normal": usual, "total_weight": float(np.abs(found.weights).sum())}
    return Atlas(
        genes.join(pd.DataFrame(columns, shared)), found.constants | constants | left_out_errors(types)
    )


def examples_of(cohort: TrainingCohort, atlas: Atlas, shared: pd.Index) -> Examples:
    from_dna = cohort.from_dna.dropna()
    signs = []
    for normals in (MOST_NORMALS, 0):
        data = ModelData.from_frames(cohort.tumors[from_dna.index], cohort.normals.iloc[:, :normals])
        data = with_atlas(data, atlas, print)
        step1 = solve_step1(data)
        signs.append(Signs.of(data, step1.parts, 0))
    levels = log_levels(data, slice(None), data.genes.get_indexer(shared), step1.platform)
    return Examples(from_dna.to_numpy(), levels.astype(np.float32), *signs)


def regress(types: list[Examples]) -> Regression:
    """Differences within a cancer type, and those between types' means, each with half of the weight."""
    means = np.array([each.levels.mean(axis=0) for each in types])
    centre = means.mean(axis=0)
    scale = np.sqrt(np.mean([each.levels.var(axis=0) for each in types], axis=0) + means.var(axis=0) + 0.01)
    sizes = np.array([each.from_dna.size for each in types])
    row_weights = np.sqrt(sizes**SIZE_POWER / np.sum(sizes**SIZE_POWER) / sizes)
    tables = [
        np.column_stack([((each.levels - centre) / scale).clip(-LARGEST_Z, LARGEST_Z), np.sqrt(each.target)])
        for each in types
    ]
    type_means = np.array([table.mean(axis=0) for table in tables])
    overall = type_means.mean(axis=0)
    within = [
        (table - mean) * weight for table, mean, weight in zip(tables, type_means, row_weights, strict=True)
    ]
    rows = np.vstack([*within, (type_means - overall) / np.sqrt(len(types))]).astype(np.float32)
    features, targets = rows[:, :-1], rows[:, -1]
    gram = features @ features.T
    weights = features.T @ np.linalg.solve(gram + PENALTY * np.trace(gram) * np.eye(len(gram)), targets)

    def residuals(curve: np.ndarray) -> np.ndarray:
        errors = [from_compartments(each.signs.infiltrate, *curve) - each.target for each in types]
        return np.concatenate([error * weight for error, weight in zip(errors, row_weights, strict=True)])

    factor, power = least_squares(residuals, [2, 1]).x
    constants = {"intercept": overall[-1] - overall[:-1] @ weights, "factor": factor, "power": power}
    return Regression(weights, centre, scale, {name: float(value) for name, value in constants.items()})


def left_out_errors(types: list[Examples]) -> dict[str, float]:
    """The intervals' constants, from regressions that each lack one cancer type. Types count alike."""
    rng, rows = np.random.default_rng(0), []
    for each in types:
        found = regress([other for other in types if other is not each])
        error = found.errors(each, each.signs)
        halves = [found.errors(each, each.signs, rng.random(found.weights.size) < 0.5) for _ in range(10)]
        table = {
            "reach": np.abs(error),
            "reach_unseen": np.abs(found.errors(each, each.unseen)),
            "usual_distance": np.mean(found.z(each) ** 2, axis=1),
            "reach_missing": np.sqrt(2 * np.mean((np.array(halves) - error) ** 2, axis=0)) * 1.645,
        }
        rows.append(pd.DataFrame(table).assign(weight=1 / error.size))
    table = pd.concat(rows)
    weights = table.pop("weight")
    return {
        name: float(np.quantile(table[name], LEVEL, weights=weights, method="inverted_cdf")) for name in table
    }
