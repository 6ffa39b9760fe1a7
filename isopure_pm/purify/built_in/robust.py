"""The robust model."""

from functools import partial

from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.purify.built_in.published import PAPER
from isopure_pm.purify.checks.suites import cohort_checks, solution_checks
from isopure_pm.purify.own_compartments import as_normals
from isopure_pm.purify.spec import ModelSpec, SamplingTarget, Words, later

ROBUST = ModelSpec(
    name="robust",
    step1=later("isopure_pm.model.robust:step1"),
    step2=later("isopure_pm.model.robust:step2"),
    solver=later("isopure_pm.inference.robust"),
    target=SamplingTarget(
        Declaration(later("isopure_pm.model.posterior:robust"), separable=True),
        "The target is the robust model's step 1 without its anchor: purity ~ Uniform(0, 1), the normals' "
        "shares ~ Dirichlet(1), an offset ~ Normal(0, 1), and Student-t departures of each patient from the "
        "mixture, scaled by a factor ~ LogNormal(0, 0.5).",
        later("isopure_pm.inference.nuts.profiles:robust"),
        "Cancer profiles were drawn from step 2's model at each draw of θ.",
        held_words="The reference cancer profile m, each gene's noise and the panel are held at the fit.",
        with_cohort=Declaration(partial(later("isopure_pm.model.posterior:robust"), cohort=True)),
        cohort_words="The cohort has unknowns too: the share of normal tissue in m ~ Beta(1.5, 15), a factor "
        "on all noise ~ LogNormal(0, 0.5), and a Beta for purity whose shapes less 1 are Exponential(0.2).",
        restates=("cancer_share", "mixture", "offset"),
    ),
    words=Words(
        method=f"The package's robust model keeps the mixture and the two steps of ISOpure ({PAPER}), but "
        "not its multinomial likelihood. Step 1 estimates the mixing proportions with one cancer profile for "
        "all tumours, under Student-t errors on log expression with a scale for each gene that can widen "
        "with the cancer's share of it, and sets the scale of purity by assigning as much as possible to "
        "normal tissue; step 2 holds the proportions fixed and splits each measured value between the "
        "cancer and normal tissue, under Student-t priors on their logs with scales from the cohort.",
        shrinkage="The robust step 2 draws a gene toward the cohort's level as far as normal tissue hides "
        "it, so the least pure tumours look more typical than they are.",
    ),
    view=as_normals,
    checks=(cohort_checks, solution_checks),
)
