"""explore.html, where a gene is looked up. It holds patients' expression, which report.html must not."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, Ints, evenly_spaced
from isopure_pm.data.names import count
from isopure_pm.purify.state import FitState
from isopure_pm.report.page import render
from isopure_pm.report.purity.changes import described_tumors

MOST_GENES, MOST_TUMORS = 25_000, 24
MOST_COMPONENTS = 7
_MOST_LETTERS = 40
# A level takes one byte: steps of 7% from 0.01 to 300,000 per million, with 0 for less.
_FAINTEST, _STEP = 0.01, 1.07
_MILLION = 1e6


def explore_page(fit: FitState) -> str:
    """HTML that needs no other file and no network."""
    (tumors, genes), some = fit.data.tumors.shape, described_tumors(fit.passing())
    sizes = {"tumors": tumors, "genes": genes, "described": len(some.data.samples)}
    return render("explore.html", lookup=lookup_data(some), count=count, **sizes)


def lookup_data(fit: FitState) -> dict[str, Any]:
    """Its size does not grow past `MOST_GENES`, the most expressed, and `MOST_TUMORS`."""
    data, found = fit.data, fit.attribution
    totals, table = data.tumors.sum(axis=1), found.gene_table()
    peak = np.concatenate([(data.tumors[:, some] / totals[:, None]).max(axis=0) for some in found.blocks()])
    genes = np.sort(np.argsort(-peak, kind="stable")[:MOST_GENES])
    purity = data.components.purity(fit.step2["theta"].values)
    rows = _spread_over(purity)
    rest = _few_components(pd.concat(map(found.host_by_kind, found.blocks())).iloc[genes])
    bulk, cancer = (1 / totals @ data.tumors)[genes] / totals.size, (purity @ fit.step2["c"].values)[genes]
    fractions = np.column_stack([cancer / totals.size, rest])
    cells = np.ix_(rows, genes)
    return {
        "ids": [str(gene)[:_MOST_LETTERS] for gene in data.genes[genes]],
        "symbols": [
            "" if pd.isna(symbol) or symbol == gene else symbol
            for gene, symbol in table["symbol"].iloc[genes].items()
        ],
        "samples": [str(name)[:_MOST_LETTERS] for name in data.samples[rows]],
        "purity": purity[rows].round(2).tolist(),
        "components": ["cancer", *(str(name)[:_MOST_LETTERS] for name in rest)],
        "faintest": _FAINTEST,
        "step": _STEP,
        "determined": _packed(table["determined"].to_numpy()[genes]),
        "means": _levels(np.column_stack([bulk, fit.step2["c"].values.mean(axis=0)[genes]])),
        "fractions": _packed(
            255 * fractions / np.maximum(fractions.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        ),
        "bulk": _levels(data.tumors[cells].T / totals[rows]),
        "purified": _levels(fit.step2["c"].values[cells].T),
        "first": int(np.argmax(rest.sum(axis=1))),
    }


def _spread_over(purity: Floats) -> Ints:
    return evenly_spaced(np.argsort(purity, kind="stable"), MOST_TUMORS)


def _few_components(rest: pd.DataFrame) -> pd.DataFrame:
    """A user's many cell types become the largest, and the others together."""
    if rest.shape[1] <= MOST_COMPONENTS:
        return rest
    order = np.argsort(-rest.sum().to_numpy(), kind="stable")
    others = rest.iloc[:, order[MOST_COMPONENTS - 1 :]].sum(axis=1).rename("other cells")
    return pd.concat([rest.iloc[:, np.sort(order[: MOST_COMPONENTS - 1])], others], axis=1)


def _levels(shares: Floats) -> str:
    return _packed(1 + np.log(np.maximum(shares * _MILLION / _FAINTEST, 1e-9)) / np.log(_STEP))


def _packed(values: Floats) -> str:
    return base64.b64encode(np.rint(values.astype(float)).clip(0, 255).astype(np.uint8).tobytes()).decode()
