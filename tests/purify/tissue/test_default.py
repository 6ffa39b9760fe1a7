import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.genes import catalogue

CELLS = ["cell_purity", "cell_lower", "cell_upper"]


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(12, 6, 2000, infiltrate=True)


@pytest.fixture(scope="module")
def fit(cohort):
    return iso.fit(cohort.tumors, cohort.normals)


def width(fit):
    return (fit.purity_table["cell_upper"] - fit.purity_table["cell_lower"]).mean()


def test_the_default_is_tissue_with_five_compartments_and_a_share_of_cells(cohort, fit):
    assert (fit.model, fit.converged) == ("tissue", True)
    assert list(fit.composition) == [*cohort.normals, *COMPARTMENTS, "cancer"]
    np.testing.assert_allclose(fit.composition.sum(axis=1), 1)
    table = fit.purity_table
    assert table["cell_purity"].between(table["cell_lower"], table["cell_upper"]).all()
    assert fit.cell_purity.corr(cohort.cell_purity) > 0.9


@pytest.mark.parametrize("kind", ["ensembl", "entrez"])
def test_every_kind_of_gene_id_gives_the_same_result(cohort, fit, kind):
    path = catalogue.Path(catalogue.__file__).with_name("human.tsv.gz")
    ids = pd.read_csv(path, sep="\t", dtype=str).drop_duplicates("symbol").set_index("symbol")[kind]
    names = ids[cohort.tumors.index].fillna(cohort.tumors.index.to_series())
    renamed = iso.fit(cohort.tumors.set_axis(names), cohort.normals.set_axis(names))
    np.testing.assert_allclose(renamed.purity, fit.purity, atol=1e-3)
    np.testing.assert_allclose(renamed.cell_purity, fit.cell_purity, atol=1e-3)


def test_mouse_symbols_use_the_compartments_and_get_no_share_of_cells(cohort, fit):
    mouse = iso.fit(*(table.rename(str.capitalize) for table in (cohort.tumors, cohort.normals)))
    np.testing.assert_allclose(mouse.purity, fit.purity, atol=1e-6)
    assert not hasattr(mouse, "cell_purity")
    assert not set(CELLS) & set(mouse.purity_table)


@pytest.mark.parametrize("fault", ["unknown", "no markers"])
def test_without_markers_there_are_no_compartments_and_it_says_so(cohort, fault):
    tumors, normals = cohort.tumors, cohort.normals
    if fault == "unknown":
        tumors, normals = (table.rename(lambda gene: f"probe.{gene}.at") for table in (tumors, normals))
    else:
        tumors = tumors[shipped_atlas().genes["marker"].reindex(tumors.index) != "myeloid"]
    fit = iso.fit(tumors, normals)
    assert list(fit.composition) == [*normals, "cancer"]
    assert any("no compartments and no cell_purity" in note for note in fit.record.notes)
    with pytest.raises(iso.InputError, match="cell_purity"):
        fit.cell_purity  # noqa: B018
    with pytest.raises(iso.InputError, match="Give normals"):
        iso.fit(tumors, no_normals=True)


def test_no_normals_must_be_asked_for_and_widens_the_intervals(cohort, fit, run, tmp_path):
    cohort.tumors.to_csv(tmp_path / "tumors.csv")
    command = ["fit", tmp_path / "tumors.csv", "--out", tmp_path / "fit", "--no-report"]
    status, printed = run(*command)
    assert status == 2 and "--no-normals" in printed
    status, printed = run(*command, "--no-normals", "--model", "isopure")
    assert status == 2 and "needs normals" in printed
    status, printed = run(*command, "--no-normals")
    assert status == 0 and "share of cells" in printed and "share of RNA" in printed
    alone = iso.load(tmp_path / "fit")
    assert list(alone.composition) == [*COMPARTMENTS, "cancer"]
    assert set(CELLS) <= set(pd.read_csv(tmp_path / "fit" / "purity.tsv", sep="\t"))
    assert width(alone) > width(fit)
    np.testing.assert_allclose(alone.apply(cohort.tumors[["T003"]]).cell_purity, alone.cell_purity["T003"])


def test_normals_in_other_units_are_bridged(cohort, fit):
    lengths = np.exp(shipped_atlas().genes["length_effect"].reindex(cohort.normals.index).fillna(0))
    bridged = iso.fit(cohort.tumors, cohort.normals.div(lengths, axis=0))
    assert any("other units" in note for note in bridged.record.notes)
    assert not any("other units" in note for note in fit.record.notes)
    assert (bridged.purity - fit.purity).abs().mean() < 0.03


def test_apply_keeps_the_fits_calibration_and_widens_for_missing_genes(cohort, fit, tmp_path, monkeypatch):
    fit.save(tmp_path, report=False)
    monkeypatch.setitem(shipped_atlas().calibration, "intercept", 0.1)
    loaded = iso.load(tmp_path)
    again = loaded.apply(cohort.tumors)
    np.testing.assert_allclose(again.purity_table[CELLS], fit.purity_table[CELLS], atol=1e-6)
    assert width(loaded.apply(cohort.tumors.sample(frac=0.7, random_state=0))) > width(fit)


def test_a_sample_with_no_other_cells_is_pure(cohort):
    pure = iso.fit(cohort.cancer_profiles, no_normals=True)
    assert pure.purity.min() > 0.9
    assert pure.cell_purity.median() > 0.8
