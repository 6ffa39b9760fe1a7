"""What `fit` or `apply` found, and the tables that are views of it. Storage and reports take this."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.gene_list import read_gene_list
from isopure_pm.data.names import listing
from isopure_pm.data.samples.estimates import read_estimates
from isopure_pm.errors import InputError, NotInThisFit
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.gene_tables import Attribution
from isopure_pm.purify.model import Model
from isopure_pm.purify.outliers import Outliers
from isopure_pm.purify.ranges import Ranges
from isopure_pm.purify.reference import Reference
from isopure_pm.purify.solving import given_for_step2
from isopure_pm.purify.uncertainty import DefaultIntervals, Uncertainty
from isopure_pm.qc.metrics import typical
from isopure_pm.qc.panel import describing_atlas
from isopure_pm.qc.provenance import stamp
from isopure_pm.qc.samples import QCReference
from isopure_pm.qc.verdicts import Check, Screening, with_verdicts

if TYPE_CHECKING:
    import anndata

logger = logging.getLogger(__name__)

_CELL_COLUMNS = ("cell_purity", "cell_lower", "cell_upper", "rna_per_cell")


@dataclass(frozen=True)
class Record:
    """How a result came about; run.json holds these fields."""

    model: str
    base: str
    reason: str
    """Why that model ran, in one sentence."""
    model_checksum: str | None
    solver: str
    converged: bool
    optimality: dict[str, dict[str, float]]
    checks: list[Check]
    notes: list[str]
    settings: dict[str, Any]
    input_checksums: dict[str, str]
    versions: dict[str, str]
    seconds: dict[str, float]
    submitted: list[str] = field(default_factory=list)
    """Where some tumours are withheld, all of them in the order given. The solution holds the others."""


@dataclass(frozen=True, eq=False, repr=False)
class FitState:
    """Purified tumours. Expression tables are genes × samples, on the input's linear scale."""

    data: ModelData
    step1: xr.Dataset
    step2: xr.Dataset
    """Every variable of each step's PyMC model, at the solution."""
    record: Record
    unmatched_genes: pd.DataFrame
    applied_to: Reference | None = None
    """For a result of `apply`, the reference that it was purified against."""
    variant: Model | None = None
    """A user's model while it is in memory. It is never saved."""
    sampled: Uncertainty | None = None
    """Intervals and draws, once `with_posterior` has added them or a sampled folder is loaded."""
    estimates: pd.Series | None = None
    """The user's own estimates of purity, NaN where there is none. Only the report uses them."""
    default_intervals: DefaultIntervals | None = None
    """None under `intervals=False`, and in a fit stored in format 1."""
    division: xr.Dataset | None = None
    """What `cell_types` is a view of: the markers, and every variable of that PyMC model at the solution."""
    gene_ids: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Where rows were renamed, as probes are: each ID's `gene`, and how a gene's rows were `combined`."""
    listed_genes: tuple[str, ...] | None = None
    """The user's own genes, which lead `outliers`. None stands for the shipped list of drug targets."""

    @property
    def uncertainty(self) -> Uncertainty | None:
        """The intervals and how they were made: those of `sample` if it was run, or else the fit's own."""
        return self.sampled or self.own_uncertainty()

    def own_uncertainty(self, progress: Progress = silent) -> Uncertainty | None:
        """The intervals that need no `sample`. The first call measures them.

        Args:
            progress: called with a stage's name, the units done and their total.

        Returns:
            None if the fit was made without them.

        Examples:
            >>> fit.own_uncertainty().level
            0.9
        """
        return None if self.default_intervals is None else self.default_intervals.of(self.passing(), progress)

    @property
    def model(self) -> str:
        """The name of the model that ran."""
        return self.record.model

    @property
    def converged(self) -> bool:
        """Whether both steps reached a maximum of the declared model."""
        return self.record.converged

    @property
    def checks(self) -> dict[str, Check]:
        """Each check's verdict, by name."""
        return {check.name: check for check in self.record.checks}

    @property
    def checks_ignored(self) -> bool:
        """Whether the run was told to give numbers in spite of failed checks."""
        return bool(self.record.settings.get("ignore_checks"))

    @property
    def failed_samples(self) -> dict[str, str]:
        """The reason, for each sample that failed a check so badly that it should get no number."""
        return Screening.of(self.record.checks).failed

    @property
    def withheld(self) -> dict[str, str]:
        """Those of `failed_samples` that are blank in the tables: all, unless the checks were ignored."""
        return self.failed_samples if self.record.submitted else {}

    def row_of(self, name: str) -> int:
        """Where a tumour is in `data`, `step1` and `step2`."""
        if name in self.withheld:
            raise InputError(f"{name!r} failed a check, and has no numbers: {self.withheld[name]}.")
        if name not in self.data.samples:
            raise InputError(f"This fit has no tumour {name!r}. It has {listing(self.data.samples)}.")
        return int(self.data.samples.get_loc(name))

    def passing(self) -> Self:
        """This fit without blank rows, so that its tables line up with `data`, `step1` and `step2`.

        Examples:
            >>> bool(fit.passing().purity.notna().all())
            True
        """
        return replace(self, record=replace(self.record, submitted=[])) if self.record.submitted else self

    @property
    def purity(self) -> pd.Series:
        """α: the share of each tumour's RNA that comes from cancer cells."""
        return self.step1_composition.iloc[:, self.data.components.cancer].rename("purity")

    @property
    def is_outdated(self) -> bool:
        """Whether a tissue model of format 2 made it. Its numbers stand, but that model is gone."""
        return "landmark_sd" in self.step1 and "priors" not in self.step1

    @property
    def has_cell_purity(self) -> bool:
        """Whether the model has one, and anything but its prior speaks of it."""
        scored = "score" not in self.step1 or bool(self.step1["score"].notnull().all())
        return "cell_purity" in self.step1 and (scored or not np.isnan(self.data.known_cells).all())

    @property
    def cell_purity(self) -> pd.Series:
        """The share of each tumour's cells that are cancer, as DNA would show it.

        Use it for a purity cut-off or a variant caller. `purity_table` has its interval.
        """
        if not self.has_cell_purity:
            raise NotInThisFit(
                "This fit has no cell_purity. That needs the tissue model, and either known shares of cells "
                "or human genes and a cancer that is not of a compartment's lineage."
            )
        return self.purity_table["cell_purity"]

    @property
    def purity_table(self) -> pd.DataFrame:
        """Purity with each sample's fit quality, as in purity.tsv."""
        misfit = self.step1["misfit"].values
        table = (
            self.passing()
            .purity.to_frame()
            .assign(
                **self._tissue_columns(),
                misfit=misfit,
                fits_badly=misfit > float(self.step1["misfit_limit"]),
            )
        )
        if self.uncertainty is not None:
            table = table.assign(**self.uncertainty.table)
        if self.record.submitted:
            blank = dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "")
            table = self._with_withheld(table, axis=0).fillna(blank)
            table = table.astype({"cancer_seen": "boolean"} if "cancer_seen" in table else {})
            table["fits_badly"] = table["fits_badly"].ne(False)
        return with_verdicts(table, self.record.checks, ignored=self.checks_ignored)

    @property
    def posterior(self) -> Any:
        """The draws as `sample` returned them, for ArviZ; None for a fit without them."""
        return None if self.sampled is None else self.sampled.to_arviz()

    @property
    def checksum(self) -> str:
        """Of the model's name, the samples and their fitted compositions."""
        names = json.dumps([self.model, self.record.model_checksum, self.data.coords["sample"]])
        return hashlib.sha256(names.encode() + self.step1["theta"].values.astype("<f8").tobytes()).hexdigest()

    @property
    def composition(self) -> pd.DataFrame:
        """θ after step 2: samples × (normals, any compartments, cancer). The cancer's column is `purity`."""
        parts, purity = self.data.components, self.passing().purity.to_numpy()
        host = _weights(self.on_all_genes(self.step2["theta"].values)[:, parts.host])
        return self._by_component(parts.join((1 - purity[:, None]) * host, purity))

    @property
    def cell_types(self) -> pd.DataFrame | None:
        """Samples × (cancer, normal tissue, each cell type): shares of RNA that add up to `composition`'s.

        None for a fit that has no compartments, or whose model does not divide them.
        """
        return None if self.division is None else self._by_cell_type(self.division["share"])

    @property
    def cell_type_intervals(self) -> pd.DataFrame | None:
        """The 90% intervals of `cell_types`. `["lower"]` and `["upper"]` are each laid out as that is."""
        if self.division is None:
            return None
        return pd.concat({end: self._by_cell_type(self.division[end]) for end in ("lower", "upper")}, axis=1)

    @property
    def step1_composition(self) -> pd.DataFrame:
        """θ after step 1, laid out as `composition` is."""
        return self._by_component(self.on_all_genes(self.step1["theta"].values))

    @property
    def cancer_profiles(self) -> pd.DataFrame:
        """c_n, scaled to each tumour's total. Its `attrs` take the model and failed checks to signatures."""
        checksum = self.record.model_checksum
        model = self.model if checksum is None else f"{self.model} ({checksum[:8]})"
        return stamp(self._at_tumor_totals(self.step2["c"].values), model, self.record.checks)

    @property
    def normal_profiles(self) -> pd.DataFrame:
        """h_n: all of each tumour that is not cancer, scaled to its total."""
        return self._at_tumor_totals(self.attribution.host_profiles())

    @property
    def from_cancer(self) -> pd.DataFrame:
        """The cancer's share of each measured value, from 0 to 1."""
        return self._by_gene(self.attribution.from_cancer().T)

    @property
    def cancer_profiles_sd(self) -> pd.DataFrame:
        """The SD of the log2 of each value of `cancer_profiles`."""
        if not self.attribution.conserves:
            raise NotInThisFit(
                f"This fit of {self.model} has no SDs of its profiles. For them, fit with --model tissue."
            )
        return self._by_gene(self.step2["profile_sd"].values.T.astype(float))

    @property
    def genes(self) -> pd.DataFrame:
        """By gene: `symbol`, the median `from_cancer`, and whether the cancer's level is `determined`."""
        return self._gene_table.copy()

    @property
    def outliers(self) -> pd.DataFrame:
        """As in outliers.tsv: the genes that each tumour's cancer cells over- or under-express."""
        return self.comparison.table()

    @cached_property
    def comparison(self) -> Outliers:
        """What `outliers` comes from: the profiles beside the cohort's ranges, or else the shipped ones."""
        ranges = self._cohort_ranges if self.applied_to is None else self.applied_to.ranges
        return Outliers(self.attribution, ranges or Ranges.shipped_for(self.data), self.listed_genes)

    @property
    def shares(self) -> pd.DataFrame:
        """What a reference has ranges of, besides genes: `cancer`, any cell types, and any `cell_purity`."""
        fit = self.passing()
        table = fit.purity.to_frame("cancer") if fit.cell_types is None else fit.cell_types
        return table.assign(cell_purity=self.step1["cell_purity"].values) if self.has_cell_purity else table

    @cached_property
    def _cohort_ranges(self) -> Ranges | None:
        return Ranges.of_cohort(self.data, self.step2["c"].values, self.shares)

    @property
    def attribution(self) -> Attribution:
        """The arrays behind these tables, for some genes at a time."""
        return Attribution(self.data, self.step1, self.step2)

    @property
    def reference_profile(self) -> pd.Series:
        """m: the cohort's cancer profile, as shares that sum to 1."""
        return pd.Series(self.step1["m"].values, self._genes, name="m", copy=True)

    @property
    def omega(self) -> pd.Series:
        """ω: the weight of each normal, or each candidate tissue of origin, in m's prior."""
        if "omega" not in self.step1:
            raise NotInThisFit(f"The model {self.model} has no ω. Fit with model='isopure' to estimate it.")
        return pd.Series(
            self.step1["omega"].values, self.data.origins.rename("origin"), name="omega", copy=True
        )

    @property
    def tumors(self) -> pd.DataFrame:
        """The tumours as read, on the genes that were used."""
        return self._with_withheld(pd.DataFrame(self.data.tumors.T, self._genes, self._samples, copy=True), 1)

    @property
    def normals(self) -> pd.DataFrame:
        """The panel, likewise."""
        return pd.DataFrame(self.data.panel.T, self._genes, self.data.normals.rename("sample"), copy=True)

    @cached_property
    def reference(self) -> Reference:
        """What `apply` purifies new tumours against."""
        return self.applied_to or Reference.of(self.data, self.step1, self.step2, self._cohort_ranges)

    def qc_reference(self, genes: pd.Index) -> QCReference | None:
        """What new tumours on these genes are held against. Format 1 has none, so its tumours give it."""
        stored = self.reference.step1
        if "usual_profile" not in stored and self.applied_to is None:
            atlas = describing_atlas(self.data.genes, typical(self.data.tumors))
            stored = QCReference.of(self.data.tumors, self.data.panel, atlas).to_dataset()
        return QCReference.from_dataset(stored.isel(gene=self.reference.positions(genes)))

    def on_all_genes(self, theta: Floats) -> Floats:
        """θ as shares of all the reference's genes, from the model's, which are of the genes present."""
        return theta if self.applied_to is None else self.applied_to.on_all_genes(theta, self.data)

    @property
    def odds_on_all_genes(self) -> Floats:
        """What `on_all_genes` multiplies the odds of each estimated purity by."""
        parts, theta = self.data.components, self.step1["theta"].values + 1e-12
        gain = self.on_all_genes(np.ones(theta.shape))
        host = np.average(gain[:, parts.host], axis=1, weights=theta[:, parts.host])
        return parts.purity(gain) / (host + 1e-300)

    def given(self, step: int) -> xr.Dataset:
        """The `given` of that step's declaration."""
        return self.step1 if step == 1 else given_for_step2(self.step1, self.step2)

    @property
    def given_for_sampling(self) -> xr.Dataset:
        """Both steps' solutions in one, step 1's names winning."""
        return self.step2.assign(self.step1)

    def with_uncertainty(self, uncertainty: Uncertainty) -> Self:
        """A copy with these draws and intervals. `Fit.with_posterior` takes ArviZ's containers too."""
        if uncertainty.fit_checksum != self.checksum:
            raise InputError("That posterior was drawn for another fit. Call `sample` on this one.")
        return replace(self, sampled=uncertainty)

    def with_estimates(self, estimates: Any, *, column: str | None = None) -> Self:
        """Add your own estimates of purity, for the report to compare with.

        Args:
            estimates: a table, a Series or a dict, for some tumours or all. None removes them.
            column: which column of a table to use.

        Returns:
            A copy of this fit with them.

        Examples:
            >>> float(fit.with_estimates({"T001": 0.7}).estimates["T001"])
            0.7
        """
        return replace(self, estimates=read_estimates(estimates, self.data.samples, column))

    def with_genes(self, genes: Any) -> Self:
        """Put your own genes first in `outliers` and on a patient's page.

        Args:
            genes: a list or a file. None puts the shipped drug targets back.

        Returns:
            A copy of this fit with them.

        Examples:
            >>> fit.with_genes(fit.genes.index[:2]).outliers["listed"].sum().item()
            24
        """
        listed, notes = (None, []) if genes is None else read_gene_list(genes, self.data.genes)
        for note in notes:
            logger.info("%s", note)
        return replace(self, listed_genes=listed)

    def to_anndata(self) -> anndata.AnnData:
        """The result as AnnData.

        Returns:
            Samples × genes: cancer profiles in X, purity in obs and `genes` in var. Its layers are "tumor",
            "normal", "from_cancer" and, where the model gives it, "cancer_profiles_sd". Where there are
            cell types, obsm has "cell_types", "cell_types_lower" and "cell_types_upper", and uns their names.

        Examples:
            >>> fit.to_anndata().shape
            (12, 200)
        """
        import anndata

        def plain(table: pd.DataFrame) -> pd.DataFrame:
            return table.set_axis(table.index.astype(object))

        names = {"normal": "normal_profiles", "from_cancer": "from_cancer"}
        if self.attribution.conserves:
            names["cancer_profiles_sd"] = "cancer_profiles_sd"
        layers = {layer: getattr(self, name).to_numpy().T for layer, name in names.items()}
        genes = self.genes
        genes["symbol"] = genes["symbol"].fillna("").astype(object)
        obsm = {"composition": self.composition.to_numpy()}
        uns = {"model": self.model, "components": self.data.coords["component"]}
        if self.division is not None:
            uns["cell_types"] = self.division["cell_type"].values.tolist()
            for key, name in {"": "share", "_lower": "lower", "_upper": "upper"}.items():
                obsm[f"cell_types{key}"] = self._by_cell_type(self.division[name]).to_numpy()
        return anndata.AnnData(
            X=self.cancer_profiles.to_numpy().T,
            obs=plain(self.purity_table),
            var=plain(genes.assign(m=self.reference_profile)),
            layers={"tumor": self.tumors.to_numpy().T} | layers,
            obsm=obsm,
            uns=uns,
        )

    def __repr__(self) -> str:
        tumors, genes = self.data.tumors.shape
        fired = [check.name for check in self.record.checks if not check.passed]
        return (
            f"Fit({self.model}: {tumors:,} tumours × {genes:,} genes, {len(self.data.panel):,} normals, "
            f"purity {self.purity.min():.2f} to {self.purity.max():.2f}, "
            f"failed checks: {', '.join(fired) or 'none'})"
        )

    def _tissue_columns(self) -> dict[str, Any]:
        names = [*_CELL_COLUMNS * self.has_cell_purity, "cancer_seen"]
        columns = {name: self.step1[name].values for name in names if name in self.step1}
        if "rna_per_cell" in columns:
            columns["rna_per_cell"] = columns["rna_per_cell"] * self.odds_on_all_genes
        if "organ_named" in self.step1:
            columns["other_tissue"] = np.array([*self.data.organs, ""], object)[
                self.step1["organ_named"].values
            ]
        return columns

    @cached_property
    def _gene_table(self) -> pd.DataFrame:
        return self.attribution.gene_table()

    @property
    def _genes(self) -> pd.Index:
        return self.data.genes.rename("gene")

    @property
    def _samples(self) -> pd.Index:
        return self.data.samples.rename("sample")

    def _at_tumor_totals(self, profiles: Floats) -> pd.DataFrame:
        return self._by_gene(profiles.T * self.data.tumors.sum(axis=1))

    def _by_gene(self, values: Floats) -> pd.DataFrame:
        return self._with_withheld(pd.DataFrame(values, self._genes, self._samples, copy=False), axis=1)

    def _by_component(self, theta: Floats) -> pd.DataFrame:
        table = pd.DataFrame(theta, self._samples, self.data.coords["component"], copy=True)
        return self._with_withheld(table, axis=0)

    def _by_cell_type(self, values: xr.DataArray) -> pd.DataFrame:
        table = pd.DataFrame(values.values, self._samples, values["cell_type"].values.tolist(), copy=True)
        return self._with_withheld(table, axis=0)

    def _with_withheld(self, table: pd.DataFrame, axis: int) -> pd.DataFrame:
        return with_blanks(table, self.record.submitted, axis)


def with_blanks(table: pd.DataFrame, submitted: Sequence[str], axis: int) -> pd.DataFrame:
    """`table` with the withheld samples too, along `axis` in the order that all came in."""
    return table.reindex(pd.Index(submitted, name=table.axes[axis].name), axis=axis) if submitted else table


def _weights(host: Floats) -> Floats:
    return shares(np.maximum(host, np.finfo(float).tiny))
