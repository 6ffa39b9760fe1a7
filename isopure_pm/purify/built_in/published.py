"""ISOpure as published, and the paper's control with an even prior."""

from dataclasses import replace
from functools import partial

from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.purify.checks.suites import cohort_checks, count_checks, solution_checks
from isopure_pm.purify.own_compartments import as_fitted
from isopure_pm.purify.spec import ModelSpec, SamplingTarget, Words, later

PAPER = "Quon et al. 2013"
PATIENTS_VARY = (
    "Each patient's own cancer and normal profiles are unknown, Dirichlet around their expected ones with a "
    "concentration κ ~ LogNormal(log(10 × genes), 2), and are integrated out exactly."
)
_METHOD = (
    f"model ({PAPER}) treats each tumour's counts as a multinomial draw from a mixture of a cancer profile "
    "and the normal profiles, with Dirichlet priors. Step 1 estimates the mixing proportions with one cancer "
    "profile for all tumours; step 2 holds purity fixed and estimates each tumour's own cancer profile, "
    "under a prior centred on"
)

ISOPURE = ModelSpec(
    name="isopure",
    step1=later("isopure_pm.model.isopure:step1"),
    step2=later("isopure_pm.model.isopure:step2"),
    solver=later("isopure_pm.inference.published"),
    target=SamplingTarget(
        Declaration(later("isopure_pm.model.posterior:isopure"), separable=True),
        f"The target is the published mixture, with θ ~ Dirichlet(ν). {PATIENTS_VARY}",
        later("isopure_pm.inference.nuts.profiles:isopure"),
        "Cancer profiles were drawn exactly at each draw.",
        held_words="The reference cancer profile m, ν and the panel are held at the fit.",
        with_cohort=Declaration(partial(later("isopure_pm.model.posterior:isopure"), cohort=True)),
        cohort_words="The cohort has unknowns too: ν − 1 ~ Exponential(0.2), the share of normal tissue in m "
        "~ Beta(1.5, 15), and a typical κ, which takes κ's prior and around which each κ has a log SD of 1.",
        restates=("theta",),
    ),
    words=Words(
        method=f"The ISOpure {_METHOD} the shared one.",
        shrinkage="The published step 2 draws every profile strongly toward the cohort's, so purified "
        "profiles understate the differences between patients.",
        on_counts=True,
        origins_in_prior=True,
    ),
    checks=(cohort_checks, count_checks, solution_checks),
    view=as_fitted,
    likelihood_checks=(count_checks,),
    mends=False,
)

EVENPRIOR = replace(
    ISOPURE,
    name="evenprior",
    step2=later("isopure_pm.model.evenprior:step2"),
    solver=later("isopure_pm.inference.evenprior"),
    target=replace(ISOPURE.target, draw_profiles=None, profile_words=""),
    words=replace(
        ISOPURE.words,
        method=f"The ISOpure-evenprior {_METHOD} equal expression of all genes.",
        shrinkage="The evenprior step 2 draws every profile toward equal expression of all genes. It is the "
        "paper's control, and is not meant for analysis.",
    ),
)
