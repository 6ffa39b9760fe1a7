"""One patient's page."""

import re
from dataclasses import replace

import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.qc.verdicts import Check


@pytest.fixture(scope="module")
def infiltrated():
    return iso.simulate(13, 4, 1000, infiltrate=True, purity_range=(0.6, 0.9))


@pytest.fixture(scope="module")
def reference(infiltrated):
    return iso.fit(infiltrated.tumors.iloc[:, 1:], infiltrated.normals)


@pytest.fixture(scope="module")
def patient(infiltrated, reference):
    """With more genes of each kind than a sheet has room for."""
    tumor = infiltrated.tumors.iloc[:, [0]].set_axis(["<b>Patient</b> " + "7" * 170], axis=1).astype(float)
    genes = tumor.iloc[:, 0].nlargest(330).index[230:]
    tumor.loc[genes[:22]] *= 12
    tumor.loc[genes[22:30]] /= 100
    listed = [*genes[10:26], *genes[30:], *(f"ABSENT{number:020}" for number in range(99))]
    return reference.apply(tumor, genes=listed, estimates=pd.Series(0.5, tumor.columns, name="slide"))


def test_the_page_has_the_tables_numbers(visit, patient):
    page, trouble = visit(patient.report())
    tumor, outliers = patient.purity_table.iloc[0], patient.outliers.set_index("gene")
    assert page.inner_text("h1") == tumor.name and "Cancer was seen" in page.inner_text("#seen")
    shown = re.findall(r"[\d.]+", page.inner_text("#purity p"))
    assert shown == [f"{100 * x:.0f}" for x in (tumor.cell_purity, 0.9, tumor.cell_lower, tumor.cell_upper)]

    rows = page.locator("#outliers tr[data-gene]").all()
    assert {row.get_attribute("class") for row in rows} == {"over", "under"}
    for row in rows:
        gene, cells = outliers.loc[row.get_attribute("data-gene")], row.locator("td").all_inner_texts()
        numbers = [float(each) for each in re.findall(r"[\d.]+", " ".join(cells[4:]).replace(",", ""))]
        assert numbers == pytest.approx(
            gene[["level", "lower", "upper", "reference_median"]], rel=0.05, abs=1e-4
        )
        assert cells[0] == gene.symbol and ("higher" in cells[1]) == (gene.level > gene.reference_median)

    shares = page.locator("#make-up td:nth-child(2)").all_inner_texts()
    expected = 100 * patient.cell_types.iloc[0]
    assert [float(share.lstrip("<")) for share in shares] == pytest.approx(expected, rel=0.05, abs=0.01)
    assert not trouble


def test_each_cell_type_is_placed_in_the_reference(visit, patient, reference):
    page, _ = visit(patient.report())
    cells = page.locator("#make-up td:nth-child(5)").all_inner_texts()
    shown = [float({"lowest": 0, "highest": 100}.get(cell, cell)) for cell in cells]
    below = 100 * (reference.cell_types < patient.cell_types.iloc[0]).mean()
    assert shown == pytest.approx(below, abs=20)


def test_the_fullest_page_prints_on_two_sheets(check_layout, patient):
    failed = [
        Check(f"check_{number}", False, "A finding, and what to do about it. " * 6) for number in range(3)
    ]
    fullest = replace(patient, record=replace(patient.record, checks=failed))
    for first, second in check_layout(fullest.report()).values():
        assert "For research only" in first and "3 checks failed" in first and "Not measured" in first
        assert "For research only" in second and "Fibroblasts" in second and "Check 2" in second


def test_a_lone_tumour_is_set_against_the_shipped_ranges(infiltrated, read):
    text = read(iso.fit(infiltrated.tumors.iloc[:, :1], no_normals=True))
    assert "The reference is TCGA tumours" in text and "and no normal samples" in text
    assert not re.search(r"\b0 normal|\bnan\b|None", text)


def test_a_model_without_cell_types(fit, cohort, read, with_errors):
    tumor = cohort.tumors.iloc[:280, [0]].set_axis(["new patient"], axis=1)
    applied = with_errors(fit.apply(tumor, estimates={"new patient": 0.5}, intervals=False), 0.02, 0.01)
    text, row = read(applied), 100 * applied.purity_table[["purity", "lower", "upper"]].iloc[0]
    assert f"Purity: {row.purity:.0f}% (90% interval {row.lower:.0f} to {row.upper:.0f}%)" in text
    assert "reference fitted earlier to 40 tumours and 8 normal samples, using 280 of its 300 genes" in text
    assert "is 50%" in text and not re.search(r"\bnan\b|\b1 tumours|Cancer was", text)
    assert not any(name in text for name in cohort.tumors.columns)


def test_a_cohorts_patient_gets_a_folder_that_names_nobody_else(reference, run, tmp_path):
    name, other, third = reference.data.samples[3:6]
    checks = [
        Check("samples_fit", False, f"These fit badly: {name!r}, {other!r}.", [name, other]),
        Check("told_from_normals", False, f"{third!r} is like a normal.", [third]),
    ]
    replace(reference, record=replace(reference.record, checks=checks)).save(tmp_path / "fit", report=False)
    (tmp_path / "genes.txt").write_text(gene := reference.tumors[name].idxmax())
    command = "report", tmp_path / "fit", "--genes", tmp_path / "genes.txt", "--out", tmp_path / "sent"
    assert run(*command, "--patient", name)[0] == 0
    sent = "".join(path.read_text() for path in (tmp_path / "sent").iterdir() if path.is_file())
    assert [each for each in [*reference.data.samples, *reference.data.normals] if each in sent] == [name]
    assert "1 check failed" in sent
    table = pd.read_csv(tmp_path / "sent" / "outliers.tsv", sep="\t")
    assert table.at[0, "level"] == pytest.approx(reference.cancer_profiles.at[gene, name])

    for arguments, cause in [
        ((*command, "--patient", other), "already holds a result"),
        ((*command, "--patient", "nobody", "--overwrite"), "no tumour 'nobody'"),
        (command, "go together"),
        (
            ("report", tmp_path / "fit", "--patient", name, "--out", tmp_path / "fit", "--overwrite"),
            "would be lost",
        ),
    ]:
        status, text = run(*arguments)
        assert status == 2 and cause in " ".join(text.split())
    assert name in (tmp_path / "sent" / "report.html").read_text()


def test_much_unknown_tissue_is_pointed_out(infiltrated, reference, read):
    tumor = infiltrated.tumors.iloc[:, [0]]
    applied = reference.apply(tumor, intervals=False)
    assert "like no known tissue" not in read(applied)
    theta = 0 * applied.step1["theta"]
    theta.loc[:, ["other_host", "cancer"]] = [[0.6, 0.4]]
    step1 = applied.step1.assign(theta=theta, other_mixture=0 * applied.step1["other_mixture"] + [0, 0, 0, 1])
    text = read(replace(applied, step1=step1, step2=applied.step2.assign(theta=theta)))
    assert "60% of the RNA is like no known tissue" in text
