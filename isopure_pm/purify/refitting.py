"""A stored fit of an earlier tissue model, fitted again from the input that it holds."""

import pandas as pd

from isopure_pm.progress import Progress
from isopure_pm.purify.compartment_input import CompartmentInput
from isopure_pm.purify.fitting import purify_cohort
from isopure_pm.purify.inputs import TumorInput
from isopure_pm.purify.registry import AUTO, ModelSource, model_of
from isopure_pm.purify.state import FitState

REFITTED = (
    "The reference was fitted with an earlier tissue model, so it was fitted again from the input that it "
    "holds. To do that only once, fit it anew and save it."
)


def refitted(fit: FitState, model: ModelSource | None, progress: Progress) -> FitState:
    """Its input has been screened once, so nothing is refused now, and what fails is recorded."""
    model_of(fit, model)
    fit, data, settings = fit.passing(), fit.data, fit.record.settings
    types = None
    if "cell_types" in settings:
        types = pd.DataFrame(data.compartment_profiles, data.compartments, data.genes).T
    known = pd.Series(data.known_purity, data.samples, name="share of RNA").dropna()
    sheet = None if data.sample_table.columns.empty else data.sample_table
    return purify_cohort(
        TumorInput(fit.tumors, purity=known if len(known) else None, sample_sheet=sheet, ignore_checks=True),
        fit.normals if len(data.panel) else None,
        model=model or AUTO,
        no_normals=not len(data.panel),
        seed=settings["seed"],
        compartments=CompartmentInput(types, None, settings.get("cancer_lineage")),
        progress=progress,
    )
