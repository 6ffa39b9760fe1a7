"""The methods paragraph, and the settings that go with it. Each says only what this fit did."""

import numpy as np

from isopure_pm.api.fit import Fit
from isopure_pm.data.names import count

_PAPER = "Quon et al. 2013"
_MODELS = {
    "isopure": f"The ISOpure model ({_PAPER}) treats each tumour's counts as a multinomial draw from a "
    "mixture of a cancer profile and the normal profiles, with Dirichlet priors. Step 1 estimates the "
    "mixing proportions with one cancer profile for all tumours; step 2 holds purity fixed and estimates "
    "each tumour's own cancer profile, under a prior centred on the shared one.",
    "evenprior": f"The ISOpure-evenprior model ({_PAPER}) treats each tumour's counts as a multinomial draw "
    "from a mixture of a cancer profile and the normal profiles, with Dirichlet priors. Step 1 estimates "
    "the mixing proportions with one cancer profile for all tumours; step 2 holds purity fixed and "
    "estimates each tumour's own cancer profile, under a prior centred on equal expression of all genes.",
    "robust": f"The package's robust model keeps the mixture and the two steps of ISOpure ({_PAPER}), but "
    "not its multinomial likelihood. Step 1 estimates the mixing proportions with one cancer profile for "
    "all tumours, under Student-t errors on log expression with a scale for each gene that can widen with "
    "the cancer's share of it, and sets the scale of purity by assigning as much as possible to normal "
    "tissue; step 2 holds the proportions fixed and estimates each tumour's own cancer profile, shrinking "
    "each gene toward the shared profile by a variance estimated from the cohort.",
}
_UNLOGGED = {"log2": "log2(x)", "log2p1": "log2(x + 1)"}


def methods_paragraph(fit: Fit) -> str:
    sentences = [_design(fit), *_preparation(fit), _model(fit), *_estimation(fit)]
    if fit.uncertainty is not None:
        sentences.append(fit.uncertainty.description)
    sentences.append("Purity is the share of a sample's RNA attributed to cancer, not a share of its cells.")
    return " ".join(sentences)


def settings(fit: Fit) -> dict[str, str]:
    record = fit.record
    shown = {"model": record.model, "solver": record.solver}
    shown |= {
        "model asked for" if name == "model" else name.replace("_", " "): str(value)
        for name, value in record.settings.items()
    }
    if fit.uncertainty is not None:
        sampling = {
            "method": fit.uncertainty.method,
            "level": fit.uncertainty.level,
        } | fit.uncertainty.settings
        shown["sampling"] = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in sampling.items())
    shown["versions"] = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    checksums = record.input_checksums | ({"model": record.model_checksum} if record.model_checksum else {})
    return shown | {f"SHA-256 of {role.replace('_', ' ')}": value for role, value in checksums.items()}


def _design(fit: Fit) -> str:
    tumors, genes = fit.data.tumors.shape
    versions = fit.record.versions
    start = (
        f"Tumour purity and cancer expression profiles were estimated for {count(tumors, 'tumour')} with "
        f"isopure-pm {versions['isopure-pm']} (PyMC {versions['pymc']}), "
    )
    panel = count(len(fit.data.panel), "normal sample")
    if fit.applied_to is None:
        return f"{start}from {count(genes, 'gene')} and a panel of {panel}."
    known = len(fit.applied_to.data.genes)
    used = f"all its {known:,} genes" if genes == known else f"{genes:,} of its {known:,} genes"
    return (
        f"{start}against a reference fitted earlier to "
        f"{count(fit.applied_to.step1.sizes['sample'], 'tumour')} and {panel}, using {used}. All shared "
        "parameters were held at the reference's values, so each tumour was purified independently of the "
        "others."
    )


def _preparation(fit: Fit) -> list[str]:
    sentences = []
    if stored := _UNLOGGED.get(fit.record.settings["input_scale"]):
        sentences.append(f"Values were converted from {stored} to the linear scale.")
    if fit.record.base != "robust" and fit.record.model_checksum is None:
        rescaled = "rescaled and rounded" if np.any(fit.data.scale != 1) else "rounded"
        sentences.append(f"Tumour values were {rescaled} to counts.")
    return sentences


def _model(fit: Fit) -> str:
    record = fit.record
    if record.model_checksum is None:
        return _MODELS[record.model]
    return (
        f"The model was a custom variant, {record.model} (SHA-256 {record.model_checksum[:12]}), of the "
        f"package's {record.base} model, which follows ISOpure ({_PAPER}) in treating each tumour as a "
        "mixture of a cancer profile and the normal profiles. [Describe here how the variant differs.]"
    )


def _estimation(fit: Fit) -> list[str]:
    record, sentences = fit.record, []
    if record.settings["model"] == "auto" and fit.applied_to is None:
        sentences.append(
            f"This model was chosen automatically, because {record.reason.partition('because ')[2]}"
        )
    if given := int(np.sum(~np.isnan(fit.data.known_purity))):
        sentences.append(f"Purity was fixed at a known value for {count(given, 'tumour')}.")
    if fit.data.origin_panel is not None and fit.applied_to is None:
        origins = f"{len(fit.data.origins):,} candidate tissues of origin"
        sentences.append(
            f"The fitted cancer profile was afterwards compared with {origins}."
            if record.base == "robust"
            else f"The prior on the shared cancer profile was centred on a mixture of {origins}."
        )
    restarts = record.settings["restarts"] if fit.applied_to is None else 1
    starts = f", the best of {restarts} starts (seed {record.settings['seed']})" if restarts > 1 else ""
    stopped = "" if record.converged else "; the solver stopped short of convergence"
    sentences.append(f"Point estimates are maximum a posteriori (MAP){starts}{stopped}.")
    return sentences
