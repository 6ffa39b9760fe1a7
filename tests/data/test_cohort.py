"""Matching genes, orientation, and samples on both sides."""

import hashlib
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import align_to_reference, gene_keys, load_cohort, read_expression
from isopure_pm.data.genes import catalogue
from tests.data.forms import FORMS, GENES, NORMALS, TUMORS, saved, tsv

# Names that say nothing about what they are.
PLAIN = pd.Index([f"f{number}" for number in range(300)])


def test_gene_keys():
    ids = [" tp53 ", "ENSG01.15", "ensg01.15_6", "ENSG01.15_PAR_Y", "AC004.1", "NA", 7157, 7157.0, "1e+05"]
    keys = ["TP53", "ENSG01", "ENSG01", "ENSG01_PAR_Y", "AC004.1", "NA", "7157", "7157", "100000"]
    assert list(gene_keys(ids)) == keys


def test_symbols_that_look_missing_stay_text(tmp_path):
    ids = ["NA", "nan", "TRUE", *PLAIN[3:]]
    assert list(read_expression(saved(tmp_path, tsv(TUMORS.set_axis(ids)))).index) == ids


def test_matched_genes_are_counted_and_the_rest_listed():
    cohort = load_cohort(TUMORS[2:], NORMALS[:-1], origins=NORMALS[1:] * 2)
    assert list(cohort.origins.index) == list(cohort.normals.index) == list(GENES[2:-1])
    assert "297 genes matched" in cohort.notes[-1]
    assert cohort.unmatched["missing_from"].to_dict() == {
        GENES[-1]: "normals",
        GENES[0]: "tumors, origins",
        GENES[1]: "tumors",
    }


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("repeated_ids", "summed the rows of 20 repeated IDs"),
        ("rows_without_id", "dropped 4 rows with no gene ID"),
        ("htseq_tallies", "'__no_feature', '__ambiguous'"),
        ("annotation", "'Entrez ID', 'Start', 'chr', 'gene_length'"),
        ("transposed", "was transposed"),
        ("star_folder", "'unstranded'"),
    ],
)
def test_changes_are_reported(name, note, tmp_path):
    assert note in " ".join(load_cohort(FORMS[name](tmp_path), NORMALS).notes)


@pytest.mark.parametrize("save", [False, True])
def test_the_row_numbers_of_a_sorted_frame_are_not_its_ids(save, tmp_path):
    frames = TUMORS.reset_index()[::-1], NORMALS[::-1].reset_index().sort_values("N001")
    sources = [saved(tmp_path, tsv(frame), str(i)) if save else frame for i, frame in enumerate(frames)]
    cohort = load_cohort(*sources)
    np.testing.assert_array_equal(cohort.tumors.loc[GENES], TUMORS)
    np.testing.assert_array_equal(cohort.normals.loc[GENES], NORMALS)


def test_a_total_is_known_by_its_values():
    with_total = pd.concat([TUMORS, TUMORS.sum().to_frame("Gesamt").T])
    assert list(read_expression(with_total).index) == list(GENES)


@pytest.mark.parametrize("shared", [0, 40])
def test_too_little_overlap_shows_ids_from_each_side(shared):
    with pytest.raises(InputError, match=rf"shared: {shared} of.*'f{shared}'.*'{GENES[shared]}'"):
        load_cohort(TUMORS, NORMALS.set_axis([*GENES[:shared], *PLAIN[shared:]]))


def test_a_panel_matches_a_whole_transcriptome():
    assert len(load_cohort(TUMORS[:55], NORMALS).tumors) == 55
    with pytest.raises(InputError, match="Too few genes"):
        load_cohort(TUMORS[:5], NORMALS)


def test_row_numbers_are_not_entrez_ids():
    entrez = np.random.default_rng(0).permutation(np.arange(20, 320))
    with pytest.raises(InputError, match="row numbers"):
        load_cohort(TUMORS.set_axis(range(1, 301)), NORMALS.set_axis(entrez))


