"""Put a cohort's profiles on another cohort's gene IDs."""

from typing import Any

import pandas as pd

from isopure_pm.data import gene_keys, match_genes, read_table
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.prognosis.scaling import is_share


def link_genes(wanted: pd.Index, present: pd.Index, gene_map: Any = None) -> pd.DataFrame:
    """The pairs of a `wanted` (training) and a `present` (test) ID that name the same gene.

    `gene_map` is a path or DataFrame with a column of each kind of ID, in any order and among any others;
    they are known by their contents. Without one, symbols, Ensembl and Entrez IDs match one another.
    """
    if gene_map is None:
        links = _matched(wanted, present)
    else:
        training = pd.DataFrame({"wanted": wanted, "wanted_key": gene_keys(wanted)})
        test = pd.DataFrame({"present": present, "present_key": gene_keys(present)})
        table = read_table(gene_map)
        try:
            pairs = _read_pairs(table, training["wanted_key"], test["present_key"])
        except InputError:
            # A fit has named its probes' genes already.
            if 2 * len(links := _matched(wanted, present)) > min(len(wanted), len(present)):
                return links
            raise
        links = training.merge(pairs.drop_duplicates()).merge(test)[["wanted", "present"]]
        if (shares := is_share(wanted)).any():
            links = pd.concat([links, _matched(wanted[shares], present)])
    if links.empty:
        remedy = "Give a --gene-map with a column of each kind of ID" if gene_map is None else "Check the map"
        raise InputError(
            f"No gene is shared: training has {listing(wanted, 3)}; the other cohort has "
            f"{listing(present, 3)}. {remedy}."
        )
    return links


def _matched(wanted: pd.Index, present: pd.Index) -> pd.DataFrame:
    positions = match_genes(wanted, present)
    return pd.DataFrame({"wanted": wanted[positions >= 0], "present": present[positions[positions >= 0]]})


def translate(profiles: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Profiles on the wanted IDs. Several rows for one gene are averaged."""
    rows = profiles.loc[links["present"]].set_axis(pd.Index(links["wanted"], name="gene"))
    return rows.groupby(level=0, sort=False).mean() if rows.index.has_duplicates else rows


def _read_pairs(table: pd.DataFrame, wanted: pd.Series, present: pd.Series) -> pd.DataFrame:
    # A map without a header has lost its first pair to the column names; real names match no gene.
    cells = pd.DataFrame([list(table.columns), *table.to_numpy(dtype=object)], dtype=object)
    keys = pd.DataFrame({number: _keys(column) for number, column in cells.items()})
    candidates = {
        (left, right): keys.loc[keys[left].isin(wanted) & keys[right].isin(present), left].nunique()
        for left in keys
        for right in keys
        if left != right
    }
    if not any(candidates.values()):
        raise InputError(
            f"{table.attrs['source']}: no row holds both a training gene (such as {listing(wanted[:2])}) "
            f"and one of the other cohort's ({listing(present[:2])}). Give it a column of each kind of ID."
        )
    left, right = max(candidates, key=lambda pair: candidates[pair])
    return pd.DataFrame({"wanted_key": keys[left], "present_key": keys[right]}).dropna().astype(object)


def _keys(column: pd.Series) -> pd.Series:
    ids = column.dropna()
    return pd.Series(gene_keys(ids), ids.index, dtype=object)
