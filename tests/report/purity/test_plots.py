"""The plots draw the fit's own numbers, and the numbers behind them agree with independent ones."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import gmean
from sklearn.decomposition import PCA

from isopure_pm import InputError, report
from isopure_pm.report.purity import changes as purity_changes
from isopure_pm.report.purity.changes import Changes
from isopure_pm.report.style import short_labels

PLOTS = {name for name in report.__all__ if name.startswith("plot_")}
OF_OTHER_RESULTS = {
    "plot_predictive",
    "plot_benchmark",
    "plot_volcano",
    "plot_cell_purity",
    "plot_compartments",
    "plot_cell_types",
    "plot_purity_by_stage",
}


def per_million(table):
    return 1e6 * table / table.sum()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(PLOTS - OF_OTHER_RESULTS))
def test_every_plot_draws_awkward_names_within_its_bounds(name, awkward_fit, with_errors):
    figure = getattr(report, name)(with_errors(awkward_fit, 0.02, 0.01, method="nuts"))
    figure.savefig(io.BytesIO(), format="png", dpi=72)
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.05
    assert figure.axes[0].get_position().width > 0.25


def test_few_samples_are_named_beside_their_own_purity(fit, cohort):
    few = fit.apply(cohort.tumors.iloc[:, :8], intervals=False)
    axes = report.plot_purity(few).axes[0]
    names = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    drawn = {names[y]: x for line in axes.lines for x, y in line.get_xydata()}
    assert drawn == few.purity.to_dict()


def test_many_samples_stand_in_order_with_their_intervals(fit, with_errors):
    sampled = with_errors(fit, 0.02, 0.01)
    axes, table = report.plot_purity(sampled).axes[0], sampled.purity_table.sort_values("purity")
    points = sorted(tuple(point) for line in axes.lines for point in line.get_xydata())
    np.testing.assert_allclose(np.array(points)[:, 1], table["purity"])
    ends = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(ends, table[["lower", "upper"]])
    own = np.array(axes.collections[1].get_segments())[:, :, 1]
    assert np.median(np.ptp(own, axis=1)) == pytest.approx(2 * 1.645 * 0.01, rel=0.1)


def test_composition_fills_each_sample(fit):
    cancer, *_, last = report.plot_composition(fit).axes[0].patches
    np.testing.assert_allclose(cancer.get_data().values, fit.purity.sort_values())
    np.testing.assert_allclose(last.get_data().values, 1)


def test_gene_figures_match_the_public_tables_in_any_block_size(fit, monkeypatch):
    monkeypatch.setattr(purity_changes, "_BLOCK_CELLS", 40 * 7)
    changes, purified = Changes(fit), per_million(fit.cancer_profiles)
    for column, table in {"purified": purified, "normals": per_million(fit.normals)}.items():
        np.testing.assert_allclose(
            changes.genes[column] + changes.floor, gmean(table + changes.floor, axis=1)
        )
    before = np.log2(per_million(fit.tumors) + changes.floor)
    np.testing.assert_allclose(changes.genes["r_before"], before.T.corrwith(fit.purity), atol=1e-9)
    np.testing.assert_allclose(
        changes.genes["sd_after"], np.log2(purified + changes.floor).std(axis=1, ddof=0)
    )


def test_the_genes_that_changed_most_truly_differ_from_normal_tissue(fit, cohort):
    truth = per_million(cohort.cancer_profiles).mean(axis=1) / per_million(cohort.normal_profiles).mean(
        axis=1
    )
    lowered, raised = Changes(fit).most_changed(10)
    assert truth[lowered.index].max() < 0.5
    assert truth[raised.index].min() > 1.5


def test_the_projection_is_scikit_learns(fit):
    changes = Changes(fit)
    tables = (fit.normals, fit.tumors, fit.cancer_profiles)
    logged = np.vstack([np.log2(per_million(table) + changes.floor).T for table in tables])
    found, expected = changes.projection(), PCA(2, svd_solver="full").fit(logged)
    scores = np.vstack([found.normals, found.tumors, found.purified])
    np.testing.assert_allclose(abs(scores), abs(expected.transform(logged)), atol=1e-8)
    np.testing.assert_allclose(found.explained, expected.explained_variance_ratio_)
    assert found.normals[:, 0].mean() < found.tumors[:, 0].mean() < found.purified[:, 0].mean()


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("plot_estimates", "--estimates"), ("plot_uncertainty", "sample"), ("plot_origins", "ω")],
)
def test_a_plot_with_nothing_to_show_says_what_it_needs(fit, name, remedy):
    with pytest.raises(InputError, match=remedy):
        getattr(report, name)(fit.with_estimates(None))


def test_names_that_cannot_be_shown_go_by_their_place():
    names = ["T1", "患者", "a" * 40 + "1" + "b" * 40, "a" * 40 + "2" + "b" * 40, "c" * 40 + "-01A", "Ω $1"]
    shortened = "c" * 13 + "…" + "c" * 9 + "-01A"
    expected = ["T1", "sample no. 2", "sample no. 3", "sample no. 4", shortened, r"Ω \$1"]
    assert short_labels(names, "sample") == expected


@pytest.mark.filterwarnings("error")
@given(st.lists(st.text() | st.text("$\\{}^_x"), min_size=1, max_size=4, unique=True))
def test_any_text_can_be_drawn(names):
    labels = short_labels(names, "sample")
    assert len(set(labels)) == len(names)
    figure = Figure(figsize=(1, 1))
    for text in labels:
        figure.text(0, 0, text)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