@pytest.mark.parametrize("turned", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("ids", [PLAIN, pd.Index(range(1, 301)), pd.Index(["MAX", "GC", "SET", *PLAIN[3:]])])
def test_orientation_follows_the_shared_ids(turned, ids, tmp_path):
    frames = TUMORS.set_axis(ids).set_axis(list("123456"), axis=1), NORMALS.set_axis(ids)
    paths = [
        saved(tmp_path, tsv((frame.T if turn else frame).rename_axis(None)), name)
        for frame, turn, name in zip(frames, turned, "tn", strict=True)
    ]
    cohort = load_cohort(*paths)
    np.testing.assert_array_equal(cohort.tumors, TUMORS)
    np.testing.assert_array_equal(cohort.normals, NORMALS)


def test_orientation_follows_the_sample_hint():
    turned = TUMORS.set_axis(PLAIN).T.rename_axis(None)
    assert read_expression(turned, samples=["T001", "T002", "T009"]).shape == TUMORS.shape


def test_xenas_heading_does_not_transpose(tmp_path):
    assert read_expression(saved(tmp_path, tsv(TUMORS.set_axis(PLAIN), index_label="sample"))).shape == (
        300,
        6,
    )


def test_shared_sample_names_are_not_taken_for_genes():
    with pytest.raises(InputError, match="Too few genes"):
        load_cohort(TUMORS.set_axis(PLAIN), NORMALS.set_axis(TUMORS.columns[:4], axis=1).rename(hash))


def test_a_sample_on_both_sides_is_refused_but_a_pair_is_not():
    with pytest.raises(InputError, match=r"'N002'.*in both"):
        load_cohort(TUMORS.join(NORMALS["N002"]), NORMALS)
    paired = load_cohort(TUMORS, NORMALS.set_axis(TUMORS.columns[:4], axis=1))
    assert "separate samples" in paired.notes[-1]


def test_a_sample_with_nothing_on_the_shared_genes_is_named():
    with pytest.raises(InputError, match="shared gene is 0 in the empty sample 'T002'"):
        load_cohort(TUMORS.assign(T002=[500] + [0] * 299), NORMALS[1:])


def test_dates_become_symbols_again_only_where_sure(tmp_path):
    symbols = ["SEPT2", "MARCH5", "DEC1", "SEP15", "MARCH1", "MARC1", *PLAIN[6:]]
    dates = ["2-Sep", "Mar-05", "2024-12-01", "15-Sep", "1-Mar", "1-Mar", *PLAIN[6:]]
    cohort = load_cohort(saved(tmp_path, tsv(TUMORS.set_axis(dates))), NORMALS.set_axis(symbols))
    assert list(cohort.tumors.index) == symbols[:4] + symbols[6:]
    assert set(cohort.unmatched.index) == {"1-Mar", "MARCH1", "MARC1"}
    assert "spreadsheet turned" in " ".join(cohort.notes)


def test_checksums_are_those_of_the_files(tmp_path):
    path = saved(tmp_path, tsv())
    checksums = load_cohort(path, NORMALS).checksums
    assert checksums["tumors"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert checksums["normals"] != load_cohort(path, NORMALS + 1).checksums["normals"]


def test_new_tumours_take_the_references_order_and_spelling():
    new = TUMORS[10:].rename(lambda gene: gene.lower() + ".4")[::-1]
    aligned = align_to_reference(new["T001"], GENES[:-5])
    assert list(aligned.tumors["T001"].items()) == list(TUMORS["T001"][10:-5].items())
    assert "285 of the reference's 295 genes matched; 10 are missing" in aligned.notes[-1]
    assert aligned.unmatched["missing_from"].value_counts().to_dict() == {"tumors": 10, "reference": 5}
    with pytest.raises(InputError, match="Too few genes"):
        align_to_reference(TUMORS[:60], GENES)


KINDS = ["ensembl", "symbol", "entrez", "joined"]


@pytest.fixture(scope="module")
def real_ids():
    table = pd.read_csv(Path(catalogue.__file__).with_name("human.tsv.gz"), sep="\t", dtype=str)
    table = table.dropna(subset="entrez").drop_duplicates("symbol", keep=False)[:300]
    return table.assign(joined=table["symbol"] + "|" + table["entrez"])


@pytest.mark.parametrize(("first", "second"), list(permutations(KINDS, 2)))
def test_tables_match_across_kinds_of_id(first, second, real_ids):
    tumors, normals = TUMORS.set_axis(real_ids[first]), NORMALS.set_axis(real_ids[second])[::-1]
    cohort = load_cohort(tumors, normals, origins=2 * normals)
    assert list(cohort.normals.index) == list(real_ids[first]) and cohort.unmatched.empty
    np.testing.assert_array_equal(cohort.normals, NORMALS)
    np.testing.assert_array_equal(cohort.origins, 2 * NORMALS)
    np.testing.assert_array_equal(align_to_reference(normals, real_ids[first]).tumors, NORMALS)


def test_entrez_ids_under_a_made_up_heading_beat_the_row_numbers(tmp_path):
    ids = pd.Index(np.random.default_rng(0).choice(400_000, 300, replace=False) + 1, name="V1")
    frames = TUMORS.set_axis(ids), NORMALS.set_axis(ids)[::-1]
    cohort = load_cohort(*(saved(tmp_path, tsv(f.reset_index()), str(i)) for i, f in enumerate(frames)))
    np.testing.assert_array_equal(cohort.tumors, TUMORS)
    np.testing.assert_array_equal(cohort.normals, NORMALS)


def test_a_bad_sample_stays_a_sample():
    junk = TUMORS.assign(shuffled=TUMORS["T001"].to_numpy()[::-1], flat=5.5)
    assert list(read_expression(junk).columns) == list(junk.columns)


def test_tumours_alone():
    cohort = load_cohort(TUMORS, no_normals=True)
    assert cohort.tumors.shape == TUMORS.shape and cohort.normals.shape == (300, 0)
    sheet = dict.fromkeys(TUMORS, "tumor") | dict.fromkeys(NORMALS, "normal")
    marked = load_cohort(TUMORS.join(NORMALS), sample_sheet=pd.Series(sheet, name="type"), no_normals=True)
    assert list(marked.tumors.columns) == list(marked.sample_table.index) == list(TUMORS.columns)
    with pytest.raises(InputError, match="--no-normals"):
        load_cohort(TUMORS, NORMALS, no_normals=True)
