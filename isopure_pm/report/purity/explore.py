"""explore.html, where genes and tumours are looked up. Unlike report.html, it holds patients' expression."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from isopure_pm.arrays import Floats, evenly_spaced
from isopure_pm.data.names import count
from isopure_pm.purify.gene_tables import Attribution
from isopure_pm.purify.state import FitState
from isopure_pm.report.colours import colours_of
from isopure_pm.report.lookup import lookup_names
from isopure_pm.report.names import cell_type_labels
from isopure_pm.report.page import render
from isopure_pm.runtime import spill
from isopure_pm.storage.gene_tables import DECIMALS_WHEN_LARGE

MOST_CELLS = 12_000_000
"""Genes × tumours. Of a larger cohort, each gene keeps only its highest tumours."""
BLOCK_CELLS = 200_000
"""The browser unpacks so many to show one gene."""
# A block takes a little from every tumour's row, which is slow on disk unless blocks are wide.
_MOST_READ = 8_000_000
_MOST_SOURCES, _DESCRIBED_TUMORS = 8, 50
_LIKE_TOTALS = 1.1
# Two bytes hold three significant digits over so many powers of ten, either side of 1.
_DECADES = 36
_TO_THREE_DIGITS = 10.0 ** (2 - np.arange(-_DECADES, _DECADES + 1))

Codes = NDArray[np.uint16]


def explore_page(fit: FitState) -> Iterator[str]:
    """HTML that needs no other file and no network. It comes in pieces, so that it is never held whole."""
    tumors, genes = fit.data.tumors.shape
    kept = min(tumors, max(MOST_CELLS // genes, 1))
    per_block = max(min(BLOCK_CELLS // kept, _MOST_READ // tumors), 1)
    whole, table, make_up = fit.attribution, fit.genes, _make_up(fit.passing())
    described = evenly_spaced(np.argsort(fit.passing().purity.to_numpy(), kind="stable"), _DESCRIBED_TUMORS)
    sources, totals = _sources(whole.of_tumors(described)), fit.data.tumors.sum(axis=1)
    colours = colours_of([*make_up, *sources])
    labels = make_up.columns if fit.division is None else cell_type_labels(make_up.columns)
    data = {
        "tumours": _tumors(fit),
        "totals": totals.tolist() if totals.max() > _LIKE_TOTALS * totals.min() else None,
        "parts": [
            {"name": label, "colour": colours[name]} for name, label in zip(make_up, labels, strict=True)
        ],
        "makeUp": _packed([_codes(values) for values in make_up.to_numpy().T]),
        "sources": [{"name": name, "colour": colours[name]} for name in sources],
        "genes": _packed([_codes(table["from_cancer"].to_numpy()), *_codes(sources.to_numpy().T)]),
        "undetermined": np.flatnonzero(~table["determined"]).tolist(),
        "hasSds": whole.conserves,
        "kept": kept,
        "genesPerBlock": per_block,
        "decades": _DECADES,
    }
    page = render(
        "explore.html",
        fit=fit,
        data=data,
        names=lookup_names(table["symbol"], fit.gene_ids, fit.unmatched_genes.index),
        described=len(described),
        most_cells=MOST_CELLS,
        count=count,
    )
    # The values come last, so that a browser shows the page while it reads them.
    body, closing, end = page.rpartition("</body>")
    yield body
    for number, start in enumerate(range(0, genes, per_block)):
        block = _block(whole.within(slice(start, start + per_block)), totals, kept, genes)
        yield f'<script type="text/plain" id="block-{number}">{block}</script>\n'
    yield closing + end


def _tumors(fit: FitState) -> list[dict[str, Any]]:
    """Those with numbers, in the order of their values, and then the withheld ones."""
    table = fit.passing().purity_table
    notes = pd.Series(np.where(table["fits_badly"], "fits badly", ""), table.index, object)
    if "cancer_seen" in table:
        notes[~table["cancer_seen"]] = "cancer not seen"
    reasons = fit.failed_samples
    passing = [{"name": name, "note": reasons.get(name, note)} for name, note in notes.items()]
    return passing + [{"name": name, "withheld": why} for name, why in fit.withheld.items()]


def _make_up(fit: FitState) -> pd.DataFrame:
    """As in cell_types.tsv, or else as in composition.tsv with the cancer first and the normals as one."""
    if fit.cell_types is not None:
        return fit.cell_types
    parts, table = fit.data.components, fit.composition
    normal = [table.iloc[:, parts.normals].sum(axis=1).rename("normal")] * bool(parts.normal_names)
    others = table.iloc[:, parts.compartments.start : parts.cancer]
    return pd.concat([table.iloc[:, parts.cancer].rename("cancer"), *normal, others], axis=1)


def _sources(found: Attribution) -> pd.DataFrame:
    """gene × kind of cell: shares of what is not the cancer's. A user's many kinds become the largest."""
    rest = pd.concat(map(found.host_by_kind, found.blocks()))
    if rest.shape[1] > _MOST_SOURCES:
        large = rest.sum().rank(method="first", ascending=False).to_numpy() < _MOST_SOURCES
        rest = pd.concat([rest.loc[:, large], rest.loc[:, ~large].sum(axis=1).rename("other cells")], axis=1)
    return rest.div(rest.sum(axis=1), axis=0).fillna(0)


def _block(part: Attribution, totals: Floats, kept: int, genes: int) -> str:
    """table × gene × tumour. If only some tumours are `kept`, a last table says which."""
    fractions = [part.from_cancer(), *([part.step2["profile_sd"].values] if part.conserves else [])]
    tables = [part.step2["c"].values * totals[:, None], part.data.tumors, *fractions]
    places = []
    if kept < len(totals):
        # Two bytes hold any tumour's place, as there are at most `MAX_SAMPLES`.
        highest = np.sort(np.argpartition(tables[0].T, -kept)[:, -kept:])
        tables, places = [np.take_along_axis(values, highest.T, 0) for values in tables], [highest]
    if spill.is_large(len(totals) * genes):
        tables[2:] = [values.astype(float).round(DECIMALS_WHEN_LARGE) for values in tables[2:]]
    return _packed([*(_codes(values).T for values in tables), *places])


def _codes(values: Floats) -> Codes:
    """0 for 0, and then 1 for each step of the third digit. `decoded` in explore.js undoes it."""
    within = values.clip(10.0**-_DECADES, 10.0**_DECADES, dtype=float)
    # Beside a power of ten, either decade gives the same code, so single precision is enough.
    decade = (np.log10(within, dtype=np.float32) + _DECADES).astype(np.intp)
    codes = np.rint(within * _TO_THREE_DIGITS[decade]).astype(np.intp) + (900 * decade - 99)
    return (codes * (values > 0)).astype(np.uint16)


def _packed(tables: Sequence[NDArray[Any]]) -> str:
    """Low bytes, and then high bytes, which vary less. Looking for repeats would only take time."""
    pairs = np.array(tables, "<u2").view(np.uint8).reshape(-1, 2)
    gzip = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    return base64.b64encode(gzip.compress(pairs.T.tobytes()) + gzip.flush()).decode()
