"""Files as each format version wrote them, from a simulated cohort, still open and give what they gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())
FITS = [path.parent for version in VERSIONS for path in sorted(version.glob("*/fit.nc"))]


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


@pytest.mark.pymc
@pytest.mark.parametrize("folder", FITS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_fit_opens_and_applies(folder):
    fit, table = iso.load(folder), read(folder / "purity.tsv")
    numbers = table.drop(columns="other_tissue", errors="ignore").select_dtypes("number")
    np.testing.assert_allclose(fit.purity_table[numbers.columns], numbers, rtol=1e-6)
    np.testing.assert_allclose(fit.cancer_profiles, read(folder / "cancer_profiles.tsv"), rtol=1e-6)
    applied = fit.apply(folder.parent / "tumors.tsv")
    expected = iso.fit(fit.tumors, fit.normals).purity if fit.is_outdated else table["purity"]
    np.testing.assert_allclose(applied.purity, expected, atol=1e-4)
    assert any("fitted again" in note for note in applied.record.notes) == fit.is_outdated


def test_a_fit_of_the_earlier_tissue_model_is_shown_and_says_why_it_is_not_sampled():
    fit = iso.load(VERSIONS[1] / "tissue")
    assert "Cell purity runs from" in fit.report() and fit.posterior["posterior"]["purity"].size
    for call in (fit.sample, fit.pymc_model, fit.posterior_model, fit.predictive_check, fit.held_out_score):
        with pytest.raises(iso.InputError, match="earlier tissue model"):
            call()


@pytest.mark.parametrize("stored", VERSIONS[:2], ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    ("command", "name", "result"),
    [(["signature", "score"], "survival", "risk_scores.tsv"), (["predict"], "discovery", "predictions.tsv")],
)
def test_a_signature_scores_as_it_did(stored, run, tmp_path, command, name, result):
    assert run(*command, stored / name, stored / "tumors.tsv", "--out", tmp_path)[0] == 0
    pd.testing.assert_frame_equal(read(tmp_path / result), read(stored / name / result), rtol=1e-6)
