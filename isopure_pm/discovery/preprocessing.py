"""The discovery set's matrices, and how a training split filters and normalises them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.discovery.analyses import Outcome
from isopure_pm.discovery.interface import Predictor, Ranking, Selector, State, Training, Unsupported
from isopure_pm.discovery.measurements import Measurements
from isopure_pm.discovery.selectors import rank_genes
from isopure_pm.stats.limma import voom_log_cpm
from isopure_pm.stats.mixture import expressed
from isopure_pm.stats.splits import stream
from isopure_pm.stats.tmm import Tmm, learn_tmm

PRIOR_COUNT = 2
# Values that are not counts have no natural unit, so they get the prior of a library of this size.
NOMINAL_LIBRARY = 1e7
# In a whole table of reads, the genes that are called off usually have under 1 CPM in tumours.
_SILENT_CPM = 5.0


@dataclass(frozen=True)
class Normaliser:
    """Turns the filtered genes of any sample into log expression, as learnt on a training split."""

    input: str
    tmm: Tmm | None = None
    prior_share: float = 0.0

    def log_expression(self, values: Floats, sizes: Floats | None = None) -> Floats:
        if self.tmm is None:
            return np.log2(values + 1)
        sizes = self.tmm.library_sizes(values) if sizes is None else sizes
        if self.input == "counts":
            return voom_log_cpm(values, sizes)
        return np.log2((values / sizes + self.prior_share) / (1 + 2 * self.prior_share) * 1e6)


@dataclass(frozen=True)
class Matrices:
    """By input, genes × discovery samples. Splits share the "on" calls: each sample makes its own."""

    values: dict[str, Floats]
    on: dict[str, Bools]
    is_counts: bool

    @classmethod
    def of(cls, measurements: Measurements, inputs: set[str]) -> "Matrices":
        values, on = {}, {}
        if inputs - {"rpkm"}:
            matrix = np.ascontiguousarray(measurements.values, dtype=float)
            calls = _on_calls(matrix, measurements.values.index)
            for name in sorted(inputs - {"rpkm"}):
                values[name], on[name] = matrix, calls
        if "rpkm" in inputs:
            values["rpkm"] = np.nan_to_num(np.ascontiguousarray(measurements.rpkm, dtype=float))
            on["rpkm"] = _on_calls(values["rpkm"], measurements.values.index)
        return cls(values, on, measurements.is_counts and not measurements.purified)


def _on_calls(values: Floats, genes: pd.Index) -> Bools:
    """The mixture's calls; or every detected value, if the genes that it calls off are not silent ones.

    It always finds a lower part, which in a filtered table or on an array can be four fifths of the genes.
    """
    calls, detected = expressed(values), values > 0
    usual = shipped_atlas().on_genes(genes, values.sum(axis=1))["typical"]
    off = usual[2 * calls.sum(axis=1) < detected.sum(axis=1)].dropna()
    are_silent = off.median() < np.log(_SILENT_CPM) if len(off) else 3 * calls.sum() > detected.sum()
    return calls if are_silent else detected


@dataclass(frozen=True)
class Preprocessed:
    genes: Ints
    """The matrices' rows that passed the filter."""
    normaliser: Normaliser
    training: Training
    quality: Floats | None
    test_expression: Floats

    def rank(self, selector: Selector, balances: Sequence[str], seed: Sequence[int]) -> dict[str, Ranking]:
        training = self.training
        if selector.needs_quality and self.quality is not None:
            training = training.with_covariates(self.quality)
        return rank_genes(training, selector, balances, seed)

    def fit(self, predictor: Predictor, rows: Ints, seed: Sequence[int]) -> State:
        training, rng = self.training, stream(*seed, "predictor", predictor.name)
        return predictor.fit(training.expression[rows].T, training.labels, training.patients, rng)


def preprocess(
    matrices: Matrices, outcome: Outcome, train: Bools, input_name: str, percentage: float
) -> Preprocessed:
    """Filter and normalise by the samples marked in `train`, and apply the result to the others."""
    matrix, columns = matrices.values[input_name], outcome.columns[train]
    often_on = 100 * matrices.on[input_name][:, columns].sum(axis=1) >= percentage * len(columns)
    genes = np.flatnonzero(often_on & (np.ptp(matrix[:, columns], axis=1) > 0))
    if len(genes) < 2:
        raise Unsupported("too few genes pass the filter")
    values, test_values = (matrix[np.ix_(genes, outcome.columns[side])] for side in (train, ~train))
    if not (values.any(axis=0).all() and test_values.any(axis=0).all()):
        raise ValueError("a sample has no signal in the genes that pass the filter")
    normaliser, sizes = Normaliser(input_name), None
    if input_name != "rpkm":
        tmm, sizes = learn_tmm(values)
        typical = float(sizes.mean()) if matrices.is_counts else NOMINAL_LIBRARY
        normaliser = Normaliser(input_name, tmm, PRIOR_COUNT / typical)
    training = Training(
        normaliser.log_expression(values, sizes),
        outcome.labels[train],
        outcome.covariates[train],
        outcome.patients[train],
        *((values, sizes) if input_name == "counts" else ()),
    )
    # Selectors share these, so one that wrote to them would change the others' results.
    for array in vars(training).values():
        if array is not None:
            array.flags.writeable = False
    quality = None if outcome.quality is None else outcome.quality[train]
    test_expression = normaliser.log_expression(test_values) if test_values.size else test_values
    return Preprocessed(genes, normaliser, training, quality, test_expression)
