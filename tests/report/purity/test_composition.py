"""The page of a fit with compartments: both purities, what each tumour is made of, and large cohorts."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import isopure_pm as iso
from isopure_pm import report
from isopure_pm.report.colours import colours_of
from isopure_pm.report.purity.composition import Compartments
from isopure_pm.report.purity.methods import in_training
from isopure_pm.report.purity.samples import MOST_LISTED, averaged, listed_samples


@pytest.fixture(scope="module")
def infiltrated():
    return iso.simulate(32, 6, 600, infiltrate=True, seed=1)


@pytest.fixture(scope="module")
def tissue(infiltrated):
    return iso.fit(infiltrated.tumors, infiltrated.normals)


def test_compartments_intervals_cover_the_truth_and_are_drawn(tissue, infiltrated):
    found = Compartments.of(tissue)
    truth = infiltrated.composition[found.share.columns]
    assert ((found.lower <= truth) & (truth <= found.upper)).to_numpy().mean() > 0.8
    assert (found.upper - found.lower).to_numpy().mean() < 0.12
    panel = report.plot_compartments(tissue).axes[2]
    assert panel.get_title() == "myeloid"
    np.testing.assert_allclose(panel.lines[0].get_ydata(), np.sort(tissue.composition["myeloid"]))
    drawn = np.concatenate([line.get_ydata() for line in report.plot_cell_purity(tissue).axes[0].lines])
    np.testing.assert_allclose(np.sort(drawn), np.sort(tissue.cell_purity))


@pytest.mark.parametrize(("heading", "column"), [("ABSOLUTE", "cell_purity"), ("share_of_RNA", "purity")])
def test_estimates_meet_the_purity_that_they_are_of(tissue, infiltrated, read, heading, column):
    text = read(tissue.with_estimates(infiltrated.cell_purity.rename(heading)))
    difference = (tissue.purity_table[column] - infiltrated.cell_purity).mean()
    assert f"Mean of {column.replace('_', ' ')} − yours {difference:+.3f}" in text
    assert re.search(rf"Cell purity runs from .* median of {tissue.cell_purity.median():.2f}", text)


def test_a_fit_without_compartments_has_no_such_plots(fit):
    for plot in (report.plot_compartments, report.plot_cell_purity, report.plot_cell_types):
        with pytest.raises(iso.InputError, match="This fit has no"):
            plot(fit)


def test_a_large_cohort_is_thinned_but_keeps_its_flagged_and_its_extremes():
    table = pd.DataFrame({"purity": np.random.default_rng(0).random(10_000), "flags": ""})
    table.loc[[7, 9000], "flags"] = "fits badly"
    listed = listed_samples(table)
    assert len(listed) == MOST_LISTED and (listed["place"] == listed.index + 1).all()
    assert {7, 9000, table["purity"].idxmin(), table["purity"].idxmax()} <= set(listed.index)
    means, edges = averaged(table[["purity"]])
    assert len(means) < 200 and np.diff(edges) @ means["purity"] == pytest.approx(table["purity"].sum())


def test_the_page_fits_a_phone_and_a_sheet(tissue, infiltrated, check_layout):
    check_layout(tissue.with_estimates(infiltrated.cell_purity).report())


def test_a_cell_type_has_one_colour_whichever_others_there_are(tissue):
    figure = report.plot_composition(tissue)
    labels = [text.get_text() for text in figure.legends[0].texts]
    drawn = {
        name: to_hex(layer.get_facecolor())
        for name, layer in zip(labels, figure.axes[0].patches, strict=True)
    }
    for panel in report.plot_compartments(tissue).axes[:5]:
        assert to_hex(panel.lines[0].get_color()) == drawn[panel.get_title()]
    bars = report.plot_cell_types(tissue).axes[0].patches
    assert [to_hex(bars[row].get_facecolor()) for row in (0, -1)] == [
        drawn["normal tissue"],
        drawn["endothelial"],
    ]
    assert drawn == {name: colours_of([name])[name].lower() for name in labels}

    own = colours_of(["adipocyte", "myeloid", "schwann"])
    assert len(set(own.values())) == 3 and own["schwann"] == colours_of(["schwann", "neuron"])["schwann"]


def test_agreement_is_not_called_independent_on_the_atlas_own_patients(tissue, fit, infiltrated, read):
    # Of lung adenocarcinoma and, as R spells it, of squamous cancer; and a lymphoma, which it lacks.
    names = ["TCGA-05-4244-01A", "TCGA.18.3406.01A.01R", "TCGA-FA-8693-01A", "mine"]
    tumors = infiltrated.tumors.iloc[:, :4].set_axis(names, axis=1)
    text = read(tissue.apply(tumors, estimates=dict.fromkeys(names, 0.5), intervals=False))
    assert "not an independent test here" in text and "the patients of 2 of these tumours" in text
    assert "the patients of 2 tumours here" in text and "was not given" not in text

    others = read(tissue.with_estimates(infiltrated.cell_purity))
    assert "which this fit was not given" in others and "training set" not in others
    assert in_training(fit, pd.Index(names)) == 0, "the robust model has no atlas"
