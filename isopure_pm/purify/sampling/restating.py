"""Give draws the names that the sampled model has for θ, so that PyMC finds them and draws no others."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import shares
from isopure_pm.model.compat import TUMOR
from isopure_pm.model.landmarks import by_kind, kinds_of
from isopure_pm.purify.registry import MODELS
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import RESTATED, Uncertainty

_LEAST_SHARE = 1e-12


def restated(fit: FitState, found: Uncertainty) -> xr.Dataset:
    """The draws, with the unknowns that calibrated draws, and NUTS's of format 1, hold only as `composition`.

    A tumour's other unknowns that the fit has, such as its offset, are the fit's in every draw.
    """
    base, data, posterior = MODELS.get(fit.record.base), fit.data, found.groups["posterior"]
    names = [name for name in base.target.restates if name not in posterior] if base else []
    if fit.record.model_checksum is not None and not {"theta", "parts"} & {*posterior, *names}:
        names.append("theta")
    if found.method != "calibrated":
        names = [name for name in names if name == "theta"]
    if not names:
        return posterior
    composition = posterior["composition"]
    # Back to shares of the genes that these tumours have: the conversion scales each component.
    theta = composition.values / fit.on_all_genes(np.ones(composition.shape[-2:]))
    theta, kinds = shares(theta + _LEAST_SHARE), kinds_of(data)
    views = {
        "theta": lambda: (["component"], theta),
        "cancer_share": lambda: ([], data.components.purity(theta)),
        "mixture": lambda: (["normal"], shares(theta[..., data.components.normals])),
        "parts": lambda: (["kind"], by_kind(data, theta)),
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
    labels = {"normal": list(data.normals), "kind": kinds.labels}
    return posterior.assign_coords({dim: each for dim, each in labels.items() if dim in posterior.dims})
