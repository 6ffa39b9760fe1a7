"""A cohort's report.html is sent on, so it holds only summaries of expression."""

import re
from dataclasses import replace

import pytest
from scipy.stats import gmean

from isopure_pm.report.page import render
from isopure_pm.report.purity.changes import Changes

pytestmark = pytest.mark.usefixtures("undrawn")

TEN = [f"T{place}" for place in range(10)]
READ = """() => {
  const rows = [...document.querySelectorAll("#changed-genes tbody tr")];
  const numbers = (row) => [...row.cells].slice(3).map((cell) => Number(cell.dataset.value));
  const levels = Object.fromEntries(rows.map((row) => [row.cells[0].textContent, numbers(row)]));
  rows.forEach((row) => row.remove());
  return [levels, document.documentElement.outerHTML, [...document.scripts].map((script) => script.text)];
}"""


def leaks(tab, html, fit):
    """Genes may be named in one table, with the cohort's means alone, and nothing may be packed away."""
    tab.set_content(html)
    levels, rest, scripts = tab.evaluate(READ)
    found = [gene for gene in fit.data.genes if gene in rest]
    found += [script for script in scripts if script not in render("base.html")]
    found += re.findall(r"[\w+/]{100,}|(?:[\d.]+[, ]+){20,}", rest)
    floor, tables = Changes(fit).floor, (fit.tumors, fit.cancer_profiles)
    for gene, shown in levels.items():
        means = [gmean(1e6 * table.loc[gene] / table.sum() + floor) - floor for table in tables]
        found += [gene] * (shown != pytest.approx(means, rel=1e-5, abs=1e-3))
    return levels, found


def test_no_tumours_gene_value_is_in_the_text_the_attributes_or_the_scripts(tab, fit):
    html = fit.report()
    levels, found = leaks(tab, html, fit)
    assert len(levels) == 100 and not found

    gene, (mean, _) = next(iter(levels.items()))
    value = fit.tumors.loc[gene].iloc[7]
    for spoilt in (
        html.replace(f'data-value="{mean}"', f'data-value="{value:.3f}"'),
        html.replace("<footer>", f'<footer title="{gene}: {value}">'),
        html.replace("<footer>", f"<script>const level = {value};</script><footer>"),
    ):
        assert leaks(tab, spoilt, fit)[1]


def test_one_tumours_excess_of_a_gene_is_not_in_its_mean(tab, fit):
    """A plain mean, times the number of tumours, would be that patient's value."""
    gene = fit.tumors.mean(axis=1).sort_values().index[150]
    c = fit.step2["c"].copy()
    c.values[0, fit.data.genes.get_loc(gene)] *= 1e4
    spiked = replace(fit, step2=fit.step2.assign(c=c))
    purified = (1e6 * spiked.cancer_profiles / spiked.cancer_profiles.sum()).loc[gene]
    levels, _ = leaks(tab, spiked.report(), spiked)
    assert levels[gene][-1] < 2 * purified.median() < purified.mean() / 10


@pytest.mark.parametrize(
    ("names", "withheld", "has_genes"),
    [
        (TEN[:2], 0, False),
        (TEN, 0, True),
        (TEN, 1, False),
        ([f"TCGA-00-000{place % 3}-0{place // 3 + 1}A" for place in range(12)], 0, False),
    ],
)
def test_a_mean_needs_ten_patients(fit, cohort, names, withheld, has_genes):
    tumors = cohort.tumors.iloc[:, : len(names)].set_axis(names, axis=1).astype(float)
    tumors.iloc[:, 1 : 1 + withheld] = tumors.iloc[::-1, 1 : 1 + withheld].to_numpy()
    few = fit.apply(tumors, intervals=False)
    html = few.report()
    assert len(few.withheld) == withheld == html.count(", and 1 withheld")
    assert any(gene in html for gene in fit.data.genes) == has_genes != ('id="no-genes"' in html)
    # This panel has eight.
    assert "<bdi>Normals</bdi>" not in html and ("normals' levels are left out" in html) == has_genes
