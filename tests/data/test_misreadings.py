"""Files that could pass for something else: each gives the clean values, or names the cause."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort, read_expression, read_sample_table
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.data.samples.outcomes import read_outcomes
from isopure_pm.data.sources.tcga import by_patient
from tests.data.forms import GENES, LENGTHS, TUMORS, saved, tsv
from tests.data.samples.test_normals import BOTH, check_split, sheet
from tests.data.sources.study import DAYS, DEAD, STAGES, check_cohort, check_outcomes
from tests.data.sources.test_geo import GSM, family, series_matrix

COUNTS = 8 * TUMORS
SCALED = COUNTS / np.linspace(0.7, 1.4, 6)
FPKM = SCALED.div(LENGTHS, axis=0)
HALVES = {"Responders": SCALED.iloc[:, :3].mean(axis=1), "Others": SCALED.iloc[:, 3:].mean(axis=1)}
WITH_EXTRAS = {
    "normalised after": COUNTS.join(SCALED.round(2).add_suffix("_norm")),
    "normalised first": SCALED.round(2).add_prefix("deseq ").join(COUNTS),
    "in another letter case": COUNTS.join(SCALED.rename(columns=lambda name: f"NORM.{name.lower()}")),
    "both marked": COUNTS.add_suffix(".a").join(SCALED.add_suffix(".b")),
    "numbered by R": COUNTS.join(SCALED.add_suffix(".1")),
    "logged": COUNTS.join(np.log2(SCALED + 1).round(3).add_suffix(" (lg)")),
    "FPKM": COUNTS.join(FPKM.add_suffix("_FPKM")),
    "raw and normalized": FPKM.add_prefix("Normalized ").join(COUNTS.add_prefix("Raw ")),
    "SARTools": COUNTS.join(SCALED.round().add_prefix("norm.")).assign(**HALVES).round(),
    "means under the groups' names": COUNTS.assign(**HALVES).round(2),
    "numbered means": COUNTS.assign(mean_1=FPKM.iloc[:, 0], mean_2=FPKM.iloc[:, 1]),
    "numbered groups": COUNTS.assign(G1=HALVES["Responders"], G2=HALVES["Others"]),
}


@pytest.mark.parametrize("name", WITH_EXTRAS)
def test_copies_and_means_are_no_samples(name):
    pd.testing.assert_frame_equal(
        read_expression(WITH_EXTRAS[name]), COUNTS, check_names=False, check_dtype=False
    )


@pytest.mark.parametrize("names", [["P1", "P2", "P3", "P1_norm", "P2_norm", "P3_norm"], list("abcdef")])
def test_samples_with_such_names_stay(names):
    assert list(read_expression(COUNTS.set_axis(names, axis=1))) == names


def test_a_sample_that_is_there_twice_stays_for_the_checks():
    twice = COUNTS.assign(**{"T001_b": COUNTS["T001"], "lung a": FPKM["T002"], "lung b": 2 * FPKM["T002"]})
    assert list(read_expression(twice)) == list(twice)


def test_dilutions_of_one_sample_in_another_stay():
    blends = {
        name: share * COUNTS["T001"] + (1 - share) * COUNTS["T002"]
        for name, share in [("half", 0.5), ("most", 0.8)]
    }
    assert list(read_expression(COUNTS.assign(**blends)))[-2:] == list(blends)


def test_a_signature_matrix_keeps_its_first_type():
    types = COUNTS.set_axis(["B.cells", "M.1", "M.2", "DC.1", "DC.2", "T.cells"], axis=1)
    types["B.cells"] = types["B.cells"].to_numpy()[::-1]
    assert list(read_cell_types(types, GENES).profiles) == list(types)


@pytest.mark.parametrize("names", ["B B.1 B.2 T T.1 T.2", "B...2 B...3 B...4 T...5 T...6 T...7"])
def test_cells_that_r_has_numbered_are_averaged(names):
    found = read_cell_types(COUNTS.set_axis(names.split(), axis=1), GENES).profiles
    np.testing.assert_allclose(found[["B", "T"]], COUNTS.T.groupby(list("BBBTTT")).mean().T)


def test_a_10x_folder_is_refused_with_the_way_forward(tmp_path):
    saved(tmp_path, "%%MatrixMarket", "matrix.mtx")
    with pytest.raises(InputError, match=r"Matrix Market.*h5ad"):
        read_cell_types(tmp_path, GENES)


def rcc(rows):
    lines = "".join(f"{kind},{gene},NM_1.1,{count}\n" for kind, gene, count in rows)
    return f"<Header>\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\n{lines}</Code_Summary>\n"


def test_a_plexset_lane_holds_several_samples_and_only_rna_counts(tmp_path):
    others = [("Positive", "POS_1", 9), ("SNV_VAR", "BRAF V600E", 7), ("Protein", GENES[0], 5000)]
    for lane in (0, 1):
        own = COUNTS.iloc[:, 3 * lane : 3 * lane + 3].T.to_numpy()
        rows = [(f"Endogenous{s + 1}s", *pair) for s in range(3) for pair in zip(GENES, own[s], strict=True)]
        saved(tmp_path, rcc(others + rows), f"plex/lane{lane}.RCC")
    read = read_expression(tmp_path / "plex")
    assert list(read) == [f"lane{lane}_{name}" for lane in (0, 1) for name in "ABC"]
    np.testing.assert_array_equal(read, COUNTS)
    one = saved(
        tmp_path, rcc(others + [("Endogenous", *pair) for pair in COUNTS["T001"].items()]), "T001.RCC"
    )
    assert read_expression(one).to_dict() == COUNTS[["T001"]].to_dict()


def test_stringties_tables_are_in_any_order_and_split_genes(tmp_path):
    for at, (name, values) in enumerate(TUMORS.items()):
        split = pd.concat([values.drop(GENES[at]), values[[GENES[at]] * 2] / 2]).sample(
            frac=1, random_state=at
        )
        table = pd.DataFrame({"Coverage": 1.5, "FPKM": 2.5, "TPM": split}).rename_axis("Gene ID")
        saved(tmp_path, tsv(table), f"{name}.gene_abund.tab")
    np.testing.assert_array_equal(read_expression(tmp_path).loc[GENES], TUMORS)


@pytest.mark.parametrize("cells", [[3.2], [0.5, 1.25, 7.7]])
def test_counts_with_a_few_fractions_are_counts(cells):
    counts = (COUNTS // 10).astype(float)
    counts.iloc[: len(cells), 0] = cells
    np.testing.assert_array_equal(read_expression(counts), counts)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("stored", "flag"), [(np.exp2, "linear"), (np.exp2, "log2"), (np.positive, "log2")])
def test_two_colour_ratios_are_refused_under_any_flag(known, stored, flag):
    rng = np.random.default_rng(0)
    genes = shipped_atlas().genes["typical"].dropna().index[::30]
    logs = pd.DataFrame(rng.normal(0, 0.9, (len(genes), 1)) + rng.normal(0, 0.5, (len(genes), 8)), genes)
    ratios = stored(logs.add_prefix("S").add_prefix("" if known else "x", axis=0))
    with pytest.raises(InputError, match="ratios"):
        load_cohort(ratios.iloc[:, :5], ratios.iloc[:, 5:], input_scale=flag)


def test_expression_around_1_is_no_ratio():
    level = shipped_atlas().genes["typical"].dropna()[::30]
    values = pd.DataFrame({"S1": np.exp(level - level.median()), "S2": np.exp(level - level.median()) * 1.1})
    np.testing.assert_array_equal(read_expression(values), values)


BESIDE = (
    "peritumoral|para-carcinoma|Paracancerous tissue|juxta-tumoral|tumor-free liver|tumour distant|non-HCC"
)
BESIDE += (
    "|tissue surrounding the tumor|uninvolved mucosa|distant from tumor|next to tumour|surgical margin|NT"
)


@pytest.mark.parametrize("label", BESIDE.split("|"))
def test_tissue_beside_a_tumour_is_normal(label):
    table = sheet("tissue", label, "tumor")
    check_split(load_cohort(BOTH, sample_sheet=table))
    assert load_cohort(BOTH, sample_sheet=table, no_normals=True).tumors.shape == TUMORS.shape


@pytest.mark.parametrize(
    "label", ["RCC", "ESCA", "pRCC", "seminoma", "distant metastasis", "non-small cell carcinoma", "Wilms"]
)
def test_a_diagnosis_beside_the_normals_is_a_tumour(label):
    check_split(load_cohort(BOTH, sample_sheet=sheet("tissue", "normal", label, bmi=["normal", "obese"] * 5)))


def test_a_patients_status_and_a_tumours_site_mark_no_normals():
    table = sheet(status=["TUMOR FREE", "WITH TUMOR"] * 5, site=["distal tumor", "proximal tumor"] * 5)
    check_split(load_cohort(BOTH, sample_sheet=table))
    with pytest.raises(InputError, match="--normal-column"):
        load_cohort(BOTH, sample_sheet=sheet("disease status", "TUMOR FREE", "WITH TUMOR"))


@pytest.mark.parametrize(
    "marks",
    [
        ("karyotype", "normal", "complex"),
        ("group", "control", "DMSO"),
        ("treatment", "NT", "DOX"),
        ("tissue", "normal", "tumor edge"),
    ],
)
def test_other_pairs_of_values_need_the_flags(marks):
    with pytest.raises(InputError, match="--normal-value"):
        load_cohort(BOTH, sample_sheet=sheet(*marks))


SEEN = pd.date_range("2005-01-07", periods=20, freq="170D")
DATES = {
    "digits": SEEN.strftime("%Y%m%d"),
    "day first": SEEN.strftime("%d%m%Y"),
    "written": SEEN.strftime("%d/%m/%Y"),
    "years": SEEN.year,
    "Excel's": (SEEN - pd.Timestamp("1899-12-30")).days,
    "R's": (SEEN - pd.Timestamp("1970-01-01")).days,
}


@pytest.mark.parametrize("form", DATES)
def test_a_date_is_no_survival_time(form):
    names = [f"P{number}" for number in range(20)]
    clinical = pd.DataFrame({"id": names, "time": DATES[form], "days": 400 * np.arange(20), "event": 1})
    with pytest.raises(InputError, match="looks like a date"):
        read_outcomes(clinical, names)
    assert read_outcomes(clinical, names, time="days").time.max() == 7600
    survivors = clinical.assign(days=2000 + 20 * np.arange(20))
    assert read_outcomes(survivors, names, time="days").time.min() == 2000


@pytest.mark.parametrize(("make", "stray"), [(series_matrix, "\r"), (series_matrix, "\r\n"), (family, "\r")])
def test_a_line_break_in_a_geo_cell_loses_nobody(make, stray, tmp_path):
    path = saved(tmp_path, make().replace("lung adeno", f"lung{stray}adeno"))
    check_outcomes(read_outcomes(path, GSM, time="days", event="status (0: alive)"))


@pytest.mark.parametrize("make", [series_matrix, family])
def test_a_stray_byte_matters_only_among_the_values(make, tmp_path):
    text = make().replace("Lung", "5 µg").replace("lung adeno", "µ adeno").replace(" end", " µ")
    check_cohort(load_cohort(saved(tmp_path, text.encode("latin-1"))))
    with pytest.raises(InputError, match=r"not UTF-8 text \(line 1"):
        read_expression(saved(tmp_path, tsv().replace("T001", "Tµ").encode("latin-1")))


def test_geos_second_channel_describes_the_samples_too(tmp_path):
    reference = "!Sample_characteristics_ch1" + '\t"tissue: pooled reference"' * 10 + "\n"
    path = saved(tmp_path, reference + series_matrix().replace("_ch1", "_ch2"))
    check_cohort(load_cohort(path))
    check_outcomes(read_outcomes(path, GSM, time="days", event="status (0: alive)"))
    assert set(read_sample_table(path)["tissue ch1"]) == {"pooled reference"}


def test_geoquerys_cells_lose_their_keys():
    rows = [[f"stage: {s}", f"days: {d}"][:: 1 if d > 100 else -1] for s, d in zip(STAGES, DAYS, strict=True)]
    table = pd.DataFrame(
        [*rows, ["stage: NA", "days: 5"]], GSM[:7], ["characteristics_ch1", "characteristics_ch1.1"]
    )
    table["event"] = [f"dead: {int(dead)}" for dead in (*DEAD, True)]
    for stage in ("characteristics_ch1", "stage"):
        outcomes = read_outcomes(table, GSM[:7], time="days", stage=stage)
        check_outcomes(outcomes)
        assert outcomes.dropped.to_dict() == {GSM[6]: "without a stage"}


def test_two_columns_with_one_key_keep_their_own_values():
    table = pd.DataFrame({"id": ["a", "b"], "os": "status: alive", "rfs": ["status: relapsed", "status: NA"]})
    read = read_sample_table(table).fillna("")
    assert (list(read["os"]), list(read["rfs"])) == (["alive", "alive"], ["relapsed", ""])


def test_tcgas_analytes_rank_as_in_firehose():
    order = [f"TCGA-ZZ-9000-01A-{rest}-07" for rest in ("11H-1000", "21R-2000", "11R-1000", "31T-3000")]
    assert list(by_patient(order[::-1])["TCGA-ZZ-9000"]) == order
