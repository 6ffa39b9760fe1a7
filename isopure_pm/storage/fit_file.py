"""fit.nc, a fit's whole state, and posterior.nc, its draws as ArviZ reads them. Opening them runs no code."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.purify.ranges import Ranges
from isopure_pm.purify.reference import Reference
from isopure_pm.purify.state import FitState, Record
from isopure_pm.purify.uncertainty import DefaultIntervals, Uncertainty
from isopure_pm.qc.verdicts import Check
from isopure_pm.storage.netcdf import read_groups, write_groups

FORMAT, VERSION = "isopure-pm fit", 3
POSTERIOR_FORMAT, POSTERIOR_VERSION = "isopure-pm posterior", 2
"""Version 1 lacks `theta`, which `composition` gives again, and the facts' `allowances`."""


def write_fit(fit: FitState, path: Path) -> None:
    groups = {"input": _input_group(fit.data), "step1": fit.step1, "step2": fit.step2}
    if fit.division is not None:
        groups["cell_types"] = fit.division
    if reference := fit.applied_to:
        panel = _input_group(reference.data).drop_dims("sample").assign(depths=("depth", reference.depths))
        groups |= {
            "reference_input": panel,
            "reference_step1": reference.step1,
            "reference_step2": reference.step2,
        }
        if reference.ranges is not None:
            groups["reference_ranges"] = reference.ranges.to_dataset()
    facts: dict[str, Any] = {
        "record": asdict(fit.record),
        "sample_table": _table_facts(fit.data.sample_table),
        "unmatched_genes": _table_facts(fit.unmatched_genes),
    }
    if len(fit.gene_ids):
        facts["gene_ids"] = _table_facts(fit.gene_ids)
    if fit.listed_genes is not None:
        facts["listed_genes"] = fit.listed_genes
    if fit.estimates is not None:
        groups["estimates"] = xr.Dataset(
            {"purity": ("sample", fit.estimates.to_numpy())}, {"sample": fit.data.coords["sample"]}
        )
        facts["estimates"] = {"name": fit.estimates.name}
    if fit.default_intervals and (own := fit.default_intervals.found):
        groups |= {"intervals": own.groups["intervals"], "purity_draws": own.groups["posterior"]}
        facts["intervals"] = own.facts
    write_groups(path, FORMAT, VERSION, groups, facts)


def read_fit(path: Path) -> FitState:
    groups, facts = read_groups(path, FORMAT, VERSION)
    record = Record(**facts["record"] | {"checks": [Check(**check) for check in facts["record"]["checks"]]})
    reference = None
    if panel := groups.get("reference_input"):
        nobody = groups["input"][["scale", "known_purity"]].isel(sample=slice(0))
        data = _model_data(
            panel.assign(nobody).assign(tumors=nobody["scale"] * xr.zeros_like(panel["gene"], float)),
            pd.DataFrame(),
        )
        ranges = Ranges.from_dataset(groups["reference_ranges"]) if "reference_ranges" in groups else None
        reference = Reference(
            data, groups["reference_step1"], groups["reference_step2"], panel["depths"].values, ranges
        )
    data = _model_data(groups["input"], _table(facts["sample_table"]))
    estimates = None
    if "estimates" in groups:
        samples = data.samples.rename("sample")
        estimates = pd.Series(groups["estimates"]["purity"].values, samples, name=facts["estimates"]["name"])
    unmatched = _table(facts["unmatched_genes"])
    intervals = None
    if "intervals" in groups:
        drawn = {"intervals": groups["intervals"], "posterior": groups["purity_draws"]}
        intervals = DefaultIntervals(None, Uncertainty.from_facts(drawn, facts["intervals"]))
    steps, division = (groups["step1"], groups["step2"]), groups.get("cell_types")
    return FitState(
        data,
        *steps,
        record,
        unmatched,
        reference,
        estimates=estimates,
        default_intervals=intervals,
        division=division,
        gene_ids=_table(facts["gene_ids"]) if "gene_ids" in facts else pd.DataFrame(),
        listed_genes=tuple(facts["listed_genes"]) if "listed_genes" in facts else None,
    )


def _input_group(data: ModelData) -> xr.Dataset:
    group = xr.Dataset(
        {
            "tumors": (("sample", "gene"), data.tumors),
            "panel": (("normal", "gene"), data.panel),
            "known_purity": ("sample", data.known_purity),
            "known_cells": ("sample", data.known_cells),
            "scale": ("sample", data.scale),
        },
        data.coords,
    )
    if (table := data.gene_table) is not None:
        group["gene_table"] = xr.DataArray(
            table.to_numpy(), {"gene_column": list(table)}, ("gene", "gene_column")
        )
    optional = {"origin_panel": "origin", "compartment_profiles": "compartment"}
    tables = {name: ((dim, "gene"), getattr(data, name)) for name, dim in optional.items()}
    return group.assign({name: table for name, table in tables.items() if table[1] is not None})


def _model_data(group: xr.Dataset, sample_table: pd.DataFrame) -> ModelData:
    def labels(dim: str) -> pd.Index:
        return pd.Index(group[dim].values.tolist() if dim in group.coords else [])

    def optional(name: str) -> Any:
        return group[name].values if name in group else None

    table = optional("gene_table")
    return ModelData(
        tumors=group["tumors"].values,
        panel=group["panel"].values,
        origin_panel=optional("origin_panel"),
        known_purity=group["known_purity"].values,
        # Before version 3, every known purity was a share of RNA.
        known_cells=group.get("known_cells", group["scale"] * np.nan).values,
        scale=group["scale"].values,
        sample_table=sample_table.reindex(labels("sample")),
        genes=labels("gene"),
        normals=labels("normal"),
        origins=labels("origin"),
        compartments=labels("compartment"),
        compartment_profiles=optional("compartment_profiles"),
        gene_table=None if table is None else pd.DataFrame(table, labels("gene"), labels("gene_column")),
    )


def _table_facts(table: pd.DataFrame) -> dict[str, Any]:
    cells = table.astype(object).where(table.notna(), None)
    return {
        "name": table.index.name,
        "index": table.index.tolist(),
        "columns": table.columns.tolist(),
        "dtypes": [str(dtype) for dtype in table.dtypes],
        "cells": cells.to_numpy().tolist(),
    }


def _table(facts: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(
        facts["cells"], pd.Index(facts["index"], name=facts["name"]), facts["columns"], dtype=object
    )
    # pandas 3's "str" would turn a missing cell into the text "None" under pandas 2.
    dtypes = ["string" if dtype == "str" else dtype for dtype in facts["dtypes"]]
    return table.astype(dict(zip(facts["columns"], dtypes, strict=True)))


def write_posterior(uncertainty: Uncertainty, path: Path) -> None:
    write_groups(path, POSTERIOR_FORMAT, POSTERIOR_VERSION, uncertainty.annotated_groups(), uncertainty.facts)


def read_posterior(path: Path) -> Uncertainty:
    return Uncertainty.from_facts(*read_groups(path, POSTERIOR_FORMAT, POSTERIOR_VERSION))
