"""What templates/lookup.js needs to find a page's genes by any of their names."""

import base64
from collections.abc import Iterable
from typing import Any

import pandas as pd

from isopure_pm.data.genes.catalogue import HUMAN_FILE, MOUSE_FILE, id_kind, mouse_symbols
from isopure_pm.data.genes.drug_targets import CLINICAL_NAMES
from isopure_pm.data.genes.resolver import spaced
from isopure_pm.data.names import fold


def lookup_names(
    symbols: pd.Series, gene_ids: pd.DataFrame, left_out: Iterable[object] = ()
) -> dict[str, Any]:
    """`symbols` has the human symbol by ID, in the page's order, and `gene_ids` is the fit's."""
    ids, human = list(map(str, symbols.index)), symbols.to_numpy(object, na_value=None).tolist()
    of_mice = id_kind(spaced(ids)).startswith("mouse")
    renamed = gene_ids.get("gene", pd.Series())
    rows = {gene: row for row, gene in enumerate(ids)}
    return {
        "ids": ids,
        "symbols": mouse_symbols(ids) if of_mice else human,
        "orthologues": human if of_mice else None,
        "inputIds": [[str(given), rows.get(gene)] for given, gene in renamed.items()]
        + [[str(gene), None] for gene in left_out],
        "clinicalNames": [[symbol, fold(name)] for symbol, name in CLINICAL_NAMES.items()],
        # As they are shipped: the browser unpacks them, so that writing a page costs nothing.
        "humanTable": base64.b64encode(HUMAN_FILE.read_bytes()).decode(),
        "mouseTable": base64.b64encode(MOUSE_FILE.read_bytes()).decode(),
    }
