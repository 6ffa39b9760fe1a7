"""explore.html as a reader gets it, in a real browser, held to the tables that were saved beside it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.genes.catalogue import HUMAN_FILE
from isopure_pm.data.limits import MAX_SAMPLES
from isopure_pm.data.names import unguard
from isopure_pm.purify.gene_tables import Attribution
from isopure_pm.report.colours import colours_of
from isopure_pm.report.names import cell_type_labels
from isopure_pm.report.purity import explore
from isopure_pm.runtime import spill
from isopure_pm.storage import result_folder

FORMATS = Path(__file__).parents[2] / "storage" / "formats"
COLUMNS = {"Cancer cells": "cancer_profiles", "From cancer": "from_cancer", "SD": "cancer_profiles_sd"}
WITHHELD = "T005"


@pytest.fixture(scope="module")
def measured():
    """By transcript, with zeros, a huge and a faint value, unlike depths, and a tumour that is junk."""
    cohort = iso.simulate(16, 5, 600, infiltrate=True)
    tumors, rng = cohort.tumors * 1e4 * np.linspace(0.5, 2, 16), np.random.default_rng(0)
    tumors.iloc[0, :3], tumors.iloc[1, 3], tumors.iloc[2, 4] = 0, 0.02 * tumors.iloc[:, 3].sum(), 1e-7
    tumors[WITHHELD] = rng.permutation(tumors[WITHHELD])
    ensembl = pd.read_table(HUMAN_FILE).drop_duplicates("symbol").set_index("symbol")["ensembl"]
    gene_map = pd.Series(ensembl[tumors.index].to_numpy() + ".5", [f"ENST{n:011}" for n in range(600)])
    return tumors.set_axis(gene_map.index), 1e4 * cohort.normals.set_axis(gene_map.index), gene_map


@pytest.fixture(scope="module")
def tissue(measured):
    tumors, normals, gene_map = measured
    return iso.fit(tumors, normals, gene_map=gene_map, intervals=False)


@pytest.fixture
def saved(visit, tmp_path, monkeypatch):
    """Saves a fit. Gives its page, its tables by name, and the page's errors."""
    monkeypatch.setattr(explore, "BLOCK_CELLS", 700)

    def save(fit):
        result_folder.save(fit, tmp_path / "out", pages={"explore.html": explore.explore_page})
        tables = {
            path.stem: pd.read_table(path, index_col=0).rename(index=unguard, columns=unguard)
            for path in (tmp_path / "out").glob("*.tsv")
        }
        page, trouble = visit((tmp_path / "out" / "explore.html").read_text(encoding="utf-8"))
        return page, tables, trouble

    return save


def listed(page, table, *, whole=True):
    """The rows of one of the page's two tables, as text."""
    script = """(holder, whole) => {
      if (whole) holder.querySelector(":scope > p > button")?.click();
      const text = (cell) => (cell.querySelector("bdi") ?? cell).textContent;
      return [...holder.querySelectorAll("tr")].map((row) => [...row.cells].map(text));
    }"""
    head, *rows = page.eval_on_selector(f"#{table}", script, whole)
    return pd.DataFrame([dict(zip(head, row, strict=False)) for row in rows], columns=head).set_index(
        "Tumour"
    )


def assert_rounded(texts, values):
    """To three significant digits."""
    shown = [float(text.strip("%≤").replace(",", "")) / (100 if "%" in text else 1) for text in texts]
    values = np.where(np.equal(values, 0), 0, np.maximum(values, 1e-36))
    half_a_unit = 0.5001 * 10 ** (np.floor(np.log10(values + 1e-300)) - 2)
    assert (np.abs(shown - values) <= half_a_unit).all(), (shown, values)


def assert_holds_the_gene(page, fit, tables, gene):
    """Gives the tumours that have numbers."""
    rows = listed(page, "levels").dropna()
    assert ("SD" in rows) == ("cancer_profiles_sd" in tables)
    for heading in COLUMNS.keys() & set(rows):
        assert_rounded(rows[heading], tables[COLUMNS[heading]].loc[gene, rows.index])
    assert_rounded(rows["As measured"], fit.tumors.loc[gene, rows.index])
    levels = tables["cancer_profiles"][rows.index]
    assert_rounded(rows["Cancer cells"], np.sort(levels.loc[gene])[::-1])
    if "Per million" in rows:
        per_million = rows["Per million"].str.replace("[,≤]", "", regex=True).astype(float)
        np.testing.assert_allclose(per_million, 1e6 * levels.loc[gene] / levels.sum(), 0.011, 1e-30)
    summary, share = page.text_content("#gene-summary"), page.text_content("#gene-sources .key").split()[1]
    assert_rounded([share], tables["genes"].loc[[gene], "from_cancer"])
    assert share in summary and ("not determined" in summary) != tables["genes"].at[gene, "determined"]
    return set(rows.index)


