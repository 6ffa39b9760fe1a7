import numpy as np
import pandas as pd
import pytest

from isopure_pm.data.simulate import simulate
from isopure_pm.inference import robust
from isopure_pm.model.data import ModelData


def purity(data):
    return robust.solve_step1(data).theta[:, -1]


def log_cpm(profiles):
    return np.log2(profiles / profiles.sum(axis=1, keepdims=True) * 1e6 + 1)


def read(folder, name):
    return pd.read_csv(folder / name, sep="\t", index_col=0)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"n_tumors": 4},
        {"n_normals": 3},
        {"purity_range": (0.05, 0.3)},
        {"purity_range": (0.45, 0.55)},
        {"purity_range": (0.8, 1)},
        {"depth": 3e4},
    ],
    ids=str,
)
def test_recovers_simulated_purity(design):
    cohort = simulate(**{"n_tumors": 24, "n_normals": 8, "n_genes": 1500, "seed": 2} | design)
    found = purity(ModelData.from_frames(cohort.tumors, cohort.normals))
    assert np.abs(found - cohort.purity).mean() < 0.05


def test_noiseless_mixtures_are_recovered_exactly(truth, arrays_as_data):
    rng = np.random.default_rng(0)
    panel = (truth.normals / truth.normals.sum()).to_numpy().T
    m = truth.cancer_profiles.iloc[:, 0].to_numpy() * (rng.random(panel.shape[1]) > 0.1)
    alpha = np.linspace(0.1, 0.8, 10)[:, None]
    tumors = alpha * m / m.sum() + (1 - alpha) * rng.dirichlet(np.ones(len(panel)), 10) @ panel
    np.testing.assert_allclose(purity(arrays_as_data(tumors, panel)), alpha[:, 0], atol=0.003)


def test_wild_values_in_huge_genes_barely_move_a_purity(solved, arrays_as_data):
    data, step1, _ = solved
    tumors = data.tumors.copy()
    tumors[0, np.argsort(-tumors[0])[:5]] *= 5
    assert abs(purity(arrays_as_data(tumors, data.panel))[0] - step1.theta[0, -1]) < 0.02


def test_profiles_are_closer_to_the_truth_than_the_tumour_or_m(truth, solved):
    data, _, step2 = solved
    true = log_cpm(truth.cancer_profiles.to_numpy().T)
    ours, *others = (
        np.sqrt(np.mean((log_cpm(profiles) - true) ** 2))
        for profiles in (step2.c, data.tumors, step2.centre[None])
    )
    assert ours < 0.9 * min(others)
    np.testing.assert_allclose(step2.c.sum(axis=1), 1)


def test_an_amplified_gene_stays_in_its_patients_profile(truth, solved, arrays_as_data):
    data, step1, _ = solved
    n = int(np.argmin(np.abs(truth.purity - 0.6)))
    gene = int(np.argsort(step1.m)[500])
    tumors = data.tumors.copy()
    tumors[n, gene] += 19 * truth.purity.iloc[n] * truth.cancer_profiles.iloc[gene, n]
    changed = arrays_as_data(tumors, data.panel)
    c = robust.solve_step2(changed, robust.solve_step1(changed)).c
    true = truth.cancer_profiles.iloc[:, n]
    assert 10 < c[n, gene] / (true.iloc[gene] / true.sum()) < 30


def test_a_few_known_purities_lift_the_scale_off_the_anchor(truth, arrays_as_data):
    """This cancer expresses every gene at 30% of normal or more, so the anchor puts purity 30% too low."""
    tumors, panel = ((table / table.sum()).to_numpy().T for table in (truth.tumors, truth.normals))
    true = truth.purity.to_numpy()
    tumors = 0.7 * tumors + 0.3 * panel.mean(axis=0)
    known = np.where(np.arange(true.size) < 8, true, np.nan)
    free, pinned = (purity(arrays_as_data(tumors, panel, given)) for given in (None, known))
    np.testing.assert_allclose(pinned[:8], true[:8], atol=1e-9)
    assert np.abs(free - 0.7 * true).mean() < 0.04
    assert np.abs(pinned - true)[8:].mean() < np.abs(free - true)[8:].mean() / 3


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("mixtures/lung-cell-lines", 0.010),
        ("mixtures/seqc", 0.10),
        ("mixtures/rat-liver", 0.08),
        ("mixtures/rat-brain", 0.20),
        ("blends/lymphoblast-in-lung", 0.025),
    ],
)
def test_public_mixtures(shared_data, name, most):
    folder = shared_data / name
    data = ModelData.from_frames(read(folder, "tumors.tsv.gz"), read(folder, "normals.tsv.gz"))
    assert np.abs(purity(data) - read(folder, "truth.tsv")["purity"][data.samples]).mean() <= most


def test_normals_hidden_among_beers_tumours(shared_data):
    tumors, normals = (read(shared_data / "cohorts/beer", f"{name}.tsv.gz") for name in ("tumors", "normals"))
    data = ModelData.from_frames(normals.iloc[:, :3].join(tumors), normals.iloc[:, 3:])
    assert purity(data)[:3].max() <= 0.1
