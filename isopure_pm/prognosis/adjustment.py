"""Cox models of one predictor, adjusted for stage and covariates."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from isopure_pm.arrays import Floats
from isopure_pm.data.samples.covariates import typed_covariate
from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.stats.cox import fit_cox, proportional_hazards

Z_95 = float(norm.ppf(0.975))


def read_covariates(table: pd.DataFrame, outcomes: Outcomes) -> pd.DataFrame:
    """Each column for the patients of `outcomes`, as numbers or categories; missing where it is not known."""
    source, patients = table.attrs.get("source", "The covariates"), outcomes.patients
    table = table.rename(index=str, columns=str)
    if table.index.has_duplicates or table.index.intersection(patients.index).empty:
        raise InputError(f"{source}: needs one row for each patient, with the sample IDs as its index.")
    columns = {name: typed_covariate(cells.reindex(patients.index), source) for name, cells in table.items()}
    for name, column in columns.items():
        known = column.dropna()
        if known.nunique() < 2:
            raise InputError(f"{source}, column {name!r}: the patients do not differ in it. Leave it out.")
        pairs = pd.DataFrame({"event": patients["event"], "value": known}).dropna().drop_duplicates()
        if known.equals(patients["time"][known.index]) or len(pairs) == pairs["event"].nunique() == 2:
            raise InputError(f"{source}, column {name!r}: this is the outcome, so it cannot be a covariate.")
    return pd.DataFrame(columns, patients.index)


def adjusting_terms(outcomes: Outcomes, covariates: pd.DataFrame | None = None) -> list[pd.DataFrame]:
    """A block of columns for the main stage and for each covariate; categories are set against the first."""
    columns = [outcomes.patients["stage"]] if outcomes.has_stage else []
    if covariates is not None:
        columns += [column for _, column in covariates.loc[outcomes.patients.index].items()]
    return [
        column.to_frame()
        if column.dtype.kind == "f"
        else pd.get_dummies(column, prefix=column.name, prefix_sep=" ", drop_first=True, dtype=float)
        for column in columns
    ]


def stage_columns(outcomes: Outcomes) -> Floats:
    """Main stages (I, II, ...) as indicator columns; none where no stage was given."""
    return np.column_stack([np.empty((len(outcomes.patients), 0)), *adjusting_terms(outcomes)])


def cox_table(predictor: pd.Series, outcomes: Outcomes, covariates: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each column of the model, with `predictor` last. A figure without a bound is NaN."""
    blocks = [*adjusting_terms(outcomes, covariates), predictor.astype(float).to_frame()]
    design, widths = pd.concat(blocks, axis=1), [block.shape[1] for block in blocks]
    # In standard deviations, so that no covariate's unit decides what counts as settled.
    units = design.std(ddof=0).where(design.nunique() > 1, np.inf).to_numpy()
    x = design.to_numpy() / units
    fit, columns = fit_cox(x, outcomes.time, outcomes.event), np.arange(x.shape[1])
    terms = [*np.split(columns, np.cumsum(widths)[:-1]), columns]
    *by_term, overall = proportional_hazards(fit, x, outcomes.time, outcomes.event, terms)
    error = np.where(np.isinf(fit.standard_errors), np.nan, fit.standard_errors) / units
    effect = np.where(np.isnan(error), np.nan, fit.coefficients / units)
    with np.errstate(over="ignore"):
        ratios = np.exp(effect + Z_95 * error * np.array([[0], [-1], [1]]))
    figures = dict(zip(("hazard_ratio", "lower", "upper"), ratios, strict=True)) | {
        "wald_p": 2 * norm.sf(np.abs(effect) / error),
        "proportional_hazards_p": np.repeat(by_term, widths),
        "proportional_hazards_global_p": overall,
    }
    return pd.DataFrame(figures, design.columns.rename("term"))
