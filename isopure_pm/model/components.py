"""What each column of θ is. Nothing else knows their order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints, shares

CANCER, OTHER_HOST = "cancer", "other_host"
OF_CELLS = ("cell_purity", "rna_per_cell")
"""What a model declares, by sample, if it tells a share of cells from one of RNA."""


@dataclass(frozen=True)
class Components:
    """The parts that a tumour is a mixture of: normals, compartments, other tissue and the cancer.

    The *host* is all that is not cancer. `normals`, `compartments`, `other`, `host` and `cancer` index θ's
    last axis, or the rows of a table of profiles.

    Args:
        normal_names: the panel's samples. There may be none.
        compartment_names: kinds of cell that a model adds to them.
        has_other: whether one column holds the organs and other tissue that the panel lacks.

    Examples:
        >>> components = Components(("N1", "N2"), ("myeloid",))
        >>> components.labels
        ['N1', 'N2', 'myeloid', 'cancer']
        >>> theta = np.array([[0.1, 0.2, 0.3, 0.4]])
        >>> components.purity(theta), theta[:, components.compartments]
        (array([0.4]), array([[0.3]]))
    """

    normal_names: tuple[str, ...]
    compartment_names: tuple[str, ...] = ()
    has_other: bool = False

    def __len__(self) -> int:
        return self.cancer + 1

    @property
    def normals(self) -> slice:
        return slice(0, len(self.normal_names))

    @property
    def compartments(self) -> slice:
        return slice(len(self.normal_names), self.other.start)

    @property
    def other(self) -> slice:
        return slice(self.cancer - self.has_other, self.cancer)

    @property
    def host(self) -> slice:
        return slice(0, self.cancer)

    @property
    def cancer(self) -> int:
        return len(self.normal_names) + len(self.compartment_names) + self.has_other

    @property
    def labels(self) -> list[str]:
        """A name for each column. The normals keep theirs; another that would repeat one gains a "_"."""
        labels = list(self.normal_names)
        for name in (*self.compartment_names, *[OTHER_HOST] * self.has_other, CANCER):
            while name in labels:
                name += "_"
            labels.append(name)
        return labels

    @property
    def host_dim(self) -> str:
        """The dim of an array that has a value for each component but the cancer."""
        return "host" if self.compartment_names else "normal"

    def purity(self, theta: Any) -> Any:
        """The cancer's share, from an array or a tensor whose last axis is the components."""
        return theta[..., self.cancer]

    def join(self, host: Any, cancer: Any, concatenate: Callable[..., Any] = np.concatenate) -> Any:
        """θ from the host's columns and the cancer's values. For tensors, pass PyTensor's `concatenate`."""
        return concatenate([host, cancer[..., None]], axis=-1)

    def stack(self, host: Floats, cancer: Floats) -> Floats:
        """component × gene, from the host's profiles and the cancer's."""
        return np.vstack([host, cancer])

    def with_purity(self, theta: Floats, purity: Floats) -> Floats:
        """A copy of sample × component at these purities, where not NaN. The host keeps its proportions."""
        theta, rows = theta.copy(), ~np.isnan(purity)
        host = theta[rows, self.host]
        host[host.sum(axis=1) == 0] = 1
        theta[rows] = self.join(host * ((1 - purity[rows]) / host.sum(axis=1))[:, None], purity[rows])
        return theta

    def held(self, known_purity: Floats) -> Bools:
        """sample × component: the entries of θ that known purities fix."""
        return self.join(np.zeros((known_purity.size, self.cancer), bool), ~np.isnan(known_purity))

    def keeping(self, normals: Ints) -> Ints:
        """The columns that remain when the panel is cut to these normals."""
        return np.concatenate([normals, np.arange(len(self.normal_names), len(self))])


@dataclass(frozen=True)
class GeneCoverage:
    """θ is a share of RNA, so it depends on which genes are counted. This converts between gene sets."""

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
