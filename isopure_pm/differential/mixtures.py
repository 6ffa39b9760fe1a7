"""Measured tumours as a fit divides them, in plain matrices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isopure_pm.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Mixtures:
    genes: pd.Index
    tumors: Floats
    """sample × gene, linear, as measured."""
    from_cancer: Floats
    """sample × gene: the cancer's share of each value."""
    amounts: pd.DataFrame
    """sample × (purity, then each kind of host): shares of RNA."""
    host_profiles: Floats
    """kind of host × gene, as shares of that kind's RNA."""

    @property
    def samples(self) -> pd.Index:
        return self.amounts.index

    def averaged(self, weights: Floats) -> "Mixtures":
        """A mean of mixtures is the mixture of their means. `weights` is new sample × sample."""
        totals = self.tumors.sum(axis=1)
        return replace(
            self,
            tumors=csr_array(weights * np.outer(weights @ totals, 1 / totals)) @ self.tumors,
            from_cancer=csr_array(weights) @ self.from_cancer,
            amounts=pd.DataFrame(weights @ self.amounts.to_numpy(), columns=self.amounts.columns),
        )

    def as_bulk(self) -> "Mixtures":
        """As if every sample were all cancer."""
        return replace(
            self,
            from_cancer=np.broadcast_to(1.0, self.tumors.shape),
            amounts=pd.DataFrame({"purity": 1.0}, self.samples),
            host_profiles=self.host_profiles[:0],
        )
