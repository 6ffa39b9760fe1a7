"""Purification as a scikit-learn transformer, so that it can sit inside cross-validation."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from isopure_pm.api.fit import fit
from isopure_pm.purify.registry import ModelSource


class Purifier(TransformerMixin, BaseEstimator):
    """Tumours in, cancer profiles out. As everywhere in scikit-learn, samples are rows, for `normals` too.

    `fit` learns the reference from the training tumours; `transform` purifies each tumour by itself.

    Args:
        normals: the panel, samples × genes.
        model: as for `fit`.
        input_scale: as for `fit`, for the tumours and the panel alike.
        seed: as for `fit`.

    Attributes:
        fit_: the `Fit` of the training tumours.

    Examples:
        >>> purifier = iso.Purifier(cohort.normals.T, model="robust").fit(cohort.tumors.T[:10])
        >>> purifier.transform(cohort.tumors.T[10:]).shape
        (2, 200)
    """

    def __init__(
        self, normals: Any, *, model: ModelSource = "auto", input_scale: str = "linear", seed: int = 0
    ) -> None:
        self.normals = normals
        self.model = model
        self.input_scale = input_scale
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the reference from the tumours `X`, and return this transformer. `y` is ignored."""
        tumors, normals = _genes_by_samples(X, "tumor"), _genes_by_samples(self.normals, "normal")
        self.fit_ = fit(tumors, normals, model=self.model, input_scale=self.input_scale, seed=self.seed)
        self.n_features_in_ = len(tumors)
        return self

    def transform(self, X: Any) -> Any:
        """`X`'s cancer profiles: a DataFrame for a DataFrame, else an array. Genes that it lacks are NaN."""
        check_is_fitted(self)
        applied = self.fit_.apply(_genes_by_samples(X, "tumor"), input_scale=self.input_scale)
        profiles = applied.cancer_profiles.reindex(self.get_feature_names_out()).T
        return profiles.set_axis(X.index) if isinstance(X, pd.DataFrame) else profiles.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The reference's genes, which are the columns that `transform` gives."""
        check_is_fitted(self)
        return self.fit_.data.genes.to_numpy(dtype=object)


def _genes_by_samples(table: Any, prefix: str) -> pd.DataFrame:
    """Rows are renamed: a resampled index repeats names, and they play no part."""
    frame = pd.DataFrame(table.toarray() if hasattr(table, "toarray") else table).T
    return frame.set_axis([f"{prefix}_{number}" for number in range(frame.shape[1])], axis=1)
