"""A cancer that is itself a compartment is right with `cancer_lineage`, and never silently wrong without."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm import report
from isopure_pm.arrays import shares
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.atlas.levels import shipped_levels
from isopure_pm.inference.tissue import solve_step1
from isopure_pm.inference.tissue.lineage import meant_by
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.model.data import ModelData, Preparation
from isopure_pm.qc.lineage import check_lineage
from isopure_pm.qc.verdicts import Checklist

PURITIES = np.linspace(0.3, 0.95, 10)


def prepared(tumors, normals, **options):
    notes = []
    data = prepare(ModelData.from_frames(tumors, normals), Preparation(notes.append, **options))
    return data.subset(check_lineage(data, solve_step1(data).to_dataset(data), Checklist()))


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        *((name.upper(), name) for name in COMPARTMENTS[1:]),
        ("B-cell lymphoma", "b_plasma"),
        ("B cells", "b_plasma"),
        ("multiple myeloma", "b_plasma"),
        ("Hodgkin lymphoma", "b_plasma"),
        ("T-ALL", "lymphoid"),
        ("acute myeloid leukemia", "myeloid"),
        ("Lymphoma", "lymphoid b_plasma"),
        ("leukaemia", "lymphoid b_plasma myeloid"),
        ("liposarcoma", "fibroblast"),
        ("angiosarcoma", "endothelial"),
        ("Carcinoma", ""),
    ],
)
def test_ordinary_words(word, meant):
    assert meant_by(word) == tuple(meant.split())


@pytest.mark.parametrize("name", COMPARTMENTS)
def test_refused_in_a_cohort_alone_and_with_no_normals(carcinomas, cancer_of, name):
    tumors, _ = cancer_of(name, PURITIES)
    for some in (tumors, tumors.iloc[:, -1:]):
        for normals in (carcinomas.normals, carcinomas.normals.iloc[:, :0]):
            with pytest.raises(iso.InputError, match=f"--cancer-lineage {name}"):
                prepared(some, normals)


def test_lymphoid_finds_a_b_cell_cancer_and_apply_inherits_it(carcinomas, cancer_of, tmp_path):
    tumors, purity = cancer_of("b_plasma", PURITIES)
    fit = iso.fit(tumors, carcinomas.normals, cancer_lineage="lymphoid")
    assert (fit.purity - purity).abs().mean() < 0.06
    assert "b_plasma" not in fit.composition and "lymphoid" in fit.composition
    assert "cell_purity" not in fit.purity_table
    fit.save(tmp_path, report=False)
    applied = iso.load(tmp_path).apply(tumors.iloc[:, -2:])
    np.testing.assert_allclose(applied.purity, fit.purity[-2:], atol=1e-4)
    assert applied.record.settings["cancer_lineage"] == "lymphoid"


def test_the_wrong_lineage_is_refused_and_other_is_the_way_past(carcinomas, cancer_of):
    tumors, _ = cancer_of("b_plasma", PURITIES)
    with pytest.raises(iso.InputError, match="--cancer-lineage b_plasma"):
        prepared(tumors, carcinomas.normals, cancer_lineage="sarcoma")
    assert tuple(prepared(tumors, carcinomas.normals, cancer_lineage="other").compartments) == COMPARTMENTS


def test_one_among_carcinomas_is_named_and_apply_refuses_it_alone(carcinomas, cancer_of):
    lymphoma, _ = cancer_of("b_plasma", [0.95])
    fit = iso.fit(pd.concat([carcinomas.tumors, lymphoma], axis=1), carcinomas.normals)
    assert list(fit.withheld) == ["L0"] and np.isnan(fit.purity["L0"])
    assert report.plot_compartments(fit).axes and "mostly b_plasma cells" in fit.report()
    applied = fit.apply(pd.concat([carcinomas.tumors.iloc[:, :2], lymphoma], axis=1))
    assert list(applied.withheld) == ["L0"]
    with pytest.raises(iso.InputError, match=r"'L0' is .* --cancer-lineage b_plasma"):
        fit.apply(lymphoma)


def test_every_one_of_many_is_found_in_a_large_cohort(carcinomas, cancer_of):
    lymphomas, _ = cancer_of("b_plasma", np.full(50, 0.9))
    others = [carcinomas.tumors.add_prefix(str(copy)) for copy in range(7)]
    kept = prepared(pd.concat([lymphomas, *others], axis=1), carcinomas.normals)
    assert list(kept.samples) == [name for table in others for name in table]


@pytest.mark.parametrize("genes", ["PMEL MLANA TYR SOX10 S100B", "GFAP OLIG2 PTPRZ1 BCAN SOX2"])
def test_an_infiltrated_melanoma_or_glioma_passes_by_its_own_genes(carcinomas, cancer_of, genes):
    tumors, _ = cancer_of("lymphoid", np.full(6, 0.6))
    tumors.loc[["KRT8", "KRT18", "KRT19", "EPCAM", "CLDN4"]] = 0
    tumors = tumors.reindex(tumors.index.union(genes.split()), fill_value=0)
    with pytest.raises(iso.InputError, match="--cancer-lineage lymphoid"):
        prepared(tumors, tumors.iloc[:, :0])
    tumors.loc[genes.split()] = np.tile(tumors.median(), (5, 1)) * 10
    assert len(prepared(tumors, tumors.iloc[:, :0]).compartments) == 5


def test_mistakes_are_found_before_the_files_are_read(run, tmp_path):
    start = "fit", "absent.tsv", "absent.tsv", "--out", tmp_path / "out", "--cancer-lineage"
    status, text = run(*start, "lymhpoma")
    assert status == 2 and "does not know 'lymhpoma'" in text
    status, text = run(*start, "lymphoma", "--model", "isopure")
    assert status == 2 and "has no compartments" in text


def test_lymphoblasts_in_lung(shared_data):
    folder = shared_data / "blends" / "lymphoblast-in-lung"
    tumors, normals, truth = (
        pd.read_csv(folder / name, sep="\t", index_col=0)
        for name in ("tumors.tsv.gz", "normals.tsv.gz", "truth.tsv")
    )
    tumors, normals = tumors.iloc[:, :15], normals.iloc[:, :10]
    with pytest.raises(iso.InputError, match="--cancer-lineage b_plasma"):
        iso.fit(tumors, normals)
    assert (iso.fit(tumors, normals, cancer_lineage="lymphoma").purity - truth["purity"]).abs().mean() < 0.05


def test_a_lymphoma_keeps_the_genes_that_it_shares_with_t_cells(carcinomas, cancer_of, pure_cells):
    """No solid cancer has them, and one tumour cannot overrule a prior."""
    tumors, _ = cancer_of("b_plasma", [0.7])
    fit = iso.fit(tumors, carcinomas.normals, cancer_lineage="b_plasma", intervals=False)
    known = shipped_levels().reindex(tumors.index)
    shared = (known["pure"] < 2) & (known[["b_plasma", "lymphoid"]].min(axis=1) > 50)
    ratio = (fit.cancer_profiles["L0"] / tumors["L0"].sum() / shares(pure_cells["b_plasma"].to_numpy()))[
        shared
    ]
    assert shared.sum() >= 3 and 0.7 < ratio.median() < 1.4
