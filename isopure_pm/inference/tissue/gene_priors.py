"""What is believed of each gene in the cancer and in each kind of host, before the cohort's regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.atlas.levels import INTERFERON_GENES, expressing, shipped_levels
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.priors import Priors
from isopure_pm.model.tissue.sources import Columns, MixedTumors

# How the references are read. What is believed of each gene beforehand is in `Priors`.
# Pure cancers meet no lymphocytes, so in a tumour they may have this many times more of interferon's genes.
_INDUCTION = 5.0
# A reference's zero only says that a gene is faint: it is raised by this part of the gene's level in tumours.
_SPILL, _TRACE_CPM = 0.05, 0.05
# Two atlases of tumours' cells, against one of healthy cells.
_TUMOR_CELLS_WEIGHT = 2 / 3
# Part of a gene's difference from the atlas's tumours is the platform's, and so holds in any cell.
_PLATFORM_PART, _MOST_DIFFERENCE = 0.4, 2.0
# What is over this many times the compartments' expected part is the cancer's, whatever other cancers do.
_HOST_LIMIT, _UNEXPLAINED_WEIGHT = 10.0, 0.3
# Pure cancers lack a gene if they have under this part of the tumours' level, and express it rarely if under
# this share of them do.
_LACKING_PART, _RARELY = 0.3, 0.06
_USUAL_PURE_SD, _PURE_SD_POWER = 0.75, 0.7
# The best mixture of the panel accounts for about half of a normal's variance.
_UNEXPLAINED, _NORMAL_POOLING = 0.5, 2


@dataclass(frozen=True)
class GenePriors:
    mean: Floats
    sd: Floats
    """gene × coefficient."""
    host_constants: Floats
    """gene × (`least_host_sd`, `most_host_sd`, `floor_kept`)."""


def gene_priors(data: ModelData, tumors: MixedTumors, unit: Floats, background: Floats) -> GenePriors:
    """`unit` is the share at which 1 CPM shows in a typical tumour, and `background` an array's own."""
    priors, floor = tumors.priors, tumors.priors.profile_floor_cpm
    seen = np.exp(np.log(tumors.measured + floor).mean(axis=0, dtype=float)) - floor + _TRACE_CPM
    names = symbols(data.genes)
    known = shipped_levels().reindex(names)
    typical = np.exp(shipped_atlas().genes["typical"].reindex(names).to_numpy())
    difference = np.nan_to_num(np.log(seen / (typical + _TRACE_CPM)))
    platform = np.exp(_PLATFORM_PART * difference.clip(-_MOST_DIFFERENCE, _MOST_DIFFERENCE))

    compartments = _compartment_levels(data, known) + _SPILL * np.fmin(seen, typical) + _TRACE_CPM
    compartments = compartments * platform + background / unit
    pure, often = _in_pure_cancers(data, known)
    pure = np.where(np.isnan(pure), seen, pure * platform + background / unit) + _TRACE_CPM

    # The tumours' level is divided as the references would divide it. Normal tissue takes no part in that:
    # its genes may be the cancer's lineage's, and the cohort has to tell.
    purity, amounts = np.median(tumors.purity), np.median(tumors.amounts, axis=0)
    hosted = amounts @ compartments
    unexplained = np.hypot(np.maximum(seen - _HOST_LIMIT * hosted, 0), _SPILL * seen)
    centre = seen * (pure + unexplained) * (purity + amounts.sum()) / (purity * (pure + unexplained) + hosted)
    lacking = 1 / (1 + (pure / (_LACKING_PART * seen + floor)) ** 2)
    never = lacking / (1 + (often / _RARELY) ** 2)

    hosts_own = never * hosted / (hosted + _UNEXPLAINED_WEIGHT * unexplained)

    at = Columns(len(compartments))
    mean, sd = np.zeros((at.count, seen.size)), np.full((at.count, seen.size), priors.host_scale_sd)
    of_normal = lacking * np.minimum(np.median(tumors.normal, axis=0) / seen, 1)
    mean[at.centre], sd[at.centre] = (
        np.log(centre),
        _between(priors.centre_sd, priors.centre_sd_of_normal, of_normal),
    )
    sd[at.normal_gain] = priors.normal_gain_sd
    responds, kept = names.isin(INTERFERON_GENES), _between(1.0, priors.cancer_keeps_of_host, hosts_own)
    mean[at.response] = kept * responds * priors.interferon_response_mean
    sd[at.response] = kept * np.where(responds, priors.interferon_response_sd, priors.response_sd)
    mean[at.compartment_cpm] = np.log(compartments)
    sd[at.compartment_cpm] = np.where(responds, priors.interferon_cpm_sd, priors.compartment_cpm_sd)

    variation = known["pure_sd"].fillna(_USUAL_PURE_SD).to_numpy() / _USUAL_PURE_SD
    mean[at.tau] = np.log(priors.tau_mean * variation**_PURE_SD_POWER)
    sd[at.tau] = _between(priors.tau_sd, priors.tau_sd_of_host, hosts_own)
    mean[at.normal_sd] = np.log(_normal_sd(shares(data.panel) / unit, priors))
    mean[at.compartment_sd] = np.log(
        _between(priors.compartment_scale, priors.compartment_scale_if_lacking, lacking)
    )
    bounds = (
        _between(priors.least_host_scale, 0.0, lacking),
        _between(priors.most_host_scale, priors.most_host_scale_if_lacking, never),
    )
    return GenePriors(mean.T.copy(), sd.T.copy(), np.column_stack([*bounds, kept]))


def _between(usual: float, other: float, part: Floats) -> Floats:
    return usual + part * (other - usual)


def _compartment_levels(data: ModelData, known: pd.DataFrame) -> Floats:
    """compartment × gene. Tumours' cells move the atlas's healthy ones, not a user's."""
    if data.compartment_profiles is None or data.gene_table is None:
        return np.empty((0, len(known)))
    levels = data.compartment_profiles.copy()
    for name, row in zip(data.compartments, levels, strict=True):
        if name in COMPARTMENTS:
            weight = _TUMOR_CELLS_WEIGHT * (1 - np.asarray(data.gene_table.get(f"supplied_{name}", 0)))
            row += weight * np.nan_to_num(known[name].to_numpy() - row)
    return levels


def _in_pure_cancers(data: ModelData, known: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each gene's level, and the share that express it. A compartment that left the model is the cancer."""
    lineage = known[[name for name in COMPARTMENTS if name not in data.compartments]].fillna(0).sum(axis=1)
    induced = _INDUCTION * known["pure"].fillna(0) * known.index.isin(INTERFERON_GENES)
    often = np.maximum(known["pure_often"].fillna(1), expressing(lineage + induced))
    return (known["pure"] + lineage).to_numpy(), np.asarray(often)


def _normal_sd(panel: Floats, priors: Priors) -> Floats:
    dof = max(len(panel) - 1, 0)
    variance = (
        np.log(panel + priors.profile_floor_cpm).var(axis=0, ddof=1) if dof else np.zeros(panel.shape[1])
    )
    pooled = (dof * variance + _NORMAL_POOLING * priors.normal_scale**2) / (dof + _NORMAL_POOLING)
    return np.sqrt(_UNEXPLAINED * pooled)
