"""Bring our columns of a result up to date, and keep whatever its owner has added."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from isopure_pm.data.names import listing, unguard
from isopure_pm.errors import InputError

if TYPE_CHECKING:
    import anndata

_REMEDY = "Keep your version under another name, and run this again: the file will be written afresh."


def added_columns(path: Path, samples: pd.Index, ours: Collection[str]) -> pd.DataFrame:
    """The columns of a table of samples that we did not write, as text.

    Raises:
        InputError: the table was changed so that rewriting it would lose something.
    """
    if not path.is_file():
        return pd.DataFrame(index=samples)
    try:
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig")
        table = table.set_index(table["sample"].map(unguard)).drop(columns="sample")
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path} is no longer a UTF-8 TSV with a column 'sample'. {_REMEDY}") from error
    if not (strays := table.index[~table.index.isin(samples) | table.index.duplicated()]).empty:
        raise InputError(f"{path} has rows that the fit has not: {listing(strays)}. {_REMEDY}")
    theirs = table.loc[:, ~table.columns.isin(ours)]
    return theirs.map(unguard).rename(columns=unguard).reindex(samples)


def with_new_obs(path: Path, obs: pd.DataFrame, ours: Collection[str]) -> "anndata.AnnData":
    """The AnnData at `path`, with these columns of `obs` in the place of our earlier ones."""
    import anndata

    try:
        stored = anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read, so it cannot be updated. {_REMEDY}") from error
    if not stored.obs_names.isin(obs.index).all():
        raise InputError(f"{path} has samples that the fit has not. {_REMEDY}")
    theirs = stored.obs.loc[:, ~stored.obs.columns.isin(ours)]
    rows = obs.index.get_indexer(stored.obs_names)
    stored.obs = pd.concat([obs.iloc[rows].set_axis(theirs.index), theirs], axis=1)
    return stored
