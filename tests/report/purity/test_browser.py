"""The report as a reader gets it: opened from a file, in a real browser."""

from dataclasses import replace

import numpy as np
import pytest


def sort_by(page, heading):
    page.locator("#samples").get_by_role("button", name=heading).click()
    return page.locator("#samples tbody td:first-child").all_text_contents()


def test_the_table_sorts_with_no_error_and_no_request(visit, fit, with_errors):
    fit = with_errors(fit, 0.02, 0.01)
    page, trouble = visit(fit.report())
    by_purity = list(fit.purity.sort_values().index)
    assert by_purity != list(fit.purity.index)

    assert sort_by(page, "Purity") == by_purity
    assert sort_by(page, "Purity") == by_purity[::-1]
    assert sort_by(page, "Misfit") == list(fit.purity_table.sort_values("misfit").index)
    assert sort_by(page, "Lower") == list(fit.purity_table.sort_values("lower").index)
    assert sort_by(page, "Sample") == sorted(by_purity)
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) >= 8
    assert min(widths) > 0
    assert trouble == []


def test_awkward_names_stay_text_and_stay_on_the_page(visit, check_layout, awkward_fit, with_errors):
    page, trouble = visit(with_errors(awkward_fit, 0.02, 0.01, method="nuts").report())
    assert sort_by(page, "No.") == list(awkward_fit.purity.index)
    assert page.locator("img:not([src^='data:']), b:not(.track b), i:not(.track i)").count() == 0

    (missing,) = awkward_fit.estimates.index[np.isnan(awkward_fit.estimates)]
    assert [sort_by(page, "Your estimate")[-1] for _ in range(2)] == [missing, missing]
    check_layout(page)
    assert trouble == []


def test_errors_and_requests_would_be_noticed(visit):
    _, trouble = visit("<img src='absent.png'><script>nothing()</script>")
    assert any(entry.endswith("absent.png") for entry in trouble)
    assert "nothing is not defined" in trouble


@pytest.mark.usefixtures("undrawn")
def test_a_cohorts_report_does_not_tell_which_tumour_has_which_level(fit):
    """Two tumours trade some of two genes, which the page does not list. Each tumour's total stays."""
    change = np.abs(np.log(fit.cancer_profiles.mean(axis=1) / fit.tumors.mean(axis=1)))
    cells = np.ix_([fit.purity.argmin(), fit.purity.argmax()], np.argsort(change.to_numpy())[:2])
    c = fit.step2["c"].copy()
    c.values[cells] += c.values[cells].min() / 4 * np.array([[1, -1], [-1, 1]])
    traded = replace(fit, step2=fit.step2.assign(c=c))
    assert traded.report() == fit.report() and traded.explore() != fit.explore()
