"""Purification as a scikit-learn transformer, so that it can sit inside cross-validation."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from isopure_pm.api.fit import fit
from isopure_pm.errors import InputError
from isopure_pm.purify.registry import ModelSource

# Tumours and their normals have a rank correlation of 0.87 or more, on all but the noisiest arrays.
_SAME_ORDER, _SAME_ORDER_IN_PART = 0.8, 0.5
_PARTS, _GENES_A_PART = 20, 50
_KEEP_NAMES = (
    "Give DataFrames with genes as columns; in a pipeline, call set_output(transform='pandas') so that "
    "earlier steps keep the names."
)


class Purifier(TransformerMixin, BaseEstimator):
    """Tumours in, cancer profiles out. As everywhere in scikit-learn, samples are rows, for `normals` too.

    `fit` learns the reference from the training tumours; `transform` purifies each tumour by itself. Genes
    are matched by name. A table without names must show, by its levels, that it has the other's order.

    Args:
        normals: the panel, samples × genes.
        no_normals: as for `fit`, in the place of `normals`.
        model: as for `fit`.
        input_scale: as for `fit`, for the tumours and the panel alike.
        gene_map: as for `fit` and `apply`.
        seed: as for `fit`.
        cell_types: as for `fit`.
        cell_type_column: as for `fit`.
        cancer_lineage: as for `fit`.
        ignore_checks: as for `fit` and `apply`.

    Attributes:
        fit_: the `Fit` of the training tumours.

    Examples:
        >>> purifier = iso.Purifier(cohort.normals.T, model="robust").fit(cohort.tumors.T[:10])
        >>> purifier.transform(cohort.tumors.T[10:]).shape
        (2, 200)
    """

    def __init__(
        self,
        normals: Any = None,
        *,
        no_normals: bool = False,
        model: ModelSource = "auto",
        input_scale: str = "linear",
        gene_map: Any = None,
        seed: int = 0,
        cell_types: Any = None,
        cell_type_column: str | None = None,
        cancer_lineage: str | None = None,
        ignore_checks: bool = False,
    ) -> None:
        self.normals = normals
        self.no_normals = no_normals
        self.model = model
        self.input_scale = input_scale
        self.gene_map = gene_map
        self.seed = seed
        self.cell_types = cell_types
        self.cell_type_column = cell_type_column
        self.cancer_lineage = cancer_lineage
        self.ignore_checks = ignore_checks

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the reference from the tumours `X`, and return this transformer. `y` is ignored."""
        settings = self.get_params(deep=False)
        tumors, normals = _genes_by_samples(X, "tumor"), settings.pop("normals")
        if normals is None and not self.no_normals:
            raise InputError("Give the Purifier normals, or ask for none with --no-normals.")
        if normals is not None:
            normals = _genes_by_samples(normals, "normal")
            if _is_named(tumors) != _is_named(normals):
                _require_same_count(len(tumors), len(normals))
                if not (self.ignore_checks or _in_one_order(tumors, normals)):
                    raise InputError(
                        "The tumours or the normals have no gene names, and their levels do not show that "
                        f"the two have their genes in one order. {_KEEP_NAMES}"
                    )
                tumors = tumors if _is_named(tumors) else tumors.set_axis(normals.index)
        self.fit_ = fit(tumors, normals, **settings)
        self.n_features_in_, self._genes_in = len(tumors), tumors.index
        return self

    def transform(self, X: Any) -> Any:
        """`X`'s cancer profiles: a DataFrame for a DataFrame, else an array.

        Genes that it lacks are NaN, and so is every gene of a sample that fails the checks.
        """
        check_is_fitted(self)
        tumors = _genes_by_samples(X, "tumor")
        if not _is_named(tumors):
            # These are the columns that `fit` saw, of which the reference may have kept only some.
            _require_same_count(len(tumors), self.n_features_in_)
            tumors = tumors.set_axis(self._genes_in)
        applied = self.fit_.apply(
            tumors, input_scale=self.input_scale, gene_map=self.gene_map, ignore_checks=self.ignore_checks
        )
        profiles = applied.cancer_profiles.reindex(self.get_feature_names_out(), columns=tumors.columns).T
        return profiles.set_axis(X.index) if isinstance(X, pd.DataFrame) else profiles.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The reference's genes, which are the columns that `transform` gives."""
        check_is_fitted(self)
        return self.fit_.data.genes.to_numpy(dtype=object)


def _require_same_count(one: int, other: int) -> None:
    if one != other:
        raise InputError(
            f"A table without gene names cannot be matched: one has {one:,} genes, and the other {other:,}. "
            + _KEEP_NAMES
        )


def _in_one_order(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """As a whole and in every stretch, since a step may have moved only some of the genes."""
    levels = pd.DataFrame(np.column_stack([table.median(axis=1).rank(pct=True) for table in (one, other)]))
    misplaced = ((levels[0] - levels[1]) ** 2).to_numpy()
    # One less this multiple of the mean square is Spearman's correlation.
    parts = np.array_split(6 * misplaced, max(1, min(_PARTS, len(levels) // _GENES_A_PART)))
    whole, worst = 1 - 6 * misplaced.mean(), 1 - max(part.mean() for part in parts)
    return bool(whole > _SAME_ORDER and worst > _SAME_ORDER_IN_PART)


def _is_named(table: pd.DataFrame) -> bool:
    return not table.index.equals(pd.RangeIndex(len(table)))


def _genes_by_samples(table: Any, prefix: str) -> pd.DataFrame:
    """Rows are renamed: a resampled index repeats names, and they play no part."""
    frame = pd.DataFrame(table.toarray() if hasattr(table, "toarray") else table).T
    return frame.set_axis([f"{prefix}_{number}" for number in range(frame.shape[1])], axis=1)
