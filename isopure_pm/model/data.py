"""The arrays that a model is declared on, with the paper's pre-processing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.data import find_column
from isopure_pm.data.atlas import Atlas
from isopure_pm.data.cell_types import CellTypes
from isopure_pm.errors import InputError
from isopure_pm.model.components import Components
from isopure_pm.model.organs import organ_levels, organ_names
from isopure_pm.runtime import spill

KNOWN_PURITY_TOLERANCE = 1e-3
"""How far a model may move a purity that is fixed."""

OF_EACH_TUMOR = ("tumors", "known_purity", "known_cells", "scale", "sample_table")
"""The fields of `ModelData` that have a row for each."""

TARGET_DEPTH = 1e7
_SHALLOW_DEPTH = 2e6
_UNEVEN_DEPTH_RATIO = 3.0


@dataclass(frozen=True)
class ModelData:
    """Tumours, normals and any compartments on the same genes, a sample a row. A model is declared on it.

    Examples:
        >>> data = ModelData.from_frames(cohort.tumors, cohort.normals)
        >>> data.tumors.shape, data.B.shape, len(data.components)
        ((12, 200), (4, 200), 5)
    """

    tumors: Floats
    """sample × gene, linear, as read."""
    panel: Floats
    """normal × gene, linear, as read."""
    origin_panel: Floats | None
    """origin × gene: candidate tissues of origin, which take the panel's place in m's prior."""
    known_purity: Floats
    """A share of RNA for each sample; NaN where it is to be estimated."""
    known_cells: Floats
    """Likewise a share of cells, for a model that tells the two apart."""
    scale: Floats
    """What each tumour is multiplied by before rounding to counts."""
    sample_table: pd.DataFrame
    """The user's columns about each tumour, for models that need them; indexed by sample."""
    genes: pd.Index
    normals: pd.Index
    origins: pd.Index
    compartments: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    compartment_profiles: Floats | None = None
    """compartment × gene, linear: what is known of them before solving. None where there are none."""
    gene_table: pd.DataFrame | None = None
    """Numbers about each gene that a model brought along, indexed by gene."""

    @classmethod
    def from_frames(
        cls,
        tumors: pd.DataFrame,
        normals: pd.DataFrame,
        origins: pd.DataFrame | None = None,
        known_purity: pd.Series | None = None,
        sample_table: pd.DataFrame | None = None,
        known_cells: pd.Series | None = None,
    ) -> ModelData:
        """From aligned genes × samples tables.

        Args:
            tumors: linear values.
            normals: linear values, on the same genes in the same order.
            origins: candidate tissues of origin, likewise.
            known_purity: shares of RNA by tumour, for some or all.
            sample_table: columns about the tumours.
            known_cells: shares of cells, likewise.

        Returns:
            The data, with no compartments.
        """
        samples = tumors.columns
        values = _sample_rows(tumors)
        purity, cells = (
            pd.Series(each, dtype=float).reindex(samples).to_numpy(dtype=float, copy=True)
            for each in (known_purity, known_cells)
        )
        return cls(
            tumors=values,
            panel=_sample_rows(normals),
            origin_panel=None if origins is None else _sample_rows(origins),
            known_purity=purity,
            known_cells=cells,
            scale=depth_scale(values.sum(axis=1)),
            sample_table=pd.DataFrame(sample_table).reindex(samples),
            genes=tumors.index,
            normals=normals.columns,
            origins=(normals if origins is None else origins).columns,
        )

    @property
    def samples(self) -> pd.Index:
        return self.sample_table.index

    @cached_property
    def components(self) -> Components:
        """Which columns of θ are normals, compartments and cancer."""
        return Components(tuple(self.normals), tuple(self.compartments), bool(self.organs))

    @cached_property
    def organs(self) -> list[str]:
        """Those that `gene_table` has profiles of."""
        return organ_names(self.gene_table)

    @cached_property
    def organ_cpm(self) -> Floats:
        """organ × gene."""
        return organ_levels(self.gene_table)

    @cached_property
    def panel_shares(self) -> Floats:
        """normal × gene: each normal as shares that sum to 1."""
        return shares(self.panel)

    @property
    def is_aided(self) -> Bools:
        """Whether each tumour has a known purity of either kind."""
        return ~(np.isnan(self.known_purity) & np.isnan(self.known_cells))

    @property
    def coords(self) -> dict[str, list[str]]:
        """The named dims, ready for `pm.Model(coords=...)`."""
        components, labels = self.components, self.components.labels
        coords = {
            "sample": list(self.samples),
            "gene": list(self.genes),
            "normal": list(self.normals),
            "component": labels,
            "origin": list(self.origins),
        }
        if len(self.compartments):
            coords |= {"compartment": labels[components.compartments], "host": labels[components.host]}
        return coords

    @property
    def counts(self) -> Floats:
        """x: the tumours, rescaled where needed and rounded. Not kept, as it is as large as the input."""
        scaled = self.tumors * self.scale[:, None]
        return np.rint(scaled, out=scaled)

    @cached_property
    def B(self) -> Floats:
        """normal × gene: each normal as shares that sum to 1. No share is quite zero."""
        return _floored(self.panel_shares, 1 / TARGET_DEPTH)

    @property
    def host_shares(self) -> Floats:
        """host × gene: each as shares that sum to 1. The mean organ stands for other tissue."""
        if self.compartment_profiles is None:
            return shares(self.panel)
        other = [self.organ_cpm.mean(axis=0)] if self.organs else []
        return shares(np.vstack([self.panel, self.compartment_profiles, *other]))

    @cached_property
    def host_B(self) -> Floats:
        """`host_shares` with no share quite zero. Without compartments it is `B`."""
        return _floored(self.host_shares, 1 / TARGET_DEPTH)

    @cached_property
    def origin_shares(self) -> Floats:
        """origin × gene: what m's prior is centred on a mixture of. The normals, unless origins were given.

        Zeros rise to the smallest positive share, so that they do not move the bound k′ ≥ 1/min.
        """
        origins = shares(self.panel if self.origin_panel is None else self.origin_panel)
        return _floored(origins, max(origins[origins > 0].min(), 1 / TARGET_DEPTH))

    def column(self, name: str) -> pd.Series:
        """A column of the sample sheet, as text, for a model that needs one.

        Args:
            name: the column's heading.

        Returns:
            A value for each tumour.

        Examples:
            >>> sheet = pd.DataFrame({"stage": "II"}, cohort.tumors.columns)
            >>> data = ModelData.from_frames(cohort.tumors, cohort.normals, sample_table=sheet)
            >>> data.column("stage")["T001"]
            'II'
        """
        if self.sample_table.columns.empty:
            raise InputError(
                f"This model needs a column {name!r} about the tumours. Give it with --sample-sheet."
            )
        table = self.sample_table.copy()
        table.attrs.setdefault("source", "The sample sheet")
        return find_column(table, name)

    def with_known_purity(self, purity: Floats) -> ModelData:
        return replace(self, known_purity=purity)

    def unaided(self) -> ModelData:
        """With no purity known."""
        unknown = np.full(len(self.tumors), np.nan)
        return replace(self, known_purity=unknown, known_cells=unknown)

    def with_compartments(self, profiles: pd.DataFrame) -> ModelData:
        """These compartments, in the place of any others: genes × compartments, with a row for every gene."""
        values = _sample_rows(profiles.loc[self.genes]) if profiles.shape[1] else None
        return replace(self, compartments=profiles.columns, compartment_profiles=values)

    def as_fitted(self, step1: xr.Dataset) -> ModelData:
        """With the compartments' profiles as step 1 fitted them, if it did."""
        if "compartment_profiles" not in step1:
            return self
        return replace(self, compartment_profiles=step1["compartment_profiles"].values)

    def on_genes(self, genes: Ints | Bools | slice) -> ModelData:
        """Some of the genes. Known purities stay as they are; `GeneCoverage` converts them."""

        def cut(table: Any) -> Any:
            return None if table is None else np.ascontiguousarray(table[:, genes])

        tables = ("tumors", "panel", "origin_panel", "compartment_profiles")
        cuts = {name: cut(getattr(self, name)) for name in tables}
        table = None if self.gene_table is None else self.gene_table.iloc[genes]
        return replace(self, genes=self.genes[genes], gene_table=table, **cuts)

    def on_normals(self, rows: Ints) -> ModelData:
        """Some of the panel."""
        origins = self.normals[rows] if self.origin_panel is None else self.origins
        return replace(self, panel=self.panel[rows], normals=self.normals[rows], origins=origins)

    def own_order(self) -> Ints:
        """The tumours by their highest gene's share: an order that does not depend on the file's."""
        return np.argsort(self.tumors.max(axis=1) / self.tumors.sum(axis=1), kind="stable")

    def subset(self, rows: Ints | slice) -> ModelData:
        """Some of the tumours, pre-processed as they are in the whole cohort."""
        some = replace(
            self,
            tumors=spill.take_rows(self.tumors, rows),
            known_purity=self.known_purity[rows],
            known_cells=self.known_cells[rows],
            scale=self.scale[rows],
            sample_table=self.sample_table.iloc[rows],
        )
        # A solver takes hundreds of subsets, and these are the same for all.
        vars(some).update({name: getattr(self, name) for name in ("organs", "organ_cpm", "panel_shares")})
        return some