def assert_holds_every_make_up(page, fit, tables):
    rows = listed(page, "make-up")
    assert set(rows.index) == set(tables["purity"].index)
    shares, normals = tables.get("cell_types"), list(fit.data.normals)
    if shares is None:
        shares = tables["composition"].drop(columns=normals)
        shares["normal"] = tables["composition"][normals].sum(axis=1)
    else:
        shares = shares.set_axis(cell_type_labels(shares.columns), axis=1)
    assert set(rows) == set(shares)
    for name, column in rows.dropna().items():
        assert_rounded(column + "%", shares.loc[column.index, name])
    np.testing.assert_allclose(
        rows.dropna().replace("≤", "", regex=True).astype(float).sum(axis=1), 100, 0.002
    )


def test_a_cohorts_numbers_are_the_tables(saved, ask, tissue, measured):
    page, tables, trouble = saved(tissue)
    assert "patient data" in page.inner_text("h1 + p") and page.locator("#bound").count() == 0
    genes = tables["genes"]
    assert list(tissue.withheld) == [WITHHELD] and not genes["determined"].all()
    for gene in [*genes.index[[0, 1, 2, 45, 46, -1]], genes["from_cancer"].idxmin()]:
        assert ask(page, genes.at[gene, "symbol"].lower()) == f"{genes.at[gene, 'symbol']} ({gene})"
        assert assert_holds_the_gene(page, tissue, tables, gene) == set(tissue.data.samples)
    assert measured[2].iloc[7] in ask(page, measured[2].index[7])
    assert_holds_every_make_up(page, tissue, tables)
    for table in ("levels", "make-up"):
        assert listed(page, table).loc[WITHHELD].iloc[0] == f"No number: {tissue.withheld[WITHHELD]}."
    colours = page.eval_on_selector_all(
        "#make-up thead [style]", "all => all.map((cell) => cell.style.getPropertyValue('--colour'))"
    )
    assert colours == list(colours_of(tissue.cell_types).values())
    assert "No gene" in ask(page, "no such gene") and page.is_hidden("#gene-found") and not trouble


@pytest.mark.parametrize("kind", ["applied", "1/isopure", "2/tissue"])
def test_so_are_those_of_every_other_result(saved, ask, request, kind):
    if kind == "applied":
        tumors, _, gene_map = request.getfixturevalue("measured")
        fit = request.getfixturevalue("tissue").apply(tumors.iloc[:-20, [3]], intervals=False)
    else:
        fit = iso.load(FORMATS / kind)
    page, tables, trouble = saved(fit)
    for gene in fit.data.genes[[1, -1]]:
        assert gene in ask(page, gene)
        assert assert_holds_the_gene(page, fit, tables, gene) == set(fit.data.samples)
    assert_holds_every_make_up(page, fit, tables)
    assert kind != "applied" or "this result lacks" in ask(page, gene_map.iloc[-1])
    assert not trouble


def test_awkward_names_stay_text_and_stay_on_the_page(saved, ask, awkward_fit, check_layout):
    page, tables, trouble = saved(awkward_fit)
    for gene in awkward_fit.data.genes[[0, 2, 7, 8, 9]]:
        assert ask(page, gene) == gene
        assert assert_holds_the_gene(page, awkward_fit, tables, gene) == set(awkward_fit.data.samples)
    assert_holds_every_make_up(page, awkward_fit, tables)
    assert page.locator("img, b").count() == 0 and not trouble
    check_layout(page)


def test_a_large_cohort_keeps_each_genes_highest_tumours(saved, ask, tissue, monkeypatch):
    monkeypatch.setattr(explore, "MOST_CELLS", 4 * 600 + 599)
    monkeypatch.setattr(spill, "LARGE_CELLS", 5000)
    page, tables, trouble = saved(tissue)
    assert "only the 4 tumours" in page.inner_text("#bound") and "other 11" in page.inner_text("#bound")
    for gene in tissue.data.genes[[1, 300, -1]]:
        ask(page, gene)
        levels = tables["cancer_profiles"].loc[gene]
        assert assert_holds_the_gene(page, tissue, tables, gene) == set(levels.nlargest(4).index)
    assert_holds_every_make_up(page, tissue, tables)
    page.fill("#tumour-query", levels.idxmin())
    assert "not among the gene's 4 highest. See cancer_profiles.tsv" in page.inner_text("#levels tbody")
    assert list(listed(page, "make-up").dropna().index) == [levels.idxmin()] and not trouble
    assert np.iinfo(np.uint16).max >= MAX_SAMPLES


