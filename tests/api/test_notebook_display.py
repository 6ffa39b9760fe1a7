"""What a notebook shows of results, and what its completion probes."""

import pytest

import isopure_pm as iso


@pytest.fixture(scope="module")
def fit():
    cohort = iso.simulate(40, 3, 100)
    return iso.fit(cohort.tumors.rename(columns={"T001": "<script>"}), cohort.normals)


def test_results_are_short_and_users_text_stays_text(fit):
    sampled = fit.with_posterior(fit.sample(draws=20))
    for result in (fit, sampled, sampled.uncertainty):
        html = result._repr_html_()
        assert "&lt;script&gt;" in html and "<script>" not in html and "T020" not in html and len(html) < 5000
    assert f"{fit.purity.iloc[0]:.3f}" in fit._repr_html_() and "upper" in sampled._repr_html_()


def test_hasattr_never_raises(fit):
    lacking = {name for name in dir(fit) if not hasattr(fit, name)}
    assert {"omega", "cell_purity"} <= lacking
    with pytest.raises(iso.InputError, match="has no ω"):
        _ = fit.omega