@dataclass
class Preparation:
    """What a model's `prepare` may use beside the data."""

    note: Callable[[str], None] = lambda note: None
    """Tells the user, and keeps the sentence in the record."""
    cell_types: CellTypes | None = None
    cancer_lineage: str | None = None
    atlas: Atlas | None = None
    """By default, the shipped one."""
    mends: bool = True
    """Whether a normal that cannot be used may be left out."""
    reference: ModelData | None = None
    """Under `apply`, the reference's data. The new data already have its compartments, on their genes."""
    placed_types: Any = None
    """What `prepare` made of `cell_types`, for the model's `divide`."""


Declare = Callable[[ModelData, xr.Dataset], Any]
"""A declaration: from the data and what is `given`, a `pm.Model`."""


def depth_scale(totals: Floats) -> Floats:
    """Leave deep, even input alone; bring anything else to ten million counts a tumour."""
    if totals.min() >= _SHALLOW_DEPTH and totals.max() <= _UNEVEN_DEPTH_RATIO * totals.min():
        return np.ones_like(totals)
    return TARGET_DEPTH / totals


def _sample_rows(table: pd.DataFrame) -> Floats:
    return np.ascontiguousarray(table.to_numpy(dtype=float).T)


def _floored(profiles: Floats, floor: float) -> Floats:
    return shares(np.maximum(profiles, floor))
