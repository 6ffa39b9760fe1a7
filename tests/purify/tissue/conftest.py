import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas


@pytest.fixture(scope="session")
def carcinomas():
    return iso.simulate(20, 6, 2000, infiltrate=True, seed=3)


@pytest.fixture(scope="session")
def pure_cells(carcinomas):
    """Genes × compartments, as counts would show cells that are like the atlas's but not the same."""
    genes = shipped_atlas().genes.loc[carcinomas.tumors.index]
    noise = np.random.default_rng(0).lognormal(0, 0.2, (len(genes), len(COMPARTMENTS)))
    cells = (genes[list(COMPARTMENTS)] * noise + 0.01).mul(np.exp(genes["length_effect"] / 2), axis=0)
    # Each has as much RNA for a steady gene as the normals do.
    steady, free = genes["steady"] > 0, genes["marker"].isna() & (genes["steady"] == 0)
    normal = carcinomas.normals.mean(axis=1)
    cells *= normal[steady].sum() / cells[steady].sum()
    cells.loc[free] *= (normal.sum() - cells[~free].sum()) / cells[free].sum()
    return cells


@pytest.fixture(scope="session")
def cancer_of(carcinomas, pure_cells):
    """Tumours whose cancer is a compartment, in the carcinomas' own host."""

    def tumors(name, purity):
        purity = pd.Series(purity, [f"L{number}" for number in range(len(purity))])
        host = carcinomas.normals.to_numpy()[:, np.arange(len(purity)) % 6]
        own = pure_cells[[name]].to_numpy() * np.random.default_rng(1).lognormal(0, 0.2, host.shape)
        mixed = purity.to_numpy() * own / own.sum(axis=0) + (1 - purity.to_numpy()) * host / host.sum(axis=0)
        counts = np.random.default_rng(2).poisson(5e6 * mixed)
        return pd.DataFrame(counts, pure_cells.index, purity.index), purity

    return tumors
