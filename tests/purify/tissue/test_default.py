import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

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
    """As a logit: on the plain scale it also changes with the estimate."""
    return (logit(fit.purity_table["cell_upper"]) - logit(fit.purity_table["cell_lower"])).mean()


def test_the_default_is_tissue_with_five_compartments_and_a_share_of_cells(cohort, fit):
    assert (fit.model, fit.converged) == ("tissue", True)
    assert list(fit.composition) == [*cohort.normals, *COMPARTMENTS, "other_host", "cancer"]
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


def test_mouse_symbols_use_the_compartments_and_get_no_share_of_cells(cohort):
    mouse = iso.fit(*(table.rename(str.capitalize) for table in (cohort.tumors, cohort.normals)))
    assert list(mouse.composition) == [*cohort.normals, *COMPARTMENTS, "cancer"]
    assert (mouse.purity - cohort.purity).abs().mean() < 0.05
    assert not hasattr(mouse, "cell_purity")
    assert not set(CELLS) & set(mouse.purity_table)


def test_unknown_genes_are_refused_with_the_remedies(cohort):
    tumors, normals = (
        table.rename(lambda gene: f"probe{gene}x") for table in (cohort.tumors, cohort.normals)
    )
    for panel in ({"normals": normals}, {"no_normals": True}):
        with pytest.raises(iso.InputError, match=r"map of the IDs.*--model robust"):
            iso.fit(tumors, **panel)
    assert list(iso.fit(tumors, normals, ignore_checks=True).composition) == [*normals, "cancer"]


def test_missing_markers_cost_precision_and_no_compartment(cohort, fit):
    marker = shipped_atlas().genes["marker"].reindex(cohort.tumors.index)
    fewer = iso.fit(cohort.tumors[marker != "myeloid"], cohort.normals)
    assert list(fewer.composition) == list(fit.composition)
    assert any("mark myeloid cells" in note for note in fewer.record.notes)
    assert (fewer.purity - fit.purity).abs().mean() < 0.06
    with pytest.raises(iso.InputError, match=r"Too few.*--model robust"):
        iso.fit(cohort.tumors[marker.isna()], cohort.normals)


def test_a_results_own_purity_column_is_of_rna(cohort, fit, tmp_path):
    fit.purity_table.to_csv(tmp_path / "purity.tsv", sep="\t")
    again = fit.apply(cohort.tumors.iloc[:, :3], purity=tmp_path / "purity.tsv")
    np.testing.assert_allclose(again.purity, fit.purity[:3])


def test_known_purities_are_of_cells_unless_they_say_rna(cohort, fit):
    known = cohort.cell_purity[:8].rename("ABSOLUTE")
    aided = iso.fit(cohort.tumors, cohort.normals, purity=known)
    table, true_rna = aided.purity_table, (cohort.purity / (1 - cohort.purity)) / (known / (1 - known))
    assert (table["cell_purity"] - known).abs().max() < 0.04
    assert (table["purity"] - cohort.purity).abs().mean() < 0.05
    assert np.log(table["rna_per_cell"] / true_rna).abs().mean() < 0.3
    others = [(each.cell_purity - cohort.cell_purity)[8:].abs().mean() for each in (aided, fit)]
    assert others[0] < others[1]

    new = fit.apply(cohort.tumors.iloc[:, :2], purity=pd.Series({"T001": 0.4}, name="RNA_share"))
    assert new.purity["T001"] == pytest.approx(0.4)
    assert fit.apply(cohort.tumors.iloc[:, :2], purity={"T001": 0.4}).cell_purity["T001"] == pytest.approx(
        0.4, abs=0.04
    )


def test_a_sample_with_no_cancer_says_so_in_the_table_and_the_report(cohort):
    fit = iso.fit(cohort.tumors.join(cohort.normals.iloc[:, :1]), cohort.normals.iloc[:, 1:])
    table = fit.purity_table
    assert not table.loc["N001", "cancer_seen"] and table.loc["N001", ["lower", "cell_lower"]].max() < 0.1
    assert table["cancer_seen"][:-1][cohort.purity > 0.35].all()
    assert table["cancer_seen"].equals((table["lower"] > 0.1).rename("cancer_seen"))
    assert "Cancer was not seen in" in fit.report()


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
    assert list(alone.composition) == [*COMPARTMENTS, "other_host", "cancer"]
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
    monkeypatch.setitem(shipped_atlas().calibration, "score_intercept", 0.1)
    loaded = iso.load(tmp_path)
    again = loaded.apply(cohort.tumors)
    np.testing.assert_allclose(again.purity_table[CELLS], fit.purity_table[CELLS], atol=1e-6)
    assert width(loaded.apply(cohort.tumors.sample(frac=0.7, random_state=0))) > width(fit)


def test_a_sample_with_no_other_cells_is_pure(cohort):
    pure = iso.fit(cohort.cancer_profiles, no_normals=True)
    assert pure.purity.min() > 0.9
    assert pure.cell_purity.median() > 0.8
