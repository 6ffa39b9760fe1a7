"""Metastases, normal organs, mixed cohorts and filtered genes, on public data.

The shipped atlas has seen these cohorts. benchmarks/ measures the same on cancer types that it has not.
"""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.genes.catalogue import symbols
from tests.cohorts import read_shared
from tests.purify.tissue.test_public_data import solved

DILUTIONS = np.repeat([0.2, 0.5, 0.9], 4)


def cpm(table):
    table = table.groupby(symbols(table.index).to_numpy()).sum()
    return table / table.sum() * 1e6


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def breast(shared_data):
    folder = shared_data / "cohorts" / "tcga-brca-50"
    tumors, normals = map(cpm, read_shared(folder))
    from_dna = read(folder / "samples.tsv")["purity_absolute"].reindex(tumors.columns)
    # ABSOLUTE gives exactly 1 to a sample with a normal genome.
    return tumors, normals, from_dna[from_dna < 1]


@pytest.fixture(scope="module")
def fit(breast):
    tumors, normals, _ = breast
    return iso.fit(tumors, normals.iloc[:, :12])


@pytest.fixture(scope="module")
def organs(shared_data):
    folder = shared_data / "hosts" / "normal-tissues"
    return cpm(read(folder / "normals.tsv.gz")), read(folder / "samples.tsv")["tissue"]


def test_cell_purity_has_the_level_and_the_spread_of_dna(fit, breast):
    from_dna = breast[2]
    table = fit.purity_table.loc[from_dna.index]
    assert abs((table["cell_purity"] - from_dna).mean()) < 0.05
    assert table["cell_purity"].corr(from_dna) > 0.65
    assert from_dna.between(table["cell_lower"], table["cell_upper"]).mean() >= 0.85
    assert (table["cell_upper"] - table["cell_lower"]).mean() < 0.55
    assert table["cancer_seen"][from_dna > 0.5].all()


@pytest.mark.parametrize(
    ("host", "named"), [("liver", "liver"), ("muscle", "muscle"), ("breast", ""), ("node", "lymph node")]
)
def test_a_dilution_is_followed_and_its_organ_named(fit, breast, organs, shared_data, host, named):
    tumors, normals, _ = breast
    profile = {
        "liver": lambda: organs[0][organs[1].index[organs[1] == "lihc"][0]],
        "muscle": lambda: cpm(read(shared_data / "references" / "gtex_tissues.tsv.gz"))["Muscle"],
        "breast": lambda: normals.iloc[:, -1],
        "node": lambda: cpm(read(shared_data / "references" / "lung_cell_types.tsv.gz"))[
            ["B.cell", "CD4+.T.cell"]
        ].mean(axis=1),
    }[host]().reindex(tumors.index, fill_value=0)
    some = np.tile(np.arange(4), 3)
    blends = (1 - DILUTIONS) * tumors.iloc[:, some] + np.outer(profile / profile.sum() * 1e6, DILUTIONS)
    found = fit.apply(blends.set_axis(range(12), axis=1))
    table = found.purity_table
    assert np.abs(table["purity"].to_numpy() - (1 - DILUTIONS) * fit.purity.to_numpy()[some]).mean() <= 0.08
    assert table["cell_purity"][DILUTIONS == 0.9].mean() <= 0.2
    assert set(table["other_tissue"][DILUTIONS == 0.5]) == {named}
    if host == "liver":
        assert found.from_cancer.loc["ALB"].max() < 0.1


def test_a_host_that_nothing_stands_for_lowers_the_purity(fit, breast):
    tumors = breast[0].iloc[:, :6]
    # Any profile that lacks the cancer's genes: here the tumours' own, with its varying genes shuffled.
    host, varying = tumors.mean(axis=1), (fit.data.gene_table["steady"] > 0).reindex(tumors.index) != True  # noqa: E712
    varying &= fit.data.gene_table["marker_sd"].reindex(tumors.index).isna()
    host[varying] *= np.random.default_rng(0).lognormal(0, 0.5, varying.sum())
    host[fit.data.genes[fit.step1["group_level"].values.any(axis=0)]] *= 0.05
    host[fit.data.genes[fit.step1["landmark_sd"].values > 0]] = 0
    found = fit.apply((0.2 * tumors).add(0.8 * host / host.sum() * 1e6, axis=0))
    assert (found.purity < 0.6 * fit.purity[:6]).all()


