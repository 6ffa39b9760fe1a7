"""outliers.tsv against genes whose level in the cancer was set, and against real amplifications."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import percentileofscore

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.genes.drug_targets import CLINICAL_NAMES, MARKERS_IF_LOW, TARGETS_IF_HIGH
from isopure_pm.purify.ranges import PERCENTILES, percentile_of, percentiles, shipped_ranges
from isopure_pm.runtime import spill
from tests.cohorts import read_shared

# Model-labelled, from textbooks' markers.
IMMUNE_AND_STROMAL = """
    PTPRC CD2 CD3D CD3E CD4 CD8A NKG7 GZMB FOXP3 CD19 MS4A1 CD79A JCHAIN MZB1 CXCL13 CCL19 CXCL9 CCL5
    CD14 CD68 CD163 C1QA TYROBP LYZ MARCO MMP9 MMP12 CCL18 HLA-DRA CD74 FCGR3B S100A12 TPSAB1 CPA3 HBB
    COL1A1 COL1A2 COL3A1 COL11A1 DCN LUM FAP POSTN SFRP2 THY1 PDGFRB ACTA2 MYH11 DES RGS5 PECAM1 VWF CDH5
"""


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(31, 6, 1000, infiltrate=True, purity_range=(0.6, 0.9))


@pytest.fixture(scope="module")
def reference(cohort):
    return iso.fit(cohort.tumors.iloc[:, 1:], cohort.normals, intervals=False)


@pytest.fixture(scope="module")
def changed(cohort):
    """The first tumour, whose cancer has gained three genes and lost three; and its host one marker."""
    cancer, host, purity = (
        cohort.cancer_profiles.iloc[:, 0],
        cohort.normal_profiles.iloc[:, 0],
        cohort.purity.iloc[0],
    )
    atlas = shipped_atlas().genes.loc[cancer.index]
    own = cancer[(atlas["steady"] > 0) & (cancer > 0.7 * host)].nlargest(30).index
    gained, lost, marker = list(own[-3:]), list(own[:3]), host[atlas["marker"].notna()].idxmax()
    tumor = cohort.tumors.iloc[:, 0].astype(float)
    tumor[gained] += 19 * purity * cancer[gained]
    tumor[lost] = 0.01 * tumor[lost]
    tumor[marker] *= 30
    return tumor.round().to_frame(), gained, lost, 20 * cancer[gained]


def test_the_genes_that_were_changed_are_found_and_no_others(cohort, reference, changed):
    tumor, gained, lost, truth = changed
    applied = reference.apply(tumor, intervals=False)
    table, true = applied.outliers.set_index("gene"), cohort.cancer_profiles / cohort.cancer_profiles.sum()
    by_chance = table.index.intersection(true.index[true.iloc[:, 0] > 4 * true.median(axis=1)])
    table = table.drop(by_chance.difference([*gained, *lost]))
    assert table["call"].to_dict() == dict.fromkeys(gained, "over") | dict.fromkeys(lost, "under")
    assert table["percentile"].to_dict() == dict.fromkeys(gained, 100) | dict.fromkeys(lost, 0)
    assert table.loc[gained, "level"].to_numpy() == pytest.approx(truth, rel=0.35)

    level, sd = (
        each.loc[table.index].iloc[:, 0] for each in (applied.cancer_profiles, applied.cancer_profiles_sd)
    )
    assert np.allclose(table["level"], level)
    assert np.allclose(table["from_cancer"], applied.from_cancer.loc[table.index].iloc[:, 0])
    assert np.allclose(table[["lower", "upper"]].T, [level / 2 ** (1.645 * sd), level * 2 ** (1.645 * sd)])
    profiles = reference.cancer_profiles
    usual = (profiles / profiles.sum()).median(axis=1) * tumor.sum().item()
    assert table["reference_median"].to_numpy() == pytest.approx(usual[table.index], rel=0.35)


def test_the_depth_changes_only_the_unit(reference, changed):
    one, other = (reference.apply(changed[0] * times, intervals=False).outliers for times in (1, 2))
    assert one[["gene", "call"]].equals(other[["gene", "call"]])
    columns = ["level", "reference_median"]
    assert np.allclose(other[columns][one["call"] == "over"], 2 * one[columns][one["call"] == "over"], 0.02)


def test_a_sample_with_no_cancer_has_no_outlier(reference, cohort, changed):
    normal = cohort.normals.iloc[:, [0]].set_axis(["missed"], axis=1)
    normal.loc[changed[1]] *= 20
    applied = reference.apply(normal, genes=changed[1], intervals=False)
    assert not applied.purity_table["cancer_seen"].item()
    assert list(applied.outliers["call"]) == ["unclear"] * 3


def test_the_users_genes_come_first_and_are_saved(reference, changed, run, tmp_path):
    tumor, gained, lost, _ = changed
    plain = tumor.iloc[:, 0].drop([*gained, *lost]).nlargest(40).index[-1]
    reference.save(tmp_path / "cohort", report=False)
    tumor.to_csv(tmp_path / "tumor.csv")
    (tmp_path / "genes.txt").write_text(f"gene\n{plain.lower()}\n{lost[1]}\nNOSUCH1\n")
    arguments = tmp_path / "cohort", tmp_path / "tumor.csv", "--genes", tmp_path / "genes.txt"
    status, text = run("apply", *arguments, "--out", tmp_path / "new", "--no-report")
    assert status == 0 and "NOSUCH1" in text
    table = pd.read_csv(tmp_path / "new" / "outliers.tsv", sep="\t")
    assert list(table["gene"][:2]) == [plain, lost[1]] and list(table.index[table["listed"]]) == [0, 1]
    assert {*gained, *lost} < set(table["gene"])
    assert table["call"][1] == "under" and table["call"][0] in ("usual", "unclear")
    pd.testing.assert_frame_equal(iso.load(tmp_path / "new").outliers, table, check_dtype=False, rtol=1e-6)


def test_a_cohort_is_its_own_reference_in_blocks_of_any_size(reference, monkeypatch):
    genes = reference.tumors.median(axis=1).nlargest(5).index
    fit = reference.with_genes(genes)
    table = fit.outliers.query("listed")
    assert len(table) == 5 * 30
    for _, rows in table.groupby("gene"):
        ranks = (rows["level"] / rows["reference_median"]).rank()
        assert rows["percentile"].to_numpy() == pytest.approx(100 * (ranks - 1) / 29, abs=13)
        assert (rows["level"] / rows["reference_median"]).median() == pytest.approx(1)
    whole, blocks = fit.outliers, spill.blocks
    monkeypatch.setattr(spill, "blocks", lambda count, width, _: blocks(count, width, 7 * width))
    pd.testing.assert_frame_equal(fit.outliers, whole)


def test_without_a_reference_nothing_is_called():
    cohort = iso.simulate(4, 3, 100)
    fit = iso.fit(cohort.tumors, cohort.normals, model="isopure", intervals=False)
    assert fit.outliers.empty and {"sample", "gene", "symbol", "percentile"} < set(fit.outliers)
    asked = fit.with_genes(fit.genes.index[:1]).outliers
    assert list(asked["call"]) == ["unclear"] * 4 and asked["percentile"].isna().all()


def test_the_listed_genes_have_their_current_symbols_and_a_shipped_range():
    listed = [*TARGETS_IF_HIGH, *MARKERS_IF_LOW, *CLINICAL_NAMES]
    assert list(symbols(listed)) == listed and set(listed) < set(shipped_ranges().genes.index)


@given(st.lists(st.integers(0, 30) | st.none(), min_size=1, max_size=60).filter(any))
def test_percentiles_are_numpys(values):
    column = pd.DataFrame({"gene": values}, dtype=float)
    assert percentiles(column).iloc[0].to_numpy() == pytest.approx(np.nanpercentile(column, PERCENTILES))


@given(st.integers(0, 1000), st.floats(0, 0.5))
def test_a_percentile_is_near_the_share_of_tumours_below(seed, silent):
    rng = np.random.default_rng(seed)
    cohort = rng.lognormal(size=2000) * (rng.random(2000) > silent)
    values = np.r_[rng.lognormal(size=20), 0, 1e9]
    found = percentile_of(values, np.tile(np.percentile(cohort, PERCENTILES), (len(values), 1)))
    # Zeros that end between two stored percentiles are taken to end at the lower one.
    assert found == pytest.approx(percentileofscore(cohort, values, "mean"), abs=5 + 25 * (silent > 0.05))
    assert (np.diff(found[np.argsort(values)]) >= 0).all() and found[-1] == 100


def test_real_amplifications_lead_and_no_immune_or_stromal_gene_is_listed(shared_data):
    tumors, normals = read_shared(shared_data / "cohorts" / "tcga-lusc")
    levels = (tumors / tumors.sum()).set_axis(symbols(tumors.index))
    highest = {gene: levels.loc[gene].idxmax() for gene in ("ERBB2", "EGFR", "MET", "CDK4")}
    others = tumors.drop(columns=highest.values()).iloc[:, ::10]
    reference = iso.fit(others, normals, intervals=False)
    applied = reference.apply(tumors[list(highest.values())], intervals=False)
    alone = iso.fit(tumors[[highest["MET"]]], no_normals=True, intervals=False)
    for fit, gene in [*((applied, gene) for gene in highest), (alone, "MET")]:
        rows = fit.outliers.query(f"sample == '{highest[gene]}'")[:3]
        assert rows.set_index("symbol").at[gene, "call"] == "over"

    table = pd.concat([fit.outliers for fit in (reference, applied, alone)])
    assert not set(IMMUNE_AND_STROMAL.split()) & set(table["symbol"])
    assert applied.outliers.groupby("sample").size().median() < 100
