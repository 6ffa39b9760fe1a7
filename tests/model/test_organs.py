import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.model.organs import organ_names, organ_shares, read_organs
from isopure_pm.model.platform import Platform


@pytest.fixture(scope="module")
def atlas():
    return shipped_atlas().genes


def read(samples, atlas):
    """The shares and whether they are clear, as samples × organs."""
    table, values = atlas.reindex(symbols(samples.index)), samples.to_numpy(float).T
    found = read_organs(values, table, Platform.of(values, table))
    assert np.isfinite(found.share).all()
    assert (found.sd > 0).all()
    return (pd.DataFrame(each, samples.columns, organ_names(table)) for each in (found.share, found.clear))


def blend(atlas, **organs):
    parts = {f"organ_{name}": share for name, share in organs.items()}
    tumor = np.exp(atlas["typical"])
    mixed = (atlas[list(parts)] / atlas[list(parts)].sum()) @ pd.Series(parts)
    return (mixed + (1 - sum(organs.values())) * tumor / tumor.sum()).to_frame()


@pytest.mark.parametrize("organ", ["liver", "brain", "muscle", "fat", "lymph_node", "kidney"])
@pytest.mark.parametrize("step", [1, 3])
def test_an_organ_in_a_tumour_is_read_at_its_share(atlas, organ, step):
    share, clear = read(blend(atlas.iloc[::step], **{organ: 0.5}), atlas)
    name = organ.replace("_", " ")
    assert share[name].item() == pytest.approx(0.5, abs=0.08)
    assert clear[name].item()
    assert share.drop(columns=name).max(axis=None) < 0.06


def test_the_layers_of_a_wall_add_up(atlas):
    share, _ = read(blend(atlas, colon=0.5, smooth_muscle=0.5), atlas)
    assert share[["colon", "smooth muscle"]].to_numpy().sum() == pytest.approx(1, abs=0.2)


def test_a_reading_depends_on_neither_the_unit_nor_the_other_samples_nor_unknown_genes(atlas):
    alone = blend(atlas, liver=0.4)
    together = pd.concat([alone * 1e6, blend(atlas, brain=0.9)], axis=1, ignore_index=True)
    expected = next(read(alone, atlas)).loc[0]
    np.testing.assert_allclose(next(read(together, atlas)).loc[0], expected, atol=1e-9)
    alone.loc["no such gene"] = 0.5
    np.testing.assert_allclose(next(read(alone, atlas)).loc[0], expected, atol=0.01)


def test_profiles_sum_to_one_over_the_known_genes(atlas):
    table = atlas.reindex([*atlas.index[::5], "no such gene"])
    shares = organ_shares(table, Platform.of(np.exp(table["typical"]).fillna(1).to_numpy()[None], table))
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert not shares[:, -1].any()


def test_without_an_atlas_or_markers_nothing_is_read(atlas):
    values = np.ones((2, 50))
    assert organ_names(None) == []
    assert read_organs(values, None, Platform.of(values, None)).share.shape == (2, 0)
    share, clear = read(blend(atlas, liver=1).loc[["ALB", "APOA2", "ACTB", "GAPDH"]], atlas)
    assert not share.any(axis=None)
    assert not clear.any(axis=None)


def test_simulated_tumours_hold_no_organ(atlas):
    share, _ = read(iso.simulate(30, 8, 2000, infiltrate=True).tumors, atlas)
    assert share.max(axis=None) < 0.03


def test_a_liver_cancer_is_not_called_liver(atlas, shared_data):
    folder = shared_data / "cohorts" / "tcga-lihc"
    share, clear = read(pd.read_csv(folder / "tumors.tsv.gz", sep="\t", index_col=0), atlas)
    assert share["liver"].median() < 0.15
    assert clear["liver"].mean() < 0.15
    share, clear = read(pd.read_csv(folder / "normals.tsv.gz", sep="\t", index_col=0), atlas)
    assert share["liver"].median() == pytest.approx(1, abs=0.15)
    assert clear["liver"].mean() > 0.9


def test_an_arrays_background_is_no_organ(atlas, shared_data):
    tumors = pd.read_csv(shared_data / "cohorts" / "ovarian-msk" / "tumors.tsv.gz", sep="\t", index_col=0)
    assert next(read(tumors, atlas)).max(axis=None) < 0.03
