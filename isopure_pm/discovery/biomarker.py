"""A finished signature: its genes, its normalisation and its fitted predictor. It predicts new samples."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data import match_genes, read_expression
from isopure_pm.data.card import card
from isopure_pm.data.names import listing
from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.interface import Predictor, State, checked_scores
from isopure_pm.discovery.measurements import Purification, as_counts, name_of, purify_new, rows_for
from isopure_pm.discovery.preprocessing import Normaliser
from isopure_pm.discovery.settings import Values
from isopure_pm.errors import InputError
from isopure_pm.qc.profiles import TrainingRecord, same_kind, screen_cohort
from isopure_pm.qc.provenance import (
    carried_checks,
    read_profiles,
)
from isopure_pm.qc.verdicts import Screening

MIN_BACKGROUND = 0.5
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Biomarker:
    """A two-class signature: `Discovery.signature`, or what `load_signature` reads."""

    model: Model
    positive: str
    negative: str
    genes: list[str]
    """In the order that the predictor takes them."""
    background: pd.Series
    """The genes that set a sample's size, with their values in TMM's reference or, for RPKM, on average."""
    normaliser: Normaliser
    lengths: list[float] | None
    predictor: Predictor
    state: State
    from_counts: bool
    purified: bool
    trained_on: TrainingRecord | None = None
    """The kind of profile that it was given. A file of format version 1 has no such record."""
    purified_by: str | None = None
    """The model that then purified them."""

    @property
    def needs_rpkm_matrix(self) -> bool:
        return self.model.input == "rpkm" and self.lengths is None

    def predict(self, expression: Any, **options: Any) -> pd.DataFrame:
        """Classify new samples. No sample's score depends on the others.

        Args:
            expression: genes × samples of the kind that `discover` was given, under any kind of gene ID.
            **options: `rpkm`, `input_scale` and `values`, as in `discover`; the run's `purification`, if it
                had one; and `ignore_checks=True`, to score samples that failed a check too.

        Returns:
            A `score` and a `predicted` class for each sample. One that failed a check has a `reason` instead.
        """
        return self.screen_and_predict(expression, **options)[0]

    def screen_and_predict(
        self,
        expression: Any,
        *,
        rpkm: Any = None,
        purification: Purification | None = None,
        input_scale: str = "linear",
        values: Values = "auto",
        ignore_checks: bool = False,
    ) -> tuple[pd.DataFrame, Screening]:
        """`predict`'s table, and what the checks found."""
        if self.needs_rpkm_matrix and rpkm is None:
            raise InputError("This signature was learnt from an RPKM matrix. Give one with --rpkm.")
        name = name_of(expression, "The new matrix")
        matrix = read_profiles(expression, input_scale=input_scale, genes=self.genes)
        samples, screening = matrix.columns, self._screen(matrix, ignore_checks)
        screening.require_any(samples)
        if self.needs_rpkm_matrix:
            name, matrix = name_of(rpkm, "The RPKM matrix"), read_expression(rpkm, genes=self.genes)
            if not (unchecked := matrix.columns.difference(samples)).empty:
                raise InputError(
                    f"{name}: {listing(unchecked)} are not in the counts. Give both the same samples."
                )
            samples, screening = matrix.columns, screening.joined(screen_cohort(matrix))
        else:
            matrix, is_counts = as_counts(screening.passing(matrix), values)
            if self.from_counts and not is_counts:
                raise InputError(
                    f"{name}: the signature was learnt from counts, but these values are not whole numbers. "
                    "Give counts, or pass --values counts if they are estimated counts."
                )
        if self.purified:
            if purification is None:
                raise InputError("This signature was learnt from purified profiles. Pass its purification.")
            # Purification would fill in a gene that was never measured.
            self._require_genes(matrix, name)
            matrix = purify_new(purification, matrix, ignore_checks)
            screening = screening.joined(carried_checks(matrix))
            if self.purified_by is not None:
                screening = screening.joined(same_kind(self.purified_by, matrix, ignore=ignore_checks))
        screening.require_any(samples)
        screening.warn()
        predictions = self.classify(screening.passing(matrix), name).reindex(samples.rename("sample"))
        return screening.annotate(predictions), screening

    def _screen(self, matrix: pd.DataFrame, ignore: bool) -> Screening:
        if self.trained_on is None:
            return carried_checks(matrix, ignore=ignore)
        qc_reference, screening = self.trained_on.qc_reference, self.trained_on.admit(matrix, ignore=ignore)
        positions = match_genes(qc_reference.typical.index, matrix.index)
        shared = matrix.iloc[positions[positions >= 0]].set_axis(qc_reference.typical.index[positions >= 0])
        return screening.with_failed(qc_reference.reasons(shared))

    def _repr_html_(self) -> str:
        task = (
            f"{self.positive} against {self.negative}, by {self.model.predictor} on {len(self.genes)} genes."
        )
        return card("Biomarker", task, listing(self.genes, 10))

    def classify(self, matrix: pd.DataFrame, name: str = "The matrix") -> pd.DataFrame:
        """`predict` for a checked matrix that is already of the kind that the signature learnt from."""
        self._require_genes(matrix, name)
        background = rows_for(matrix, self.background.index)
        measured = background.iloc[:, 0].notna()
        if measured.mean() < MIN_BACKGROUND:
            raise InputError(
                f"{name}: has only {measured.sum():,} of the {len(measured):,} genes that the signature "
                "normalises by. Give the whole matrix, not just the signature's genes."
            )
        if not measured.all():
            logger.info(
                "%s lacks %d of the %d genes to normalise by.", name, (~measured).sum(), len(measured)
            )
        totals = background.sum()
        if (totals == 0).any():
            raise InputError(f"{name}: sample {totals.idxmin()!r} is zero in every gene used. Remove it.")
        if self.model.input == "rpkm":
            values = background.loc[self.genes].to_numpy()
            if self.lengths is not None:
                coverage = self.background[measured].sum() / self.background.sum()
                values = 1e9 * values * coverage / totals.to_numpy() / np.array(self.lengths)[:, None]
            expression = self.normaliser.log_expression(values)
        else:
            rows = self.background.index.get_indexer(self.genes)
            expression = self.normaliser.log_expression(background.to_numpy())[rows]
        scores = checked_scores(self.predictor, self.state, expression.T)
        predicted = np.where(scores > 0, self.positive, self.negative)
        return pd.DataFrame({"score": scores, "predicted": predicted}, matrix.columns.rename("sample"))

    def _require_genes(self, matrix: pd.DataFrame, name: str) -> None:
        found = rows_for(matrix.iloc[:, 0], pd.Index(self.genes))
        if (missing := found.index[found.isna()]).size:
            raise InputError(
                f"{name}: lacks {len(missing)} of the signature's {len(found)} genes, such as "
                f"{', '.join(missing[:3])}. Give a matrix that has them, under the same kind of ID."
            )