def test_the_rest_of_a_marker_goes_to_its_compartment(visit, ask, tissue, monkeypatch):
    monkeypatch.setattr(explore, "_MOST_SOURCES", 4)
    page, _ = visit(tissue.explore())
    marker = shipped_atlas().genes["marker"].reindex(tissue.genes["symbol"]).dropna()
    largest = {}
    for symbol, compartment in marker.drop_duplicates().items():
        ask(page, symbol)
        keys = [key.rsplit(" ", 1) for key in page.locator("#gene-sources .key").all_text_contents()]
        shares = pd.Series({name: float(share.strip("%")) for name, share in keys})
        assert len(shares) <= 5 and shares.sum() == pytest.approx(100, abs=0.3)
        largest[compartment] = shares.idxmax()
    named = {compartment: name for compartment, name in largest.items() if name != "other cells"}
    assert 2 <= len(named) < len(largest) and list(named) == list(named.values())


def test_a_doubtful_tumour_is_marked(visit, tissue):
    step1 = tissue.step1.copy(deep=True)
    step1["misfit"][:], step1["cancer_seen"][:] = 0, True
    step1["misfit"][0], step1["cancer_seen"][1] = 99, False
    page, _ = visit(replace(tissue, step1=step1).explore())
    page.wait_for_selector("#make-up small")
    marked = page.locator("#make-up th:has(small)").all_text_contents()
    assert marked == ["T001fits badly", "T002cancer not seen"]


def test_any_size_of_number_keeps_three_digits_and_a_cut_file_says_so(visit, ask, fit):
    html = fit.explore()
    page, _ = visit(html[:-500])
    assert "cut short" in ask(page, fit.data.genes[-1]) and page.is_hidden("#gene-found")
    powers = 10.0 ** np.arange(-35, 36)
    values = np.concatenate([[0], powers, powers * (1 - 1e-9), powers * 0.9994, powers * 3.14159])
    codes = explore._codes(np.append(values, [1e-300, np.inf])).tolist()
    *texts, least, most = page.evaluate("(codes) => codes.map((code) => shown(decoded(code)))", codes)
    assert_rounded(texts, values)
    assert (least, most) == ("≤1.00e-36", "≥1.00e+36")


def test_by_keyboard_alone(visit, ask, tissue):
    page, trouble = visit(tissue.explore())
    symbols, keys = tissue.genes["symbol"], page.keyboard
    gene = symbols.str.len().idxmax()
    keys.press("Tab")
    keys.type(symbols[gene][:-1])
    assert "No gene" in ask(page)
    keys.press("Tab")
    keys.type("t01")
    assert "7 tumours" in page.inner_text("#tumour-answer")
    keys.press("Tab")
    keys.press("Enter")
    assert gene in ask(page) and len(listed(page, "levels")) == len(listed(page, "make-up")) == 7

    for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):  # all tumours, by the second column
        keys.press(key)
    by_measured = tissue.tumors.loc[gene].nlargest(10).index
    assert list(listed(page, "levels", whole=False).index) == list(by_measured)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    rank = tissue.cancer_profiles.loc[gene].rank(ascending=False)[by_measured[0]]
    assert f"{by_measured[0]} is number {rank:.0f} of 15" in page.inner_text("#tumour-answer")
    ask(page, tissue.data.genes[0])
    page.fill("#tumour-query", "T001")
    assert "is number 13 to 15 of 15" in page.inner_text("#tumour-answer")
    page.fill("#tumour-query", "nobody")
    assert "No tumour" in page.inner_text("#tumour-answer") and page.is_hidden("#levels") and not trouble


def test_by_touch_on_a_phone_and_on_paper(browser, ask, tissue, check_layout, tmp_path):
    (path := tmp_path / "explore.html").write_text(tissue.explore(), encoding="utf-8")
    with browser.new_context(has_touch=True, viewport={"width": 360, "height": 740}, offline=True) as phone:
        page, symbols = phone.new_page(), tissue.genes["symbol"]
        page.goto(path.as_uri())
        gene = symbols.str.len().idxmax()
        ask(page, symbols[gene][:-1])
        page.tap("#gene-choices button")
        assert gene in ask(page)
        levels = tissue.cancer_profiles.loc[gene]
        page.tap("#gene-plot", position={"x": 2, "y": 90})
        assert list(listed(page, "make-up").index) == [levels.idxmax()]
        page.tap("#tumour-answer button")
        page.tap("#levels thead button")
        assert page.locator("#levels tbody button").first.bounding_box()["height"] >= 32
        page.tap("#levels tbody button")
        assert list(listed(page, "levels").index) == [levels.idxmin()]
        page.tap("#tumour-answer button")
        page.tap("#make-up > p > button")
        for sheets in check_layout(page).values():
            assert "".join("".join(sheets).split()).count("Macrophages") == 15


def test_saving_makes_the_table_of_genes_once(fit, tmp_path, monkeypatch):
    seen, gene_table = [], Attribution.gene_table
    monkeypatch.setattr(
        Attribution, "gene_table", lambda part: seen.extend(part.data.genes) or gene_table(part)
    )
    result_folder.save(replace(fit), tmp_path, pages={"explore.html": explore.explore_page})
    assert seen == list(fit.data.genes)
