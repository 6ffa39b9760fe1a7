"""How each compartment, and normal tissue, divides into cell types, given step 1's shares.

It takes nothing from the other tumours, and gives nothing back to step 1. docs/methods.md describes it.
"""

import pymc as pm
import pytensor.tensor as pt

from isopure_pm.model.tissue.cell_type_markers import LEAKS, CellTypeMarkers


def cell_types(markers: CellTypeMarkers) -> pm.Model:
    """`fraction` is each subtype's part of its parent."""
    coords = {
        "sample": list(markers.data.samples),
        "subtype": list(markers["subtype"]),
        "parent": range(len(markers.level_sd)),
        "leak": LEAKS,
        "marker": list(markers["marker"]),
    }
    with pm.Model(coords=coords) as model:
        dims = ("sample", "subtype")
        logit = pm.Normal("logit", markers["logit_mean"], markers["logit_sd"], dims=dims)
        log_fraction = logit - pt.log(pt.dot(pt.exp(logit), markers.by_parent))[:, markers.parent]
        pm.Deterministic("fraction", pt.exp(log_fraction), dims=dims)

        level = pm.Normal("level", 0, markers.level_sd, dims=("sample", "parent"))
        usual = markers.log_parent + log_fraction + level[:, markers.parent]
        log_shown = pm.Normal("log_shown", usual, markers.activity_sd, dims=dims)
        leak_level = pm.Normal("leak_level", 0, markers.leak_sd, dims=("sample", "leak"))

        leaked = (pt.exp(leak_level)[:, :, None] * markers.leaks).sum(axis=1)
        expected = pt.dot(pt.exp(log_shown), markers.levels) + leaked + markers.floor
        pm.StudentT(
            "x",
            nu=markers.priors.subtype_dof,
            mu=pt.log(expected),
            sigma=markers.sd,
            observed=markers.logged,
            dims=("sample", "marker"),
        )
    return model
