"""The tissue model, which is the default."""

from collections.abc import Iterator
from functools import partial

from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.purify.built_in.published import PAPER
from isopure_pm.purify.checks import Check, solution
from isopure_pm.purify.checks.suites import Evidence, cohort_checks
from isopure_pm.purify.spec import ModelSpec, SamplingTarget, Words, later


def _checks(seen: Evidence) -> Iterator[Check]:
    # The atlas fixes the scale of purity, and a purity near 1 is what a cell line should get.
    needless = ["enough_tumors"] * bool(len(seen.data.compartments))
    yield from (check for check in cohort_checks(seen) if check.name not in needless)
    yield solution.samples_fit(seen.data, seen.step1)


TISSUE = ModelSpec(
    name="tissue",
    step1=later("isopure_pm.model.tissue:step1"),
    step2=later("isopure_pm.model.tissue_profiles:step2"),
    solver=later("isopure_pm.inference.tissue"),
    prepare=later("isopure_pm.purify.tissue.preparation:prepare"),
    add_compartments=later("isopure_pm.purify.tissue.added_compartments:with_markers"),
    needs_normals=False,
    counts_cells=True,
    with_posterior=later("isopure_pm.inference.tissue.declared_posterior:with_posterior"),
    draw_errors=later("isopure_pm.inference.tissue.intervals:draw"),
    draw_purity=later("isopure_pm.inference.tissue.intervals:draw_purity"),
    divide=later("isopure_pm.purify.tissue.division:divide"),
    separable=True,
    target=SamplingTarget(
        Declaration(later("isopure_pm.model.posterior:tissue"), separable=True),
        "The target is the tissue model's step 1, the model that the fit maximises.",
        later("isopure_pm.inference.nuts.tissue_genes:profiles"),
        "Cancer profiles were drawn from step 2's posterior at each draw of θ, and do not act back on it.",
        other_genes=later("isopure_pm.inference.nuts.tissue_genes:log_probabilities"),
        held_words="The genes, their levels and noise, the priors and the panel are held at the fit.",
        with_cohort=Declaration(partial(later("isopure_pm.model.posterior:tissue"), cohort=True)),
        cohort_words="The tumours share their systematic errors, and a factor on the landmarks' noise.",
        restates=(
            "purity_logit",
            "host_logit",
            "mixture_z",
            "log_shown",
            "marker_level",
            "cancer_gene_level",
            "score_bias",
            "host_score",
            "log_rna",
            "hidden_rna",
        ),
    ),
    words=Words(
        method=f"The package's tissue model keeps the mixture and the two steps of ISOpure ({PAPER}), "
        "and adds immune and stromal compartments. Step 1 estimates the mixing proportions from marker genes "
        "of each kind of component; "
        "step 2 holds them fixed, regresses each gene on them across the cohort, and splits each measured "
        "value between the cancer and the other cells under Student-t priors on their logs, which draw on "
        "pure cancers and on the cohort's own programmes of genes.",
        shrinkage="Step 2 draws a gene toward the cohort's level as far as other cells hide it, so the least "
        "pure tumours look more typical than they are.",
    ),
    checks=(_checks,),
)
