"""The first step of a run: from the settings to the data that a model is declared on."""

import hashlib
from dataclasses import replace

import pandas as pd

from isopure_pm.data import align_to_reference, load_cohort, read_purity, read_sample_table
from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.data.cohort import Cohort
from isopure_pm.data.gene_list import read_gene_list
from isopure_pm.data.limits import check_fit_size
from isopure_pm.data.samples.estimates import read_estimates
from isopure_pm.data.samples.own_normals import tumor_rows
from isopure_pm.model.data import ModelData
from isopure_pm.purify.run import Run
from isopure_pm.purify.settings import Settings
from isopure_pm.purify.state import FitState
from isopure_pm.runtime import spill


def read_input(run: Run) -> ModelData:
    """The tumours, with their panel or on the saved fit's genes, and all that is known of them."""
    given = run.settings
    with run.timed("read", "Reading"):
        cohort = _with_normals(given) if run.saved is None else _on_saved_genes(given, run.saved)
        run.note(*cohort.notes)
        run.checksums, run.unmatched, run.gene_ids = dict(cohort.checksums), cohort.unmatched, cohort.gene_ids
        of_rna, of_cells = _known_purities(run, cohort.tumors.columns)
        data = ModelData.from_frames(
            cohort.tumors, cohort.normals, cohort.origins, of_rna, cohort.sample_table, of_cells
        )
        run.submitted = list(data.samples)
        run.estimates = read_estimates(given.estimates, data.samples, given.estimates_column)
        if given.genes is not None:
            run.listed_genes, notes = read_gene_list(given.genes, data.genes)
            run.note(*notes)
        if given.cell_types is not None:
            types = run.preparation.cell_types = read_cell_types(
                given.cell_types, data.genes, given.cell_type_column, given.gene_map
            )
            run.recorded["cell_types"], run.checksums["cell_types"] = list(types.profiles), types.checksum
            run.note(*types.notes)
    return data


def _with_normals(given: Settings) -> Cohort:
    return load_cohort(
        given.tumors,
        given.normals,
        sample_sheet=given.sample_sheet,
        normal_column=given.normal_column,
        normal_value=given.normal_value,
        no_normals=given.no_normals,
        origins=given.origins,
        input_scale=given.input_scale,
        gene_map=given.gene_map,
    )


def _on_saved_genes(given: Settings, saved: FitState) -> Cohort:
    panel = saved.reference.data
    cohort = align_to_reference(
        given.tumors,
        panel.genes,
        input_scale=given.input_scale,
        gene_map=given.gene_map,
        gene_ids=saved.gene_ids,
    )
    held = 0 if spill.is_mapped(saved.data.tumors) else saved.data.tumors.nbytes + saved.step2.nbytes
    check_fit_size(*cohort.tumors.shape, beside=held)
    sheet, samples = (
        cohort.sample_table if given.sample_sheet is None else given.sample_sheet,
        cohort.tumors.columns,
    )
    if sheet is not None:
        sheet = tumor_rows(read_sample_table(sheet, samples=samples), samples, panel.normals)
    return replace(cohort, sample_table=sheet)


def _known_purities(run: Run, samples: pd.Index) -> tuple[pd.Series | None, pd.Series | None]:
    """As shares of RNA and as shares of cells. At least one of the two is None."""
    if run.settings.purity is None:
        return None, None
    known = read_purity(run.settings.purity, samples, column=run.settings.purity_column)
    # Of the values as they were read, so that a file, a Series and a dict are treated alike.
    run.checksums["purity"] = hashlib.sha256(known.to_numpy(dtype=float).tobytes()).hexdigest()
    if known.attrs["of_rna"] or not run.steps.model.counts_cells:
        return known, None
    run.note(
        "The known purities are taken for shares of cells. If they are of RNA, say RNA in their heading."
    )
    return None, known
