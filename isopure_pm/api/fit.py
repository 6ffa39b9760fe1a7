"""The frozen result of `fit` or `apply`."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, shares
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks import Check
from isopure_pm.purify.reference import Reference
from isopure_pm.purify.registry import Method, Variant, find_method, method_again
from isopure_pm.purify.uncertainty import Uncertainty

if TYPE_CHECKING:
    import anndata
    import pymc as pm

    from isopure_pm.purify.sampling.predictive import Predictive

ModelSource = str | os.PathLike[str] | Variant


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


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Purified tumours. Expression tables are genes × samples, on the input's linear scale."""

    data: ModelData
    step1: xr.Dataset
    step2: xr.Dataset
    """Every variable of each step's PyMC model, at the solution."""
    record: Record
    unmatched_genes: pd.DataFrame
    applied_to: Reference | None = None
    """For a result of `apply`, the reference that it was purified against."""
    method: Method | None = field(default=None, compare=False)
    """A user's model while it is in memory. It is never saved."""
    uncertainty: Uncertainty | None = None
    """Intervals and draws, once `with_posterior` has added them or a sampled folder is loaded."""
    estimates: pd.Series | None = None
    """The user's own estimates of purity, NaN where there is none. Only the report uses them."""

    @property
    def model(self) -> str:
        return self.record.model

    @property
    def converged(self) -> bool:
        return self.record.converged

    @property
    def checks(self) -> dict[str, Check]:
        return {check.name: check for check in self.record.checks}

    @property
    def purity(self) -> pd.Series:
        """α: the share of each tumour's RNA that comes from cancer cells."""
        return self.step1_composition.iloc[:, -1].rename("purity")

    @property
    def purity_table(self) -> pd.DataFrame:
        """Purity with each sample's fit quality, as in purity.tsv."""
        misfit = self.step1["misfit"].values
        table = self.purity.to_frame().assign(
            misfit=misfit, fits_badly=misfit > float(self.step1["misfit_limit"])
        )
        return table if self.uncertainty is None else table.join(self.uncertainty.table)

    @property
    def posterior(self) -> Any:
        """The draws as `sample` returned them, for ArviZ; None for a fit without them."""
        return None if self.uncertainty is None else self.uncertainty.to_arviz()

    @property
    def checksum(self) -> str:
        """Of the model's name, the samples and their fitted compositions."""
        names = json.dumps([self.model, self.record.model_checksum, self.data.coords["sample"]])
        return hashlib.sha256(names.encode() + self.step1["theta"].values.astype("<f8").tobytes()).hexdigest()

    @property
    def composition(self) -> pd.DataFrame:
        """θ after step 2: samples × (normals, cancer). Its last column is `purity`."""
        purity = self.purity.to_numpy()[:, None]
        normals = self._normal_weights(self.on_all_genes(self.step2["theta"].values))
        return self._by_component(np.hstack([(1 - purity) * normals, purity]))

    @property
    def step1_composition(self) -> pd.DataFrame:
        return self._by_component(self.on_all_genes(self.step1["theta"].values))

    @property
    def cancer_profiles(self) -> pd.DataFrame:
        """c_n, scaled to each tumour's total."""
        return self._at_tumor_totals(self.step2["c"].values)

    @property
    def normal_profiles(self) -> pd.DataFrame:
        """h_n: each tumour's own mixture of the normals, scaled to its total."""
        panel = shares(self.data.panel)
        return self._at_tumor_totals(self._normal_weights(self.step2["theta"].values) @ panel)

    @property
    def reference_profile(self) -> pd.Series:
        """m: the cohort's cancer profile, as shares that sum to 1."""
        return pd.Series(self.step1["m"].values, self._genes, name="m", copy=True)

    @property
    def omega(self) -> pd.Series:
        """ω: the weight of each normal, or each candidate tissue of origin, in m's prior."""
        if "omega" not in self.step1:
            raise InputError(f"The model {self.model} has no ω. Fit with model='isopure' to estimate it.")
        return pd.Series(
            self.step1["omega"].values, self.data.origins.rename("origin"), name="omega", copy=True
        )

    @property
    def tumors(self) -> pd.DataFrame:
        return pd.DataFrame(self.data.tumors.T, self._genes, self._samples, copy=True)

    @property
    def normals(self) -> pd.DataFrame:
        return pd.DataFrame(self.data.panel.T, self._genes, self.data.normals.rename("sample"), copy=True)

    @cached_property
    def reference(self) -> Reference:
        return self.applied_to or Reference.of(self.data, self.step1, self.step2)

    def on_all_genes(self, theta: Floats) -> Floats:
        """θ as shares of all the reference's genes, from the model's, which are of the genes present."""
        return theta if self.applied_to is None else self.applied_to.on_all_genes(theta, self.data)

    def resolve_method(self, model: ModelSource | None = None) -> Method:
        """The method that made this fit. A user's model runs only if it is in memory, or named again."""
        if self.record.model_checksum is None:
            if model is not None and str(model).lower() not in (self.model, "auto"):
                raise InputError(
                    f"This fit was made with the built-in model {self.model}. Leave --model out."
                )
            return find_method(self.model)
        if model is not None:
            return method_again(model, self.record.model_checksum)
        if self.method is None:
            raise InputError(
                f"This fit was made with a user's model, {self.model}, and a saved fit never runs code by "
                "itself. If you trust that file, name it again with --model (in Python, model=)."
            )
        return self.method

    def pymc_model(self, step: int = 1, *, model: ModelSource | None = None) -> pm.Model:
        """The declared model of a step, on this fit's data."""
        from isopure_pm.purify.solving import given_for_step2

        if step not in (1, 2):
            raise InputError(f"There is no step {step!r}; the steps are 1 and 2.")
        given = self.step1 if step == 1 else given_for_step2(self.step1, self.step2)
        return self.resolve_method(model).declare(step, self.data, given)

    def apply(
        self,
        tumors: Any,
        *,
        input_scale: str = "linear",
        purity: Any = None,
        purity_column: str | None = None,
        estimates: Any = None,
        estimates_column: str | None = None,
        sample_sheet: Any = None,
        model: ModelSource | None = None,
        progress: Progress = silent,
    ) -> Fit:
        """Purify new tumours against this fit's reference, each without regard to the others."""
        from isopure_pm.purify.applying import apply

        return apply(
            self,
            tumors,
            input_scale,
            purity,
            purity_column,
            estimates,
            estimates_column,
            sample_sheet,
            model,
            progress,
        )

    def sample(
        self,
        method: str = "calibrated",
        *,
        level: float = 0.9,
        seed: int = 0,
        draws: int | None = None,
        chains: int | None = None,
        tune: int | None = None,
        target_accept: float | None = None,
        tumors: str | Iterable[str] | None = None,
        genes: str | Iterable[str] | None = None,
        model: ModelSource | None = None,
        progress: Progress = silent,
    ) -> Any:
        """Draws of purity and composition, in ArviZ's own container. `with_posterior` tabulates them.

        Args:
            method: "calibrated", for intervals to report, or "nuts", for the model's own posterior.
            draws: 1,000 by default; for NUTS, 400 from each chain.
            chains, tune, target_accept: NUTS's settings; 4, 150 and 0.8 by default.
            tumors, genes: with NUTS, also draw the cancer profiles of these tumours, at these genes.
        """
        from isopure_pm.purify.sampling import sample

        nuts: dict[str, Any] = {"chains": chains, "tune": tune, "target_accept": target_accept}
        nuts |= {"tumors": tumors, "genes": genes, "model": model}
        return sample(self, method, level=level, seed=seed, draws=draws, progress=progress, **nuts).to_arviz()

    def posterior_model(self, *, model: ModelSource | None = None) -> pm.Model:
        """The model that NUTS samples, on this fit's data."""
        from isopure_pm.purify.sampling.targets import given_by, plan_for

        return plan_for(self.resolve_method(model)).declaration.declare(self.data, given_by(self))

    def predictive_check(
        self, *, draws: int = 50, seed: int = 0, model: ModelSource | None = None, progress: Progress = silent
    ) -> Predictive:
        """Compare the tumours with those that `posterior_model` simulates: from its prior and, if this fit
        has NUTS's draws, from its posterior."""
        from isopure_pm.purify.sampling.predictive import predictive_check

        return predictive_check(self, draws=draws, seed=seed, model=model, progress=progress)

    def with_posterior(self, posterior: Any) -> Fit:
        """This fit with what `sample` returned, so that its `purity_table` and `save` have the intervals."""
        uncertainty = posterior if isinstance(posterior, Uncertainty) else Uncertainty.from_arviz(posterior)
        if uncertainty.fit_checksum != self.checksum:
            raise InputError("That posterior was drawn for another fit. Call `sample` on this one.")
        return replace(self, uncertainty=uncertainty)

    def with_estimates(self, estimates: Any, *, column: str | None = None) -> Fit:
        """This fit with your own estimates of purity: a table, a Series or a dict. None removes them."""
        from isopure_pm.data.samples.estimates import read_estimates

        return replace(self, estimates=read_estimates(estimates, self.data.samples, column))

    def report(self) -> str:
        """The text of report.html: one self-contained page."""
        from isopure_pm.report.purity.page import purity_page

        return purity_page(self)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        h5ad: bool = False,
        report: bool = True,
    ) -> None:
        """Write the tables, fit.nc, run.json and report.html, all or nothing."""
        from isopure_pm.storage.result_folder import save

        save(self, folder, overwrite=overwrite, h5ad=h5ad, report=report)

    def to_anndata(self) -> anndata.AnnData:
        """Samples × genes: cancer profiles in X, with layers "tumor" and "normal", and purity in obs."""
        import anndata

        def plain(table: pd.DataFrame) -> pd.DataFrame:
            return table.set_axis(table.index.astype(object))

        return anndata.AnnData(
            X=self.cancer_profiles.to_numpy().T,
            obs=plain(self.purity_table),
            var=plain(self.reference_profile.to_frame()),
            layers={"tumor": self.data.tumors.copy(), "normal": self.normal_profiles.to_numpy().T},
            obsm={"composition": self.composition.to_numpy()},
            uns={"model": self.model, "components": self.data.coords["component"]},
        )

    def __repr__(self) -> str:
        tumors, genes = self.data.tumors.shape
        fired = [check.name for check in self.record.checks if not check.passed]
        return (
            f"Fit({self.model}: {tumors:,} tumours × {genes:,} genes, {len(self.data.panel):,} normals, "
            f"purity {self.purity.min():.2f} to {self.purity.max():.2f}, "
            f"failed checks: {', '.join(fired) or 'none'})"
        )

    @property
    def _genes(self) -> pd.Index:
        return self.data.genes.rename("gene")

    @property
    def _samples(self) -> pd.Index:
        return self.data.samples.rename("sample")

    def _at_tumor_totals(self, profiles: Floats) -> pd.DataFrame:
        return pd.DataFrame(profiles.T * self.data.tumors.sum(axis=1), self._genes, self._samples, copy=False)

    def _by_component(self, theta: Floats) -> pd.DataFrame:
        return pd.DataFrame(theta, self._samples, self.data.coords["component"], copy=True)

    @staticmethod
    def _normal_weights(theta: Floats) -> Floats:
        return shares(np.maximum(theta[:, :-1], np.finfo(float).tiny))
