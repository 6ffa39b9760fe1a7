"""explore.html as a reader gets it: opened from a file, in a real browser."""

import re

import numpy as np
import pytest


@pytest.mark.usefixtures("undrawn")
def test_a_gene_is_looked_up_in_any_letter_case(visit, fit):
    gene = fit.tumors.mean(axis=1).sort_values().index[-20]
    page, trouble = visit(fit.explore())
    assert "patient data" in page.inner_text("h1 + p")
    page.fill("#gene-query", gene.swapcase())
    found = re.search(r"mean of ([\d,]+) as measured, and ([\d,]+) purified", page.inner_text("#gene-answer"))
    for shown, table in zip(found.groups(), (fit.tumors, fit.cancer_profiles), strict=True):
        assert float(shown.replace(",", "")) == pytest.approx(
            (table / table.sum() * 1e6).loc[gene].mean(), 0.09
        )
    bulk = (fit.tumors / fit.tumors.sum()).loc[gene]
    share = re.search(r"cancer (\d+)%", page.inner_text("#gene-legend"))[1]
    assert int(share) == pytest.approx(100 * np.average(fit.from_cancer.loc[gene], weights=bulk), abs=1)
    assert page.locator("#gene-plot g").count() == 24
    page.fill("#gene-query", "no such gene")
    assert "No gene" in page.inner_text("#gene-answer") and page.is_hidden("#gene-found") and not trouble
