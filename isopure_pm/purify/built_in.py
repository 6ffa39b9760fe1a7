"""The entries of the built-in models. Their declarations import PyMC, so each waits until it is needed."""

from dataclasses import replace
from functools import partial

from isopure_pm.inference import evenprior, published, robust, tissue
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.tissue.cell_types import divide
from isopure_pm.inference.tissue.compartments import with_markers
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.purify.model import Declarations, Model, SamplingTarget, Words
from isopure_pm.purify.own_compartments import as_fitted, as_normals
from isopure_pm.qc.solution import bound_checks, cohort_checks, count_checks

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


def _declare_tissue() -> Declarations:
    from isopure_pm.inference.nuts import profiles
    from isopure_pm.inference.tissue.declared_posterior import with_posterior
    from isopure_pm.model import posterior, tissue
    from isopure_pm.model.tissue.step2_model import gene_levels

    target = SamplingTarget(
        Declaration(posterior.tissue, separable=True),
        "The target is the tissue model's step 1, the model that the fit maximises.",
        profiles.tissue,
        "Cancer profiles were drawn from step 2's posterior at each draw of θ, and do not act back on it.",
        other_genes=profiles.tissue_log_probabilities,
        held_words="The genes, their levels and noise, the priors and the panel are held at the fit.",
        with_cohort=Declaration(partial(posterior.tissue, cohort=True)),
        cohort_words="The tumours share their systematic errors, and a factor on the markers' noise.",
    )
    return Declarations(tissue.step1, tissue.step2, target, gene_levels, with_posterior)


TISSUE = Model(
    name="tissue",
    declare=_declare_tissue,
    solver=tissue,
    prepare=prepare,
    add_compartments=with_markers,
    divide=divide,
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
    checks=(cohort_checks,),
    needs_normals=False,
    counts_cells=True,
    separable=True,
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
)


def _declare_isopure() -> Declarations:
    from isopure_pm.inference.nuts import profiles
    from isopure_pm.model import isopure, posterior

    target = SamplingTarget(
        Declaration(posterior.isopure, separable=True),
        f"The target is the published mixture, with θ ~ Dirichlet(ν). {PATIENTS_VARY}",
        profiles.isopure,
        "Cancer profiles were drawn exactly at each draw.",
        held_words="The reference cancer profile m, ν and the panel are held at the fit.",
        with_cohort=Declaration(partial(posterior.isopure, cohort=True)),
        cohort_words="The cohort has unknowns too: ν − 1 ~ Exponential(0.2), the share of normal tissue in m "
        "~ Beta(1.5, 15), and a typical κ, which takes κ's prior and around which each κ has a log SD of 1.",
    )
    return Declarations(isopure.step1, isopure.step2, target)


ISOPURE = Model(
    name="isopure",
    declare=_declare_isopure,
    solver=published,
    checks=(cohort_checks, count_checks, bound_checks),
    view=as_fitted,
    restates=("theta",),
    mends=False,
    words=Words(
        method=f"The ISOpure {_METHOD} the shared one.",
        shrinkage="The published step 2 draws every profile strongly toward the cohort's, so purified "
        "profiles understate the differences between patients.",
        on_counts=True,
        origins_in_prior=True,
    ),
)


def _declare_evenprior() -> Declarations:
    from isopure_pm.model.evenprior import step2

    paper = _declare_isopure()
    return replace(paper, step2=step2, target=replace(paper.target, draw_profiles=None, profile_words=""))


EVENPRIOR = replace(
    ISOPURE,
    name="evenprior",
    declare=_declare_evenprior,
    solver=evenprior,
    words=replace(
        ISOPURE.words,
        method=f"The ISOpure-evenprior {_METHOD} equal expression of all genes.",
        shrinkage="The evenprior step 2 draws every profile toward equal expression of all genes. It is the "
        "paper's control, and is not meant for analysis.",
    ),
)


def _declare_robust() -> Declarations:
    from isopure_pm.inference.nuts import profiles
    from isopure_pm.model import posterior, robust

    target = SamplingTarget(
        Declaration(posterior.robust, separable=True),
        "The target is the robust model's step 1 without its anchor: purity ~ Uniform(0, 1), the normals' "
        "shares ~ Dirichlet(1), an offset ~ Normal(0, 1), and Student-t departures of each patient from the "
        "mixture, scaled by a factor ~ LogNormal(0, 0.5).",
        profiles.robust,
        "Cancer profiles were drawn from step 2's model at each draw of θ.",
        held_words="The reference cancer profile m, each gene's noise and the panel are held at the fit.",
        with_cohort=Declaration(partial(posterior.robust, cohort=True)),
        cohort_words="The cohort has unknowns too: the share of normal tissue in m ~ Beta(1.5, 15), a factor "
        "on all noise ~ LogNormal(0, 0.5), and a Beta for purity whose shapes less 1 are Exponential(0.2).",
    )
    return Declarations(robust.step1, robust.step2, target)


ROBUST = Model(
    name="robust",
    declare=_declare_robust,
    solver=robust,
    checks=(cohort_checks, bound_checks),
    view=as_normals,
    restates=("cancer_share", "mixture", "offset"),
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
)
