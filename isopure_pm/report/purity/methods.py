"""The methods paragraph, and the settings that go with it. Each says only what this fit did."""

import numpy as np
import pandas as pd

from isopure_pm.data.atlas.patients import count_in_atlas
from isopure_pm.data.names import count
from isopure_pm.data.transforms import SCALES
from isopure_pm.purify.built_in import PAPER
from isopure_pm.purify.registry import AUTO, base_of
from isopure_pm.purify.state import FitState


def methods_paragraph(fit: FitState) -> str:
    sentences = [_design(fit), *_preparation(fit), _model(fit), *_compartments(fit), *_estimation(fit)]
    if fit.uncertainty is not None:
        sentences.append(fit.uncertainty.description)
    sentences.append("Purity is the share of a sample's RNA attributed to cancer, not a share of its cells.")
    if "cell_purity" in fit.purity_table:
        sentences.append("Cell purity is the share of cells that DNA would show, as calibrated on TCGA.")
    if seen := in_training(fit, fit.data.samples):
        sentences.append(
            "The model's constants were fitted to TCGA's expression and purities from DNA. That training set "
            f"holds the patients of {count(seen, 'tumour')} here, whose agreement with DNA is therefore "
            "not an independent test."
        )
    return " ".join(sentences)


def in_training(fit: FitState, samples: pd.Index) -> int:
    """How many of these tumours helped to fit the constants that this fit used."""
    return count_in_atlas(samples) if base_of(fit).counts_cells else 0


def named_lineage(fit: FitState) -> str | None:
    """The user's word for the cancer, if it took a compartment out of the model."""
    table = fit.data.gene_table
    taken = table is not None and "lineage_cpm" in table and table["lineage_cpm"].any()
    return fit.record.settings.get("cancer_lineage") if taken else None


def settings(fit: FitState) -> dict[str, str]:
    record = fit.record
    shown = {"model": record.model, "solver": record.solver}
    shown |= {
        "model asked for" if name == "model" else name.replace("_", " "): ", ".join(map(str, value))
        if isinstance(value, list)
        else str(value)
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


def _design(fit: FitState) -> str:
    tumors, genes = fit.data.tumors.shape
    versions = fit.record.versions
    start = (
        f"Tumour purity and cancer expression profiles were estimated for {count(tumors, 'tumour')} with "
        f"isopure-pm {versions['isopure-pm']} (PyMC {versions['pymc']}), "
    )
    normals = len(fit.data.panel)
    panel = count(normals, "normal sample") if normals else "no normal samples"
    if fit.applied_to is None:
        return f"{start}from {count(genes, 'gene')} and {'a panel of ' * bool(normals)}{panel}."
    known = len(fit.applied_to.data.genes)
    used = f"all its {known:,} genes" if genes == known else f"{genes:,} of its {known:,} genes"
    return (
        f"{start}against a reference fitted earlier to "
        f"{count(fit.applied_to.step1.sizes['sample'], 'tumour')} and {panel}, using {used}. All shared "
        "parameters were held at the reference's values, so each tumour was purified independently of the "
        "others."
    )


def _preparation(fit: FitState) -> list[str]:
    sentences = []
    if (scale := fit.record.settings["input_scale"]) != "linear":
        sentences.append(f"Values were converted from {SCALES[scale].formula} to the linear scale.")
    if base_of(fit).words.on_counts and fit.record.model_checksum is None:
        rescaled = "rescaled and rounded" if np.any(fit.data.scale != 1) else "rounded"
        sentences.append(f"Tumour values were {rescaled} to counts.")
    return sentences


def _model(fit: FitState) -> str:
    record = fit.record
    if record.model_checksum is None:
        return base_of(fit).words.method
    return (
        f"The model was a custom variant, {record.model} (SHA-256 {record.model_checksum[:12]}), of the "
        f"package's {record.base} model, which follows ISOpure ({PAPER}) in treating each tumour as a "
        "mixture of a cancer profile and the normal profiles. [Describe here how the variant differs.]"
    )


def _compartments(fit: FitState) -> list[str]:
    if not len(fit.data.compartments):
        return ["The genes allowed no compartments, so none was fitted."] * (not base_of(fit).needs_normals)
    names = ", ".join(fit.data.compartments)
    sentences = [f"The fit had {count(len(fit.data.compartments), 'compartment')} of other cells: {names}."]
    if types := fit.record.settings.get("cell_types"):
        sentences.append(f"Their profiles drew on a reference of {count(len(types), 'cell type')} [cite it].")
    if fit.division is not None:
        sentences.append(
            "A further model divided each compartment into cell types by their marker genes, given step 1's "
            "shares; its intervals are by Laplace's method, and include the compartment's error."
        )
    if lineage := named_lineage(fit):
        sentences.append(f"The cancer was declared to be {lineage}, so that lineage was no compartment.")
    if not len(fit.data.panel):
        sentences.append(
            "Without normals, normal tissue was read from the package's own profiles of organs."
            if fit.data.organs
            else "Without normals, any normal tissue in a tumour counts toward its share of cancer RNA."
        )
    return sentences


def _estimation(fit: FitState) -> list[str]:
    record, sentences = fit.record, []
    # Fits of format 1 could choose their model.
    if record.settings["model"] == AUTO and fit.applied_to is None:
        sentences.append(
            f"This model was chosen automatically, because {record.reason.partition('because ')[2]}"
        )
    if given := int(np.sum(~np.isnan(fit.data.known_purity))):
        sentences.append(f"Purity was fixed at a known value for {count(given, 'tumour')}.")
    if given := int(np.sum(~np.isnan(fit.data.known_cells))):
        sentences.append(f"A known share of cancer cells was an observation for {count(given, 'tumour')}.")
    if fit.data.origin_panel is not None and fit.applied_to is None:
        origins = f"{len(fit.data.origins):,} candidate tissues of origin"
        sentences.append(
            f"The fitted cancer profile was afterwards compared with {origins}."
            if not base_of(fit).words.origins_in_prior
            else f"The prior on the shared cancer profile was centred on a mixture of {origins}."
        )
    restarts = record.settings["restarts"] if fit.applied_to is None else 1
    starts = f", the best of {restarts} starts (seed {record.settings['seed']})" if restarts > 1 else ""
    stopped = "" if record.converged else "; the solver stopped short of convergence"
    sentences.append(f"Point estimates are maximum a posteriori (MAP){starts}{stopped}.")
    return sentences
