"""θ is a share of RNA, so it depends on which genes are counted. This converts between sets of genes."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.components import Components


@dataclass(frozen=True)
class GeneCoverage:
    components: Components
    covered: Floats
    """The share of each component's profile that falls on a subset of the genes."""

    @property
    def _of_host(self) -> float:
        return self.covered[self.components.host].mean()

    def purity_on_subset(self, purity: Floats) -> Floats:
        """A purity on all genes as a share of the subset. The host is not yet known, so its mean serves."""
        cancer = purity * self.covered[self.components.cancer]
        return cancer / (cancer + (1 - purity) * self._of_host)

    def on_all_genes(self, theta: Floats, known_purity: Floats | None = None) -> Floats:
        """θ as shares of all genes. Where there is a `known_purity`, this undoes `purity_on_subset`."""
        covered = self.covered
        if known_purity is not None:
            covered = np.tile(covered, (known_purity.size, 1))
            covered[~np.isnan(known_purity), self.components.host] = self._of_host
        return shares(theta / covered)
