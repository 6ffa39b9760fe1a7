import pytest

from isopure_pm import InputError, simulate
from isopure_pm.model.data import ModelData
from isopure_pm.purify.sampling import request
from isopure_pm.purify.sampling.request import Request


@pytest.fixture(scope="module")
def data():
    cohort = simulate(4, 3, 30)
    return ModelData.from_frames(
        cohort.tumors.set_axis(["a", "A", "x,y", "Tumour 7"], axis=1), cohort.normals
    )


def ask(data, **changes):
    usual = {"method": "nuts", "level": 0.9, "seed": 0, "draws": None, "tumors": None, "genes": None}
    return Request.checked(data, **usual | changes)


@pytest.mark.parametrize(
    ("names", "places"),
    [("A", [1]), (["a"], [0]), ("x,y", [2]), ("tumour 7, a", [0, 3]), (["A", "A,a"], [0, 1])],
)
def test_tumours_are_found_as_people_type_them(data, names, places):
    found = ask(data, tumors=names)
    assert found.tumors.tolist() == places and found.genes.size == 30


def test_genes_alone_mean_every_tumour_and_neither_means_no_profiles(data):
    found = ask(data, genes="gene00002")
    assert (found.tumors.size, found.genes.tolist()) == (4, [1])
    assert ask(data).cells == 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"method": "gibbs"}, "calibrated, laplace or nuts"),
        ({"level": 90}, "give 0.9"),
        ({"level": float("nan")}, "between 0 and 1"),
        ({"level": 0.9999}, "too few to reach the ends"),
        ({"draws": 3}, "`draws` is 3"),
        ({"draws": 100.5}, "whole number"),
        ({"seed": -1}, "`seed` is -1"),
        ({"chains": 1}, "at least 2"),
        ({"target_accept": 1.0}, "acceptance rate"),
        ({"tumors": "b"}, "no tumour 'b'"),
        ({"genes": []}, "empty"),
        ({"method": "calibrated", "genes": "GENE00001"}, "--genes needs a posterior"),
        ({"method": "calibrated", "log_likelihood": True}, "--log-likelihood needs a posterior"),
        ({"method": "laplace", "chains": 2}, "--chains is a setting of NUTS"),
        ({"log_likelihood": ["absent"]}, "no gene 'absent'"),
        ({"draws": 10**9}, "lower --draws to"),
    ],
)
def test_a_bad_request_names_its_cause(data, changes, words):
    with pytest.raises(InputError, match=words):
        ask(data, **changes)


def test_the_limit_counts_profiles_and_its_advice_fits(data, monkeypatch):
    monkeypatch.setattr(request, "MOST_NUMBERS", 100_000)
    ask(data)
    with pytest.raises(InputError, match=r"fewer tumours or genes, or lower --draws to 178\."):
        ask(data, tumors=list(data.samples))
    ask(data, tumors=list(data.samples), draws=178)
