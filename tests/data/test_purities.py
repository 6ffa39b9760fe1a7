"""From saved files all the way to purities."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data import load_cohort
from isopure_pm.inference.published import solve_step1
from isopure_pm.model.data import ModelData
from tests.data.forms import FORMS, NORMALS, TUMORS, saved, tsv


def purities(*tables, **options):
    """The published model's first step alone, which is far quicker than a whole fit."""
    cohort = load_cohort(*tables, **options)
    theta = solve_step1(ModelData.from_frames(cohort.tumors, cohort.normals)).theta
    return pd.Series(theta[:, -1], cohort.tumors.columns)


@pytest.fixture(scope="module")
def clean():
    return purities(TUMORS, NORMALS)


# Every form gives the clean values, as test_reading.py shows. These give them in another order, or with more.
@pytest.mark.parametrize("name", ["tsv", "shuffled_genes", "extra_genes", "repeated_ids", "anndata_sparse"])
def test_forms_give_the_clean_purities(name, clean, tmp_path):
    pd.testing.assert_series_equal(purities(FORMS[name](tmp_path), NORMALS), clean, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [("log2", 0), ("log2p1", 1)])
def test_logs_give_the_linear_purities(scale, offset, clean, tmp_path):
    with np.errstate(divide="ignore"):
        paths = [saved(tmp_path, tsv(np.log2(x + offset)), str(i)) for i, x in enumerate([TUMORS, NORMALS])]
    np.testing.assert_allclose(purities(*paths, input_scale=scale), clean, rtol=0, atol=1e-4)


def test_one_matrix_and_a_sheet_give_the_same_purities(clean):
    sheet = dict.fromkeys(TUMORS, "tumor") | dict.fromkeys(NORMALS, "normal")
    np.testing.assert_allclose(purities(TUMORS.join(NORMALS), sample_sheet=sheet), clean, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "rescale",
    [
        lambda x: x / x.sum(),
        lambda x: 1e6 * x / x.sum(),
        lambda x: x * np.logspace(-3, 2, x.shape[1]),
    ],
    ids=["proportions", "tpm", "uneven depth"],
)
def test_units_hardly_matter(rescale, clean):
    np.testing.assert_allclose(purities(rescale(TUMORS), rescale(NORMALS)), clean, rtol=0, atol=0.02)


@pytest.mark.pymc
def test_a_whole_fit_is_not_moved_by_all_zero_genes(clean, tmp_path):
    tables = [pd.concat([x, (0 * x[:5]).rename(lambda gene: f"silent{gene}")]) for x in (TUMORS, NORMALS)]
    fit = iso.fit(saved(tmp_path, tsv(tables[0], sep=";", decimal=",")), tables[1], model="isopure")
    np.testing.assert_allclose(fit.purity, clean, rtol=0, atol=0.02)


def test_beer_by_symbol_agrees_with_beer_by_entrez_id(shared_data, tmp_path):
    folder = shared_data / "cohorts/beer"
    symbols = pd.read_csv(folder / "genes.tsv.gz", sep="\t", index_col=0, keep_default_na=False)["symbol"]
    assert symbols.duplicated().any() and (symbols == "N/A").any()
    originals = [folder / "tumors.tsv.gz", folder / "normals.tsv.gz"]
    by_symbol = [
        saved(
            tmp_path,
            tsv(pd.read_csv(path, sep="\t", index_col=0).rename(symbols), index_label="symbol"),
            path.stem,
        )
        for path in originals
    ]
    np.testing.assert_allclose(purities(*by_symbol), purities(*originals), rtol=0, atol=0.03)
