"""Add the sampled model's own unknowns to draws that hold only `composition`.

`pm.sample_posterior_predictive` looks unknowns up by name, and draws any that it misses from the prior.
"""

import numpy as np
import xarray as xr
from scipy.special import logit

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.compat import TUMOR
from isopure_pm.model.tissue.markers import MarkerGenes, by_kind, tissue_coords
from isopure_pm.purify.registry import MODELS
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import RESTATED, Uncertainty

_LEAST_SHARE = 1e-12


def restated(fit: FitState, found: Uncertainty) -> xr.Dataset:
    """The draws, with the unknowns that calibrated draws, and NUTS's of format 1, hold only as `composition`.

    A tumour's other unknowns that the fit has, such as its offset, are the fit's in every draw.
    """
    base, data, posterior = MODELS.get(fit.record.base), fit.data, found.groups["posterior"]
    names = [name for name in base.restates if name not in posterior] if base else []
    names = [] if fit.is_outdated else names
    if fit.record.model_checksum is not None and not {"theta", "purity_logit"} & {*posterior, *names}:
        names.append("theta")
    if found.method != "calibrated":
        names = [name for name in names if name == "theta"]
    if not names:
        return posterior
    composition = posterior["composition"]
    # Back to shares of the genes that these tumours have: the conversion scales each component.
    theta = composition.values / fit.on_all_genes(np.ones(composition.shape[-2:]))
    theta = shares(theta + _LEAST_SHARE)
    views = {
        "theta": lambda: (["component"], theta),
        "cancer_share": lambda: ([], data.components.purity(theta)),
        "mixture": lambda: (["normal"], shares(theta[..., data.components.normals])),
        "purity_logit": lambda: ([], logit(data.components.purity(theta))),
        "host_logit": lambda: (["member"], _host_logits(fit, theta)),
    }
    added = {}
    for name in names:
        if name in views:
            dims, values = views[name]()
        else:
            dims, fitted = list(map(str, fit.step1[name].dims[1:])), fit.step1[name].values
            values = np.broadcast_to(fitted, theta.shape[:2] + fitted.shape)
        if values.size:
            added[name] = (("chain", "draw", TUMOR, *dims), values)
    posterior = posterior.assign(added).assign_attrs({RESTATED: " ".join(added)})
    labels = {"normal": list(data.normals), **tissue_coords(data)}
    return posterior.assign_coords({dim: each for dim, each in labels.items() if dim in posterior.dims})


def _host_logits(fit: FitState, theta: Floats) -> Floats:
    """The fit's, each moved as far as its cell type's share of the non-tumour RNA is."""
    markers = MarkerGenes(fit.data, fit.step1)
    drawn, fitted = (
        shares(by_kind(fit.data, each)[..., :-1] + _LEAST_SHARE)
        for each in (theta, fit.step1["theta"].values)
    )
    return markers["host_logit"] + np.log(drawn / fitted)[..., markers.kind_of_member]
