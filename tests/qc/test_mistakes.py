"""Each kind of mistake is put right or refused by its cause, before anything is solved."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data import load_cohort
from isopure_pm.model.data import ModelData
from isopure_pm.progress import silent
from isopure_pm.purify.pipeline import quality_control
from isopure_pm.purify.run import Run
from isopure_pm.purify.settings import Settings
from tests.cohorts import exact_mixtures, read_shared


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(24, 12, 600, seed=3, purity_range=(0.4, 0.9))


@pytest.fixture(scope="module")
def real_genes():
    return iso.simulate(20, 8, 1200, seed=1, infiltrate=True)


def screened(tumors, normals, model="tissue", ignored=False, **options):
    run = Run(Settings(tumors=tumors, model=model, ignore_checks=ignored), None, silent)
    return quality_control(run, ModelData.from_frames(tumors, normals, **options)), run.checks.by_name


def per_gene(table, seed=0):
    return table * np.random.default_rng(seed).lognormal(0, 0.8, (len(table), 1))


def copies(tumor):
    noisy = np.random.default_rng(0).poisson(np.outer(tumor, np.linspace(1, 3, 20)))
    return pd.DataFrame(noisy, tumor.index).add_prefix("copy")


MISTAKES = {
    "swapped": lambda t, n: (n, t),
    "different units": lambda t, n: (t, per_gene(n)),
    "copies or replicates": lambda t, n: (copies(t["T001"]), n),
    "One tumour alone": lambda t, n: (t.iloc[:, :1], n),
    "cannot be told from the normals": lambda t, n: (n.iloc[:, :5], n.iloc[:, 5:]),
    "shuffled": lambda t, n: (t, n.iloc[::-1].set_axis(n.index)),
}


@pytest.mark.parametrize("model", ["tissue", "robust", "isopure"])
@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_refused_by_its_cause_or_recorded(cohort, cause, model):
    tables = MISTAKES[cause](cohort.tumors, cohort.normals)
    with pytest.raises(iso.InputError, match=f"{cause}.*--ignore-checks"):
        screened(*tables, model)
    data, checks = screened(*tables, model, ignored=True)
    assert any(cause in check.sentence and not check.passed for check in checks.values())
    assert (len(data.tumors), len(data.panel)) == (tables[0].shape[1], tables[1].shape[1])


@pytest.mark.parametrize("seed", range(3))
def test_exact_mixtures_vary_less_than_their_panel_and_are_not_swapped(seed):
    _, checks = screened(*exact_mixtures(seed=seed)[:2], "isopure")
    assert all(check.passed for check in checks.values())


def test_a_refusal_imports_no_pymc():
    program = (
        "import sys, isopure_pm as iso\nc = iso.simulate(24, 12, 600)\n"
        "try: iso.fit(c.normals, c.tumors)\nexcept iso.InputError: print('pymc' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_known_purities_make_up_for_a_lone_tumour_or_normal(cohort):
    one = cohort.normals.iloc[:, :1]
    with pytest.raises(iso.InputError, match="panel of one"):
        screened(cohort.tumors, one, "robust")
    for tables in ((cohort.tumors, one), (cohort.tumors.iloc[:, :1], cohort.normals)):
        _, checks = screened(*tables, "robust", known_purity=cohort.purity)
        assert all(check.passed for check in checks.values())


def test_tumours_in_the_panel_are_left_out_except_by_the_published_model(cohort):
    tables = cohort.tumors.iloc[:, 3:], cohort.normals.join(cohort.tumors.iloc[:, :3])
    data, checks = screened(*tables)
    assert list(data.normals) == list(cohort.normals)
    assert checks["clean_panel"].samples == ["T001", "T002", "T003"]
    with pytest.raises(iso.InputError, match=r"look like tumours.*T001"):
        screened(*tables, "isopure")


def test_a_junk_normal_is_left_out(cohort):
    data, _ = screened(cohort.tumors, cohort.normals.assign(N001=7.0))
    assert list(data.normals) == list(cohort.normals)[1:]


def test_a_small_panel_of_real_genes_is_refused(real_genes):
    with pytest.raises(iso.InputError, match="only 400 genes"):
        screened(real_genes.tumors.iloc[::3], real_genes.normals.iloc[::3], "robust")


def test_the_default_model_needs_no_cohort_and_no_matching_unit(real_genes):
    tumors, normals = real_genes.tumors, real_genes.normals
    tpm = normals.div(real_genes.genes["length"], axis=0)
    for tables in ((tumors.iloc[:, :1], normals), (tumors, normals.iloc[:, :1]), (tumors, tpm)):
        assert all(check.passed for check in screened(*tables)[1].values())
    with pytest.raises(iso.InputError, match="different units"):
        screened(tumors, tpm, "robust")


def test_normals_of_another_tissue(shared_data):
    (tumors, normals), (_, liver) = (
        read_shared(shared_data / "cohorts" / f"tcga-{n}") for n in ("coad", "lihc")
    )
    genes = tumors.index.intersection(liver.index)
    with pytest.raises(iso.InputError, match=r"another tissue.*--no-normals"):
        screened(tumors.loc[genes], liver.loc[genes])
    with pytest.raises(iso.InputError, match="swapped"):
        screened(normals, tumors)


def test_arrays_are_not_bridged_to_sequenced_normals(shared_data):
    tumors, normals = (read_shared(shared_data / "cohorts" / name) for name in ("beer", "tcga-coad"))
    both = load_cohort(tumors[0].iloc[:, :12], normals[1].iloc[:, :5])
    with pytest.raises(iso.InputError, match=r"arrays.*--no-normals"):
        screened(both.tumors, both.normals)
    assert not len(screened(both.tumors, both.normals.iloc[:, :1])[0].panel)


@pytest.mark.parametrize("name", ["mixtures/lung-cell-lines", "cohorts/bhattacharjee", "cohorts/beer"])
def test_odd_but_sound_public_data_pass_whole(shared_data, name):
    tumors, normals = read_shared(shared_data / name)
    data, checks = screened(tumors, normals, "isopure")
    assert all(check.passed for check in checks.values())
    assert len(data.tumors) == tumors.shape[1]