@pytest.mark.parametrize("tissue", ["lihc", "thca", "stad"])
def test_no_cancer_is_seen_in_a_normal_organ(fit, organs, tissue):
    samples = organs[0][organs[1].index[organs[1] == tissue][:3]]
    alone = [solved(samples[[name]], samples.iloc[:, :0])[2] for name in samples]
    assert not any(step1["cancer_seen"].item() or step1["cell_lower"].item() > 0.1 for step1 in alone)
    table = fit.apply(samples).purity_table
    assert not table["cancer_seen"].any() and (table["lower"] <= 0.1).all()


def test_a_liver_cancer_keeps_its_purity_and_a_second_cancer_changes_nothing(shared_data):
    liver, kidney = (read_shared(shared_data / "cohorts" / f"tcga-{name}") for name in ("lihc", "kirc"))
    theta, _, step1 = solved(liver[0], liver[0].iloc[:, :0])
    assert theta["cancer"].median() > 0.6 and (step1["organ_named"] >= 0).mean() < 0.15

    genes = liver[0].index.intersection(kidney[0].index)
    sets = [
        (tumors.loc[genes].iloc[:, :25], normals.loc[genes].iloc[:, :8])
        for tumors, normals in (liver, kidney)
    ]
    together = iso.fit(*(pd.concat(side, axis=1) for side in zip(*sets, strict=True)), intervals=False)
    assert together.normals.shape[1] == 16
    for each in sets:
        assert (solved(*each)[0]["cancer"] - together.purity).abs().mean() <= 0.05


@pytest.mark.parametrize("name", ["kirc", "lihc"])
def test_normals_among_the_tumours_are_no_cancer_of_their_own(shared_data, name):
    tumors, normals = read_shared(shared_data / "cohorts" / f"tcga-{name}")
    theta, _, step1 = solved(tumors.iloc[:, :50].join(normals.iloc[:, :8]), normals.iloc[:, 8:40])
    assert step1.sizes["group"] == 1 and theta["cancer"][-8:].median() <= 0.15


def test_filtered_genes_cost_no_compartment(fit, breast):
    tumors, normals, _ = breast
    kept = tumors.mean(axis=1).nlargest(6000).index, np.log(tumors + 1).var(axis=1).nlargest(5000).index
    for genes, limit in zip(kept, (0.06, 0.08), strict=True):
        filtered = iso.fit(tumors.loc[genes], normals.loc[genes].iloc[:, :12], intervals=False)
        assert list(filtered.composition) == list(fit.composition)
        assert (filtered.purity - fit.purity).abs().mean() <= limit


def test_a_few_variable_probes_are_refused_under_either_name(shared_data):
    folder = shared_data / "cohorts" / "bhattacharjee"
    tables, names = read_shared(folder), read(folder / "genes.tsv.gz")["symbol"]
    with pytest.raises(iso.InputError, match=r"before it was filtered.*--model robust"):
        iso.fit(*tables)
    with pytest.raises(iso.InputError, match=r"before it was filtered.*--model robust"):
        iso.fit(*(table.groupby(names).sum() for table in tables))


def test_profiles_are_free_of_host_genes_and_keep_the_lineage_s(fit):
    kept = (fit.cancer_profiles * fit.purity).sum(axis=1) / fit.tumors.sum(axis=1)
    assert (kept[["CXCL13", "CCL19", "CXCL9", "MS4A1", "SFRP2", "CD3E"]] < 0.2).all()
    assert (kept[["ESR1", "GATA3", "ERBB2", "ANKRD30A"]] > 0.7).all()


def test_a_tumour_and_its_dilution_agree_within_their_sds(fit, breast):
    tumors, normals, _ = breast
    both = pd.concat(
        [tumors.iloc[:, :8], (tumors.iloc[:, :8] + normals.iloc[:, 12:20].to_numpy()) / 2], axis=1
    )
    applied = fit.apply(both.set_axis([f"S{n}" for n in range(16)], axis=1), intervals=False)
    (whole, diluted), sds = (
        np.hsplit(table.to_numpy(), 2) for table in (applied.cancer_profiles, applied.cancer_profiles_sd)
    )
    seen = whole > 1
    sd = np.hypot(*sds)[seen]
    agree = np.abs(np.log2(diluted[seen] / whole[seen])) < 1.645 * sd
    assert 0.85 < agree.mean() < 0.97 and agree[sd < np.quantile(sd, 0.1)].mean() > 0.8
