"""Measured tumours with their estimated compositions, as plain matrices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isopure_pm.arrays import Floats, shares


@dataclass(frozen=True, eq=False, repr=False)
class Mixtures:
    """A row for each sample. Profiles are shares that sum to 1, and so is each sample's composition."""

    genes: pd.Index
    samples: pd.Index
    tumors: Floats
    """sample × gene, linear, as measured."""
    purity: Floats
    normal_amounts: Floats
    """sample × normal. There may be no normals."""
    normal_profiles: Floats
    compartment_amounts: Floats
    """sample × compartment. There may be none."""
    compartment_profiles: Floats
    compartments: tuple[str, ...]

    @property
    def host_amounts(self) -> pd.DataFrame:
        """sample × kind of host: all the normals as one, and each compartment."""
        table = pd.DataFrame(self.compartment_amounts, self.samples, list(self.compartments))
        if len(self.normal_profiles):
            table.insert(0, "normal tissue", self.normal_amounts.sum(axis=1), allow_duplicates=True)
        return table

    def averaged(self, weights: Floats, names: pd.Index) -> "Mixtures":
        """A mean of mixtures is the mixture of their means. `weights` is new sample × sample."""
        totals = self.tumors.sum(axis=1)
        return replace(
            self,
            samples=names,
            tumors=np.asarray(csr_array(weights * np.outer(weights @ totals, 1 / totals)) @ self.tumors),
            purity=weights @ self.purity,
            normal_amounts=weights @ self.normal_amounts,
            compartment_amounts=weights @ self.compartment_amounts,
        )

    def as_bulk(self) -> "Mixtures":
        """As if every sample were all cancer."""
        size, none = len(self.samples), np.empty((0, len(self.genes)))
        amounts = np.empty((size, 0))
        return Mixtures(
            self.genes, self.samples, self.tumors, np.ones(size), amounts, none, amounts, none, ()
        )

    def normal_mixture(self) -> Floats:
        """sample × normal: the panel's weights in each sample's normal tissue."""
        return shares(self.normal_amounts + 1e-12)
