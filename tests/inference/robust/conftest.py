import numpy as np
import pandas as pd
import pytest

from isopure_pm.data.simulate import simulate
from isopure_pm.inference import robust
from isopure_pm.model.data import ModelData


@pytest.fixture(scope="session")
def arrays_as_data():
    def build(tumors, panel, known=None):
        tumors, panel = pd.DataFrame(tumors.T).add_prefix("T"), pd.DataFrame(panel.T).add_prefix("N")
        known = None if known is None else pd.Series(np.asarray(known, float), tumors.columns)
        return ModelData.from_frames(tumors, panel, known_purity=known)

    return build


@pytest.fixture(scope="session")
def truth():
    return simulate(24, 8, 800, seed=1)


@pytest.fixture(scope="session")
def solved(truth):
    data = ModelData.from_frames(truth.tumors, truth.normals)
    step1 = robust.solve_step1(data)
    return data, step1, robust.solve_step2(data, step1)


@pytest.fixture(scope="session")
def on_genes(solved):
    """Both steps as a reference gives them: without their tumours, on some of the genes."""
    data, *steps = solved
    return lambda genes: [
        type(step).from_dataset(step.to_dataset(data).drop_dims("sample").isel(gene=genes)) for step in steps
    ]
