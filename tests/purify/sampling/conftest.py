import pytest

import isopure_pm as iso


@pytest.fixture(scope="session")
def small():
    return iso.simulate(3, 3, 150, seed=1)


@pytest.fixture(scope="session")
def published(small):
    """Its last tumour's purity is known."""
    return iso.fit(small.tumors, small.normals, model="isopure", purity={"T003": 0.4}, intervals=False)


@pytest.fixture(scope="session")
def robust(small):
    return iso.fit(small.tumors, small.normals, model="robust", intervals=False)


@pytest.fixture(scope="session")
def quick():
    return {"draws": 100, "tune": 30, "chains": 2}


@pytest.fixture(scope="session")
def by_nuts(published, quick):
    return published.with_posterior(published.sample("nuts", tumors=["T002"], **quick))
