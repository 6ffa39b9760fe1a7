"""Sum up pure cancers and tumours' other cells, for step 2's priors. Run it after fit_atlas.py.

    python scripts/fit_levels.py ../shared/data

benchmarks/profiles.py does it again without the xenografts that it scores against.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from training_data import by_symbol

from isopure_pm.arrays import shares
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.atlas.levels import LEVELS_FILE, expressing
from isopure_pm.inference.tissue import gene_priors
from isopure_pm.model.platform import Platform

BREAST = {"T-cells": "lymphoid", "B-cells": "b_plasma", "Myeloid": "myeloid", "Endothelial": "endothelial"}
BREAST |= dict.fromkeys(["CAFs", "PVL"], "fibroblast")
COLORECTAL = {"Tcells": "lymphoid", "Bcells": "b_plasma", "Myeloids": "myeloid", "Stromalcells": "fibroblast"}
UPPER_QUARTILE = 0.75
LEAST_SD = 0.2
"""Added, as a gene that pure cancers lack shows no spread in them."""


@contextmanager
def using_levels(levels: pd.DataFrame) -> Iterator[None]:
    """In the place of the shipped ones."""
    with patch.object(gene_priors, "shipped_levels", lambda: levels):
        yield


def in_atlas_cpm(table: pd.DataFrame) -> pd.DataFrame:
    genes, values = shipped_atlas().genes.reindex(table.index), shares(table.to_numpy().T)
    return pd.DataFrame((values / Platform.of(values, genes).unit(genes)).T, table.index, table.columns)


def sheet(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def tumor_cells(hosts: Path) -> pd.DataFrame:
    """Each compartment's mean over its cell states, and over the two atlases."""
    folder = hosts / "breast-cell-states"
    states = in_atlas_cpm(by_symbol(folder / "states.tsv.gz"))
    breast = states.T.groupby(sheet(folder / "states.tsv")["type"].map(BREAST)).mean().T

    folder = hosts / "colorectal-stroma"
    samples = sheet(folder / "samples.tsv")
    types = in_atlas_cpm(by_symbol(folder / "normals.tsv.gz").T.groupby(samples["cell_type"]).sum().T)
    compartment = samples.groupby("cell_type")["lineage"].first().map(COLORECTAL)
    colorectal = (
        types.T.groupby(compartment.mask(compartment.index.str.endswith("ECs"), "endothelial")).mean().T
    )
    return pd.concat([breast, colorectal]).groupby(level=0).mean()[list(COMPARTMENTS)]


def pure_cancers(pure: Path, without: pd.Index) -> pd.DataFrame:
    """Xenografts lose genes whose reads look like a mouse's, so cell lines count for as much in the level."""
    xenografts = in_atlas_cpm(by_symbol(pure / "xenografts" / "tumors.tsv.gz")).drop(columns=without)
    is_solid = sheet(pure / "cell-lines" / "samples.tsv")["kind"] == "solid cancer"
    lines = in_atlas_cpm(by_symbol(pure / "cell-lines" / "tumors.tsv.gz").loc[:, is_solid])
    both = pd.concat([xenografts, lines], axis=1)
    levels = pd.concat([each.quantile(UPPER_QUARTILE, axis=1) for each in (xenografts, lines)], axis=1)
    return pd.DataFrame(
        {
            "pure": levels.mean(axis=1),
            "pure_sd": np.log(both + 1).std(axis=1) + LEAST_SD,
            "pure_often": expressing(both).mean(axis=1).round(3),
        }
    )


def fit_levels(data: Path, without: pd.Index | None = None) -> pd.DataFrame:
    """`without` names xenografts."""
    cancers = pure_cancers(data / "pure", pd.Index([]) if without is None else without)
    levels = pd.concat([tumor_cells(data / "hosts"), cancers], axis=1)
    return levels.reindex(shipped_atlas().genes.index).dropna(how="all").round(3).rename_axis("symbol")


def main(data: Path) -> None:
    levels = fit_levels(data)
    levels.to_csv(LEVELS_FILE, sep="\t", float_format="%.2g", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
