"""Fit the regression behind the score, and the `Priors` that tie RNA to cells, to purity from DNA."""

from dataclasses import MISSING, dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.special import logit, ndtri
from training_data import References, TrainingCohort

from isopure_pm.data.atlas import Atlas
from isopure_pm.inference.tissue import solve_step1
from isopure_pm.inference.tissue.compartments import with_atlas
from isopure_pm.inference.tissue.readings import LARGEST_Z, centred, log_levels
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import kinds_of
from isopure_pm.model.tissue.priors import Priors

PENALTY = 0.0005
"""As a part of the features' total variance."""
RELEVANCE_POWER, LEAST_RELEVANCE = 0.7, 0.03
"""A gene that follows purity the same way in every cancer type is penalised less."""
OUTLYING = 0.08
"""Huber's limit: an error beyond it counts in proportion, and not as its square."""
BETWEEN_TYPES = 0.5
LEAST_PURITY, ASCAT_WEIGHT = 0.2, 0.4
SIZE_POWER = 0.75
"""A cohort's weight grows as this power of its size, or the largest would decide."""
MOST_NORMALS = 10
LEVEL = 0.9
# Without a score, the fitted constants play no part in the shares of RNA.
UNFITTED = Priors(**{each.name: 1.0 for each in fields(Priors) if each.default is MISSING})


@dataclass(frozen=True)
class Examples:
    """One cancer type's tumours that have a purity from DNA."""

    from_dna: np.ndarray
    agreed: np.ndarray
    """Moved toward a second method's purity, where there is one, to average out their errors."""
    levels: np.ndarray
    purity: np.ndarray
    """The share of RNA, without the score."""
    from_host: np.ndarray
    """What the model expects the host to add to the score."""


@dataclass(frozen=True)
class Regression:
    weights: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    intercept: float

    def z(self, examples: Examples) -> np.ndarray:
        return centred(examples.levels, self.centre) / self.scale

    def cells(self, examples: Examples, kept: np.ndarray | float = 1.0) -> np.ndarray:
        weights = self.weights * kept
        covered = np.abs(weights).sum() / np.abs(self.weights).sum()
        score = self.intercept + self.z(examples).clip(-LARGEST_Z, LARGEST_Z) @ weights / covered
        return score - examples.from_host

    def stretched(self, factor: float) -> "Regression":
        return replace(self, weights=factor * self.weights)


def calibrate(genes: pd.DataFrame, cohorts: dict[str, TrainingCohort], references: References) -> Atlas:
    """On the genes that every cohort has."""
    shared = genes.index
    for cohort in cohorts.values():
        shared = shared.intersection(cohort.tumors.index)
    types = [examples_of(cohort, Atlas(genes, {}), shared, references) for cohort in cohorts.values()]
    left_out = [regress([other for other in types if other is not each]) for each in types]
    stretch = stretch_of(types, left_out)
    found, left_out = regress(types).stretched(stretch), [each.stretched(stretch) for each in left_out]
    columns = {"cell_weight": found.weights, "cell_centre": found.centre, "cell_scale": found.scale}
    constants = {"score_intercept": found.intercept, "score_weight": float(np.abs(found.weights).sum())}
    return Atlas(genes.join(pd.DataFrame(columns, shared)), constants | left_out_constants(types, left_out))


def examples_of(cohort: TrainingCohort, atlas: Atlas, shared: pd.Index, references: References) -> Examples:
    from_dna = cohort.from_dna.dropna()
    data = ModelData.from_frames(cohort.tumors[from_dna.index], cohort.normals.iloc[:, :MOST_NORMALS])
    data = with_atlas(data, atlas, print)
    step1, kinds = solve_step1(data, priors=UNFITTED), kinds_of(data)
    purity = kinds.purity(step1.parts)
    normal, other = (step1.parts[:, each].sum(axis=1) for each in (kinds.normals, kinds.other))
    from_host = UNFITTED.host_score_mean * UNFITTED.host_weight(normal, other, 1 - purity)
    levels = log_levels(data, slice(None), data.genes.get_indexer(shared), step1.platform).astype(np.float32)
    # With too little cancer to show a change of copy number, ABSOLUTE calls a sample pure.
    sound = (from_dna.to_numpy() < 1) & (purity > LEAST_PURITY)
    gap = (
        references.copy_number["purity_ascat"].reindex(from_dna.index.str[:15]).set_axis(from_dna.index)
        - from_dna
    )
    agreed = from_dna + ASCAT_WEIGHT * (gap - gap.mean()).fillna(0)
    return Examples(
        *(each[sound] for each in (from_dna.to_numpy(), agreed.to_numpy(), levels, purity, from_host))
    )


