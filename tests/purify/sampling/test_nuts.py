from dataclasses import replace

import arviz
import numpy as np
import pytest

import isopure_pm as iso
from isopure_pm.report.purity.sampler_plots import plot_diagnostics, plot_traces

pytestmark = pytest.mark.slow


@pytest.mark.pymc
def test_arviz_reads_the_draws_with_their_labels(by_nuts):
    posterior = by_nuts.posterior
    assert "purity[T002]" in arviz.summary(posterior, var_names=["purity"], coords={"tumor": ["T002"]}).index
    stacked = arviz.extract(posterior)
    assert stacked["cancer_profile"].sel(profiled_tumor="T002", gene="GENE00007").shape == (200,)
    np.testing.assert_allclose(stacked["composition"].sum("component"), 1, rtol=1e-5)
    assert posterior.sample_stats["diverging"].dims == ("chain", "draw")


def test_the_table_summarises_the_draws(by_nuts):
    table, draws = by_nuts.purity_table, by_nuts.uncertainty.purity_draws
    np.testing.assert_allclose(table[["lower", "upper"]].T, draws.quantile([0.05, 0.95]))
    assert (table["median"] - table["purity"]).abs().max() < 0.1
    assert table.loc["T003", ["lower", "upper"]].tolist() == [table.loc["T003", "purity"]] * 2
    assert table["common_sd"].isna().all() and set(table["interval_method"]) == {"nuts"}
    assert "held at the fit" in by_nuts.uncertainty.description


def test_profiles_are_on_the_inputs_scale(by_nuts):
    drawn = by_nuts.posterior.posterior["cancer_profile"].values[:, :, 0]
    np.testing.assert_allclose(drawn.sum(axis=-1), by_nuts.tumors["T002"].sum(), rtol=1e-4)
    assert np.corrcoef(drawn.mean(axis=(0, 1)), by_nuts.cancer_profiles["T002"])[0, 1] > 0.97


def test_the_seed_alone_decides_the_draws(published, small):
    one = published.apply(small.tumors[["T001"]])
    first, again, other = (
        one.sample("nuts", draws=20, tune=20, chains=2, seed=seed).posterior["purity"] for seed in (1, 1, 2)
    )
    assert first.equals(again) and not first.equals(other)


def test_the_robust_model_is_sampled_for_a_new_tumour_with_genes_missing(robust, small, quick):
    new = robust.apply(small.tumors[["T001"]].drop(small.tumors["T001"].nlargest(8).index))
    sampled = new.with_posterior(new.sample("nuts", tumors="T001", **quick))
    row = sampled.purity_table.iloc[0]
    assert row["lower"] < row["purity"] < row["upper"] < row["lower"] + 0.3
    logged = np.log(sampled.posterior.posterior["cancer_profile"].values[:, :, 0])
    gaps = np.abs(logged.mean(axis=(0, 1)) - np.log(new.cancer_profiles["T001"]))
    assert np.median(gaps / logged.std(axis=(0, 1))) < 0.5


@pytest.mark.pymc
def test_predictive_checks_pass_on_the_models_own_data_and_fail_on_other_data(by_nuts):
    real = by_nuts.predictive_check()
    assert "posterior_trend" in [check.name for check in real.checks if not check.passed]
    assert real.to_arviz().posterior_predictive["x"].sizes == {
        "chain": 1,
        "draw": 50,
        "tumor": 3,
        "gene": 100,
    }
    assert len(real.plot().axes) == 6

    draw, rng = by_nuts.posterior.posterior.isel(chain=0, draw=0), np.random.default_rng(0)
    expected = draw["composition"].values @ np.vstack([by_nuts.data.B, by_nuts.step1["m"]])
    strengths = draw["patient_concentration"].values[:, None] * expected
    counts = np.array([rng.multinomial(10**7, rng.dirichlet(row)) for row in strengths], float)
    own = replace(by_nuts, data=replace(by_nuts.data, tumors=counts, scale=np.ones(3)))
    assert all(check.passed for check in own.predictive_check(draws=100).checks)


def test_an_unsampled_fit_gets_the_prior_check_alone(published):
    assert [check.name for check in published.predictive_check(draws=20).checks] == ["prior_scatter"]


def test_the_plots_show_the_diagnostics(by_nuts, published):
    points = plot_diagnostics(by_nuts).axes[1].collections[0].get_offsets()
    np.testing.assert_allclose(points[:, 1], by_nuts.purity_table["ess_bulk"].dropna())
    worst = by_nuts.purity_table["r_hat"].idxmax()
    assert plot_traces(by_nuts).axes[0].get_title("left").startswith(worst)
    with pytest.raises(iso.InputError, match="--method nuts"):
        plot_traces(published)


def test_a_posterior_belongs_to_its_own_fit(by_nuts, published):
    other = replace(published, step1=published.step1.assign(theta=published.step1["theta"].roll(sample=1)))
    with pytest.raises(iso.InputError, match="another fit"):
        other.with_posterior(by_nuts.posterior)
    with pytest.raises(iso.InputError, match="not a posterior"):
        published.with_posterior(by_nuts.posterior.posterior)
