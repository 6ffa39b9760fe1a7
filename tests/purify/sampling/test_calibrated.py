"""The intervals that `fit` and `apply` give by themselves."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.purify.sampling import calibrated

COHORT = iso.simulate(14, 5, 400, seed=4)
OLD, NEW = COHORT.tumors.iloc[:, :10], COHORT.tumors.iloc[:, 10:]
BOUNDS = ["lower", "upper"]


@pytest.fixture(scope="module", params=["tissue", "robust"])
def fit(request):
    return iso.fit(OLD, COHORT.normals, model=request.param)


def test_they_are_those_of_sample_but_for_chance(fit):
    # Missing genes change the shares that the model sees, and not those that are reported.
    for each in (fit, fit.apply(NEW.iloc[:300])):
        own, sampled = each.purity_table, each.with_posterior(each.sample()).purity_table
        width = (sampled["upper"] - sampled["lower"]).to_numpy()[:, None]
        assert np.all(np.abs(own[BOUNDS] - sampled[BOUNDS]) < 0.2 * width)
        assert list(own) == list(sampled) and each.posterior is None


def test_a_new_tumours_interval_ignores_the_others(fit, monkeypatch):
    alone = fit.apply(NEW.iloc[:, -1:]).purity_table[BOUNDS]
    monkeypatch.setattr(calibrated, "_BLOCK_TUMORS", 3)
    np.testing.assert_allclose(fit.apply(NEW).purity_table[BOUNDS].iloc[-1:], alone, atol=1e-9)


def test_a_known_purity_has_no_width(fit):
    table = fit.apply(NEW.iloc[:300], purity=pd.Series({"T011": 0.37}, name="share of RNA")).purity_table
    assert table.loc["T011", BOUNDS].tolist() == pytest.approx([0.37, 0.37])
    assert (table["upper"] > table["lower"]).tolist() == [False, True, True, True]


def test_they_are_saved_and_shown(fit, tmp_path):
    fit.save(tmp_path, report=False)
    loaded = iso.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.purity_table, fit.purity_table)
    assert loaded.posterior is None and not (tmp_path / "posterior.nc").exists()
    assert fit.model != "tissue" or "How sure the purities are" in loaded.report()


def test_who_does_not_look_does_not_pay(fit, monkeypatch):
    monkeypatch.setattr(calibrated, "draw_calibrated", lambda *_, **__: pytest.fail("measured"))
    applied = fit.apply(NEW)
    assert applied.cancer_profiles.shape[1] == len(applied.purity) == 4 and repr(applied)
    assert "lower" not in fit.apply(NEW, intervals=False).purity_table


def test_the_commands_give_them_unless_told_not_to(run, tmp_path):
    for name, table in {"old": OLD, "new": NEW, "normals": COHORT.normals}.items():
        table.to_csv(tmp_path / f"{name}.csv")

    def columns(*arguments):
        assert run(*arguments, "--no-report")[0] == 0
        return pd.read_csv(arguments[4] / "purity.tsv", sep="\t").columns

    inputs, saved = (tmp_path / "old.csv", tmp_path / "normals.csv"), tmp_path / "fit"
    assert "lower" not in columns("fit", *inputs, "--out", saved, "--no-intervals")
    assert "lower" in columns("apply", saved, tmp_path / "new.csv", "--out", tmp_path / "a")
    assert "lower" not in columns(
        "apply", saved, tmp_path / "new.csv", "--out", tmp_path / "b", "--no-intervals"
    )