def regress(types: list[Examples]) -> Regression:
    """On the differences within each cancer type, and on those between the types' means."""
    centre = np.mean([each.levels.mean(axis=0) for each in types], axis=0)
    levels = [centred(each.levels, centre) for each in types]
    between = np.var([each.mean(axis=0) for each in levels], axis=0)
    scale = np.sqrt(np.mean([each.var(axis=0) for each in levels], axis=0) + between + 0.01)
    sizes = np.array([each.from_dna.size for each in types])
    row_weights = np.sqrt(sizes**SIZE_POWER / np.sum(sizes**SIZE_POWER) / sizes)
    tables = [
        np.column_stack([(own / scale).clip(-LARGEST_Z, LARGEST_Z), each.agreed + each.from_host])
        for own, each in zip(levels, types, strict=True)
    ]
    type_means = np.array([table.mean(axis=0) for table in tables])
    overall = type_means.mean(axis=0)
    within = [
        (table - mean) * weight for table, mean, weight in zip(tables, type_means, row_weights, strict=True)
    ]
    rows = np.vstack([*within, BETWEEN_TYPES * (type_means - overall) / np.sqrt(len(types))]).astype(
        np.float32
    )
    follows = [
        table.T @ table[:, -1] / (table.std(axis=0) + 0.05 * weight)
        for table, weight in zip(within, row_weights, strict=True)
    ]
    correlation = np.average([each[:-1] / each[-1] for each in follows], axis=0, weights=sizes**0.5)
    relevance = (np.abs(correlation) + LEAST_RELEVANCE).astype(np.float32) ** RELEVANCE_POWER
    features, targets = rows[:, :-1] * relevance, rows[:, -1]
    gram = features @ features.T
    penalties = np.full(len(gram), PENALTY * np.trace(gram))
    errors = (penalties * solve(gram + np.diag(penalties), targets, assume_a="pos"))[: sizes.sum()]
    penalties[: sizes.sum()] *= np.maximum(np.abs(errors / np.repeat(row_weights, sizes)) / OUTLYING, 1)
    weights = relevance * (features.T @ solve(gram + np.diag(penalties), targets, assume_a="pos"))
    return Regression(weights, centre, scale, float(overall[-1] - overall[:-1] @ weights))


def stretch_of(types: list[Examples], left_out: list[Regression]) -> float:
    """A new cancer type's scores lie too close together, by this factor in the median type."""
    pairs = zip(types, left_out, strict=True)
    return float(np.median([np.polyfit(found.cells(each), each.from_dna, 1)[0] for each, found in pairs]))


def left_out_constants(types: list[Examples], left_out: list[Regression]) -> dict[str, float]:
    """From regressions that each lack one cancer type. Types count alike."""
    rows = []
    for each, found in zip(types, left_out, strict=True):
        cells = found.cells(each)
        # Genes are filtered by their level or their variance, which costs more than a random half does.
        filters = (found.centre, -found.centre, found.scale, -found.scale)
        halves = [found.cells(each, values > np.median(values)) for values in filters]
        shown, true, rna = (logit(share.clip(0.05, 0.95)) for share in (cells, each.from_dna, each.purity))
        table = {
            "log_rna": rna - shown,
            "error": np.abs(shown - true),
            "distance": np.mean(found.z(each) ** 2, axis=1),
            "missing": np.mean((np.array(halves) - cells) ** 2, axis=0),
        }
        rows.append(pd.DataFrame(table).assign(weight=1 / cells.size))
    table = pd.concat(rows)

    def mean(values: pd.Series) -> float:
        return float(np.average(values, weights=table["weight"]))

    def most(values: pd.Series) -> float:
        return float(np.quantile(values, LEVEL, weights=table["weight"], method="inverted_cdf"))

    # The score's own errors account for this much, as a logit near a half.
    of_score = 4 * np.hypot(UNFITTED.score_sd, UNFITTED.score_bias_sd)
    return {
        "log_rna_mean": mean(table["log_rna"]),
        "log_rna_sd": mean((table["log_rna"] - mean(table["log_rna"])) ** 2) ** 0.5,
        "hidden_rna_sd": float(np.sqrt((most(table["error"]) / ndtri((1 + LEVEL) / 2)) ** 2 - of_score**2)),
        "score_distance": most(table["distance"]),
        "score_missing_sd": mean(table["missing"]) ** 0.5,
    }
