"""A fit's checks, as its pages show them."""

from isopure_pm.purify.state import FitState
from isopure_pm.qc.verdicts import Check

_TOPICS = {
    "sound_samples": "Samples that fail",
    "sound_normals": "Normals that fail",
    "right_way_round": "Tumours and normals swapped",
    "same_tissue": "The panel's tissue",
    "determined": "What the samples can tell",
    "enough_tumors": "Size of the cohort",
    "told_from_normals": "Tumours against normals",
    "clean_panel": "The normal panel",
    "one_platform": "Platform",
    "counts_spread_out": "Dominant genes",
    "purity_within_bounds": "Scale of purity",
    "cancer_lineage": "The cancer's lineage",
    "samples_fit": "Fit of each sample",
    "sound_reference": "The reference",
    "converged": "Convergence",
    "chains_agree": "The sampler's chains",
    "enough_draws": "The number of draws",
    "no_divergences": "Divergences",
    "profile_chains_agree": "The draws of cancer profiles",
    "modes_found": "The approximation",
}


def all_checks(fit: FitState) -> list[Check]:
    """The fit's checks, then the sampler's."""
    return fit.record.checks + (fit.uncertainty.checks if fit.uncertainty else [])


def topic_of(check: Check) -> str:
    return _TOPICS.get(check.name, check.name.replace("_", " ").capitalize())
