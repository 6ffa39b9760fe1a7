"""Whole, in chunks, on disk or on a cluster, a cohort gets the same numbers."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data import limits
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.purify import chunks, pipeline
from isopure_pm.runtime import spill
from isopure_pm.runtime.cluster import ClusterError
from isopure_pm.storage.staging import CHECKPOINT

COHORT = iso.simulate(48, 5, 400, seed=2)
TABLES = ("cancer_profiles", "normal_profiles", "from_cancer", "cancer_profiles_sd")
# The tissue model splits genes in single precision. Purities that agree to 1e-9 can round to neighbouring
# floats, 1.2e-7 apart, and the sums behind a profile's SD make that ten times as much or more.
SPLIT_TOLERANCE = 100 * float(np.finfo(np.float32).eps)


def assert_same(found, expected, samples=slice(None)):
    numbers = expected.purity_table.select_dtypes("number").loc[samples]
    np.testing.assert_allclose(found.purity_table[numbers.columns], numbers, rtol=0, atol=1e-6)
    for name in TABLES:
        ours, theirs = getattr(found, name), getattr(expected, name).loc[:, samples]
        pd.testing.assert_frame_equal(ours, theirs, rtol=SPLIT_TOLERANCE, atol=1e-6)


def read(folder, name):
    return pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0)


@pytest.fixture(scope="module")
def whole():
    return iso.fit(COHORT.tumors, COHORT.normals)


@pytest.fixture
def _large(monkeypatch):
    monkeypatch.setattr(spill, "LARGE_CELLS", 15_000)
    monkeypatch.setattr(spill, "BLOCK_CELLS", 2_000)
    monkeypatch.setattr(pipeline, "CORE_CELLS", 0)


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=2, protocol="tcp://", **options) as local:
        yield local


def after_chunks(count, action):
    """A progress callback."""
    calls = []

    def progress(stage, done, total):
        if stage == "Purifying each tumour" and done and (calls.append(done) or len(calls) == count):
            action()

    return progress


@pytest.mark.usefixtures("_large")
def test_on_disk_and_in_chunks_is_as_whole(whole, tmp_path):
    found = iso.fit(COHORT.tumors, COHORT.normals, work_folder=tmp_path)
    assert spill.is_mapped(found.step2["c"].values) and not list(tmp_path.iterdir())
    assert_same(found, whole)
    assert found.converged and "on 8 of the 48 tumours" in found.checks["converged"].sentence


@pytest.mark.usefixtures("_large")
def test_a_large_cohort_from_file_to_folder(whole, run, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "CORE_TUMORS", 24)
    monkeypatch.setattr("isopure_pm.report.purity.changes._DESCRIBED_CELLS", 0)
    monkeypatch.setattr("isopure_pm.report.purity.changes._FEWEST_DESCRIBED", 12)
    tumors = COHORT.tumors.copy()
    tumors["T007"] = np.random.default_rng(0).permutation(tumors["T007"])
    tumors.to_csv(tmp_path / "t.tsv", sep="\t")
    COHORT.normals.to_csv(tmp_path / "n.tsv", sep="\t")
    out = tmp_path / "out"
    assert run("fit", tmp_path / "t.tsv", tmp_path / "n.tsv", "--out", out)[0] == 0

    assert "describes 12 tumours" in (out / "report.html").read_text(encoding="utf-8")
    fit = iso.load(out)
    assert spill.is_mapped(fit.data.tumors) and list(fit.withheld) == ["T007"]
    assert any("48 tumours share was estimated from 2" in note for note in fit.record.notes)
    assert (fit.purity - COHORT.purity).abs().mean() < 1.3 * (whole.purity - COHORT.purity).abs().mean()
    for name in TABLES:
        np.testing.assert_allclose(read(out, name), getattr(fit, name), rtol=1e-8, atol=5.1e-5)
    np.testing.assert_allclose(read(out, "genes")["from_cancer"], fit.genes["from_cancer"], atol=1e-8)
    columnar = pd.read_parquet(out / "cancer_profiles.parquet").set_index("gene")
    assert list(columnar) == list(tumors)
    np.testing.assert_allclose(columnar, fit.cancer_profiles, rtol=1e-6)
    assert_same(fit.apply(tumors[["T020"]]), fit, ["T020"])


def test_compartments_pairs_and_a_stray_lymphoma_on_disk(request, monkeypatch):
    cohort, atlas = iso.simulate(30, 5, 1200, seed=3, infiltrate=True), shipped_atlas().genes
    lymphoma = atlas["b_plasma"].reindex(cohort.tumors.index).fillna(0) * 5
    tumors = cohort.tumors.assign(T009=(0.97 * lymphoma + 0.03 * cohort.normals["N001"]).round())
    given = tumors, cohort.normals.rename(columns={"N002": "T002"})
    expected = iso.fit(*given)
    request.getfixturevalue("_large")
    found = iso.fit(*given)
    assert list(found.withheld) == list(expected.withheld) == ["T009"] and "cell_purity" in found.purity_table
    assert_same(found, expected)

    monkeypatch.setattr("isopure_pm.purify.pipeline.core_of", lambda data: data.subset(np.arange(10, 30)))
    assert list(iso.fit(*given).withheld) == ["T009"]


@pytest.mark.usefixtures("_large")
def test_the_declaration_catches_a_chunk_that_was_solved_wrongly(monkeypatch):
    solve = chunks._solve

    def wrongly(*arguments):
        step1, step2 = solve(*arguments)
        return step1, step2.assign(c=step2["c"].roll(gene=1))

    monkeypatch.setattr(chunks, "_solve", wrongly)
    assert not iso.fit(COHORT.tumors, COHORT.normals).converged


@pytest.mark.usefixtures("_large")
def test_a_model_that_is_solved_jointly_is_refused_quickly(monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: limits.BASE_BYTES + 1e6)
    with pytest.raises(iso.InputError, match="GB of memory"):
        iso.fit(COHORT.tumors, COHORT.normals, model="isopure")


@pytest.mark.parametrize("model", ["isopure", "robust"])
def test_any_built_in_model_applies_in_chunks(model, monkeypatch):
    fit = iso.fit(COHORT.tumors.iloc[:, :8], COHORT.normals, model=model)
    new = COHORT.tumors.iloc[:, 8:14]
    expected = fit.apply(new)
    monkeypatch.setattr(spill, "BLOCK_CELLS", 900)
    found = fit.apply(new)
    np.testing.assert_allclose(found.purity, expected.purity, atol=1e-6)
    np.testing.assert_allclose(found.cancer_profiles, expected.cancer_profiles, rtol=1e-6)


@pytest.mark.usefixtures("_large")
def test_two_workers_agree_with_one_machine_though_one_is_lost(whole, cluster):
    def lose_a_worker():
        cluster.sync(
            cluster.scheduler.remove_worker, next(iter(cluster.scheduler.workers)), stimulus_id="lost"
        )

    progress = after_chunks(1, lose_a_worker)
    assert_same(iso.fit(COHORT.tumors, COHORT.normals, scheduler=cluster, progress=progress), whole)
    assert len(cluster.scheduler.workers) == 1
    assert_same(whole.apply(COHORT.tumors, scheduler=cluster.scheduler_address), whole)


def test_a_run_that_lost_its_scheduler_resumes(whole, cluster, tmp_path, caplog):
    progress = after_chunks(3, cluster.close)
    with pytest.raises(ClusterError, match="was lost"):
        whole.apply(
            COHORT.tumors, scheduler=cluster.scheduler_address, work_folder=tmp_path, progress=progress
        )
    kept = sorted((tmp_path / CHECKPOINT).iterdir())
    kept[0].write_bytes(bytes(64) + kept[0].read_bytes()[64:])

    with caplog.at_level(logging.INFO):
        other = replace(whole, step2=whole.step2.assign(centre_sd=2 * whole.step2["centre_sd"]))
        other.apply(COHORT.tumors, work_folder=tmp_path)
        assert "Resuming" not in caplog.text
        found = whole.apply(COHORT.tumors, work_folder=tmp_path)
    assert f"Resuming: {len(kept) - 1} of the 8 chunks" in caplog.text and "damaged" in caplog.text
    assert_same(found, whole)
    found.save(tmp_path, report=False)
    assert not (tmp_path / CHECKPOINT).exists()
