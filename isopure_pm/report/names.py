"""What a page calls cell types, genes, and the columns of a result's tables."""

import pandas as pd

from isopure_pm.data.genes.catalogue import id_kind, symbols

_IDS_TO_JUDGE = 2000
_CELL_TYPES = {
    "cancer": "Cancer cells",
    "normal": "Normal tissue",
    "cd8_t": "CD8 T cells",
    "cd4_t": "CD4 T cells",
    "treg": "Regulatory T cells",
    "nk": "NK cells",
    "b": "B cells",
    "plasma": "Plasma cells",
    "macrophage": "Macrophages",
    "dendritic": "Dendritic cells",
    "mast": "Mast cells",
    "fibroblast": "Fibroblasts",
    "mural": "Mural cells",
    "endothelial": "Endothelial cells",
}
_HEADINGS = {
    "lower": "95% CI from",
    "upper": "95% CI to",
    "p": "p",
    # Survival
    "hazard_ratio_per_sd": "Hazard ratio per SD",
    "high_risk": "Patients at high risk",
    "c_index": "C-index",
    "median_c_index": "Median C-index",
    "c_index_gain": "Gain in C-index",
    "gain_lower": "95% CI from",
    "gain_upper": "95% CI to",
    "wald_p": "Wald p",
    "log_rank_p": "Log-rank p",
    "adds_to_baseline_p": "Adds to the baseline: p",
    "baseline_adds_p": "The baseline adds: p",
    "matched_wald_p": "Matched Wald p",
    "matched_c_index": "Matched C-index",
    "centre": "Mean of logs",
    "spread": "SD of logs",
    # Classes
    "auc": "AUC",
    "test_auc": "Test AUC",
    "mean_test_auc": "Mean test AUC",
    "best_test_auc": "Chosen model's test AUC",
    "validation_auc": "Validation AUC",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "mcc": "Matthews correlation",
    "sd_between_rounds": "SD between rounds",
    "log2_fold_change": "log2 fold change",
}


def headed(table: pd.DataFrame, *keys: str, **own: str) -> pd.DataFrame:
    """With plain headings in place of the files' column names, and without empty columns.

    `keys` are columns that only together name a row, so they become one. `own` has this table's own headings.
    """

    def heading(name: str) -> str:
        return (_HEADINGS | own).get(name, name[:1].upper() + name[1:].replace("_", " "))

    table = table if table.index.name is None else table.reset_index()
    if keys:
        names = [", ".join(map(str, row)) for row in table[list(keys)].itertuples(index=False)]
        table = table.drop(columns=list(keys))
        table.insert(0, ", ".join(map(heading, keys)).capitalize(), names)
    filled = (table.notna() & table.ne("")).any() | table.empty
    return table.loc[:, filled].rename(columns=heading)


def cell_type_labels(names: pd.Index) -> pd.Index:
    return names.map(lambda name: _CELL_TYPES.get(name, name))


def gene_labels(ids: pd.Index) -> pd.Series:
    """By gene: its symbol where its ID is not one. It takes many IDs to tell Entrez's from row numbers."""
    if id_kind(ids[:: len(ids) // _IDS_TO_JUDGE + 1]) not in ("ensembl", "entrez"):
        return ids.to_series()
    names = pd.Series(symbols(ids), ids)
    return names.mask(names.duplicated(keep=False)).fillna(ids.to_series())


def with_names(table: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """A table by gene, led by each one's name, and then by its ID where those differ."""
    names = names[table.index]
    ids = {} if (names == table.index).all() else {"ID": table.index.astype(str)}
    return pd.DataFrame({"Gene": names, **ids}).join(table).reset_index(drop=True)
