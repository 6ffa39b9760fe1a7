"""The page of `differential`, in a real browser."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex

import isopure_pm as iso
from isopure_pm.report.colours import colours_of
from isopure_pm.report.differential import composition_plot, plot_volcano

GROUPS = ["<b>a long name of a group, in bold</b>", "</script>", "control"]


@pytest.fixture(scope="module")
def results():
    cohort = iso.simulate(24, 5, 300, signal=2)
    fit = iso.fit(cohort.tumors, cohort.normals, model="robust", intervals=False)
    fit = replace(fit, gene_ids=pd.DataFrame({"gene": fit.data.genes}, fit.data.genes + "_at"))
    label = cohort.clinical["label"]
    labels = {"two": label, "several": label.mask(label == "case", np.resize(GROUPS[:2], 24))}
    samples = pd.DataFrame(labels | {"number": cohort.purity})
    return {name: iso.differential(fit, samples, name) for name in samples}


@pytest.mark.parametrize("kind", ["two", "several", "number"])
def test_the_look_up_has_the_tables_numbers_and_no_others(results, visit, ask, undrawn, tmp_path, kind):
    result = results[kind]
    first = result.table.index[0]
    table = result.table.copy()
    table.loc[first, ["is_bound", "upper"]] = True, np.inf
    replace(result, table=table).save(tmp_path / "out")
    table = pd.read_table(tmp_path / "out" / "differential.tsv", index_col="gene")
    page, trouble = visit((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    words = {
        "up": "higher in case" if kind == "two" else "rises",
        "down": "lower in case" if kind == "two" else "falls",
    }
    words["not expressed"] = "too few samples"
    for gene, row in table.drop_duplicates(["call", "composition_effect", "is_bound"]).iterrows():
        assert ask(page, f"{gene.lower()}_at").startswith(gene)
        cells = page.eval_on_selector_all(
            "[data-column]", "all => all.map((cell) => [cell.dataset.column, cell.textContent])"
        )
        for column, text in cells:
            shown = float(text.replace(",", "").replace("∞", "inf").replace("–", "nan"))
            assert shown == pytest.approx(row[column], rel=0.005, abs=0, nan_ok=True)
        text = page.inner_text("#gene-found")
        assert len(cells) == 10 and words.get(row["call"], row["call"]) in text
        assert ("ceiling" in text, "of composition" in text) == (row["is_bound"], row["composition_effect"])
        assert row["call"] != "differs" or f"{row['group']} against {row['against']}" in text

    # Its data are names, and columns of differential.tsv, which has nothing by tumour.
    _, findings = map(json.loads, page.locator("script[type]").all_text_contents())
    assert {*findings.pop("numbers"), *findings} <= set(table)
    assert not [heading for heading in page.locator("th").all_text_contents() if "_" in heading]
    assert page.locator("b").count() == 0 and not trouble


def test_nothing_is_lost_on_a_phone_or_on_paper(results, visit, ask, check_layout):
    page, _ = visit(results["several"].report())
    ask(page, results["several"].table.index[0])
    check_layout(page)


def test_the_volcanos_legend_is_whole(results):
    table = results["two"].table
    figure = plot_volcano(replace(results["two"], table=pd.concat([table] * 70, ignore_index=True)))
    FigureCanvasAgg(figure).draw()
    (legend,) = figure.legends
    assert len(legend.get_texts()) == 4
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


def test_cell_types_have_the_colours_of_every_page(results):
    result, kinds = results["two"], ["cancer", "fibroblast"]
    renamed = result.composition.set_axis(["purity", "fibroblast (cell type)"])
    panels = composition_plot(replace(result, composition=renamed)).axes
    for axes, colour in zip(panels, colours_of(kinds).values(), strict=True):
        assert {to_hex(dots.get_color()) for dots in axes.lines} == {colour.lower()}
