"""What every page shares: figures and tables that fit a phone and a sheet."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from isopure_pm.report.page import _environment
from isopure_pm.report.style import legend, new_figure, new_panels


def page(body, **context):
    source = "{% extends 'base.html' %}{% block body %}" + body + "{% endblock %}"
    return _environment().from_string(source).render(version="1", **context)


def numbers(rows, columns):
    names = pd.Index([f"tumour_{row}" for row in range(rows)], name="Sample")
    values = np.random.default_rng(0).random((rows, columns))
    return pd.DataFrame(values, names, [f"cell type {column}" for column in range(columns)])


def test_wide_long_and_folded_tables_and_panels_fit(check_layout):
    figure, (axes, _) = new_panels(2, 2)
    legend(figure, axes.plot([0, 1]), ["a line"])
    wide = numbers(3, 30).rename(index={"tumour_0": "long" * 40}, columns={"cell type 3": "wide" * 20})
    html = page(
        "{{ figure | figure('Two panels', good='a line.') }}{{ wide | table }}"
        "<details><summary>Folded</summary>{{ long | table }}</details>",
        figure=figure,
        wide=wide,
        long=numbers(70, 4),
    )
    assert html.count("<img") == 3
    for sheets in check_layout(html).values():
        assert "tumour_69" in sheets[-1] and "cell type 3" in sheets[-1] and "Folded" not in sheets[-1]
        assert f"{wide.iloc[2, 29]:.3f}" in sheets[0]


def test_the_check_notices_each_kind_of_loss(check_layout):
    figure, axes = new_figure(9, 1)
    axes.set_title("Too long a title " * 20, fontsize=8)
    html = page(
        """<style>
        #loose td { position: static; }
        @media print { #boxed .scroll { overflow: auto; max-height: 5rem; } #gone { display: none; }
                       #once thead { display: table-row-group; } }
        </style>
        <p style="white-space: nowrap">{{ "long " * 20 }}</p><p id="gone">Not on paper</p>
        {{ figure | figure("One wide plot", good="nothing.") }}
        <div id="boxed">{{ boxed | table("loose") }}</div>
        <h2 style="break-after: page">Stranded</h2>{{ long | table("once") }}""",
        figure=figure,
        boxed=numbers(20, 8),
        long=numbers(70, 2),
    )
    with pytest.raises(AssertionError) as failure:
        check_layout(html)
    on_paper = ["cut off: <div> Sample", "not printed: notonpaper", "alone at a sheet's foot: stranded"]
    on_paper += ["rows without their headings"]
    on_phone = ["the page is too wide", "names scroll out of view", "too small to read: <img> One wide plot"]
    on_phone += ["cropped", "under 9 points"]
    for medium, faults in {"A4": on_paper, "Letter": on_paper, "phone": on_phone}.items():
        for fault in faults:
            assert f"{medium}: {fault}" in " ".join(str(failure.value).split())


def test_a_figure_must_say_what_is_good():
    with pytest.raises(TypeError, match="good"):
        page("{{ figure | figure('A plot') }}", figure=None)


def test_a_page_without_figures_does_not_load_matplotlib():
    code = (
        "import sys, isopure_pm.report.page as p; p.render('base.html'); print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
