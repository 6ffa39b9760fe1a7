from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import isopure_pm
from benchmarks.prognosis_simulated import figures, hidden_cohort
from isopure_pm import InputError
from isopure_pm.baselines import StudyCohort, built_in_methods, open_cohort, paired_profiles
from isopure_pm.model.components import Components
from isopure_pm.prognosis import Settings, compare_survival
from isopure_pm.purify.registry import MODELS


@pytest.fixture(scope="module")
def cohort(study):
    cohort = open_cohort(study.training.tumors.iloc[:, :24], study.cohort.normals)
    cohort.profiles()
    return cohort


def test_purified_beats_unpurified_where_contamination_hides_the_signal():
    table = figures(*hidden_cohort(0))
    purified = table.loc[["isopure", "robust"]]
    assert (purified["c_index"] > table.loc["unpurified", "c_index"] + 0.04).all()
    assert (purified["hazard_ratio"] > table.loc["unpurified", "hazard_ratio"]).all()
    assert (purified["adds_to_baseline_p"] < 0.01).all()


def test_every_method_comes_from_its_own_model(cohort):
    profiles = cohort.profiles()
    assert list(profiles)[: len(built_in_methods())] == built_in_methods()
    assert [fit.model for fit in cohort.fits.values()] == list(MODELS)
    np.testing.assert_allclose(profiles["mixture"].sum(), 1)
    np.testing.assert_allclose(profiles["mixture"].loc["cancer"], cohort.fits["isopure"].purity)
    assert len({round(table.iloc[0, 0], 6) for table in map(profiles.get, built_in_methods())}) == len(
        built_in_methods()
    )


def test_saved_fits_serve_in_place_of_tumours_and_normals(cohort, tmp_path, monkeypatch):
    cohort.fits["isopure"].save(tmp_path, report=False)
    monkeypatch.setattr(isopure_pm, "fit", None, raising=False)
    methods = ["isopure", "mixture", "clarke"]
    for method, table in open_cohort(fits=[tmp_path]).profiles(methods).items():
        assert_frame_equal(table, cohort.profiles(methods)[method], rtol=1e-4, check_index_type=False)
    with pytest.raises(InputError, match="Two fits"):
        open_cohort(fits=[tmp_path, tmp_path])


def test_proportions_of_normals_are_shared_only_when_the_panel_is(cohort):
    same, other = open_cohort(fits=[cohort.fits["isopure"]]), open_cohort(fits=[cohort.fits["isopure"]])
    other.normals = other.normals.iloc[:, ::-1].set_axis(other.normals.columns, axis=1)
    assert len(paired_profiles(cohort, same, ["mixture"])[1]["mixture"]) == 9
    assert list(paired_profiles(cohort, other, ["mixture"])[1]["mixture"].index) == ["cancer"]


def test_compartments_are_features_alone_and_beside_the_genes(study):
    def with_compartments(part):
        """A fit whose one compartment is the larger, the sooner a patient dies."""
        stroma = 0.5 * (1 - part.clinical["time"].rank(pct=True))
        composition = pd.DataFrame({"N1": 0.5 - stroma, "stroma": stroma, "cancer": 0.5})
        data = SimpleNamespace(components=Components(("N1",), ("stroma",)))
        fit = SimpleNamespace(
            data=data,
            genes=pd.DataFrame({"determined": True}, part.cancer.index),
            cancer_profiles=part.cancer,
            composition=composition,
            purity=composition["cancer"],
        )
        return StudyCohort(part.tumors, fits={"toy": fit})

    ours, theirs = paired_profiles(with_compartments(study.training), with_compartments(study.test))
    assert list(ours) == ["unpurified", "toy", "toy-compartments", "toy+compartments"]
    found = compare_survival(
        ours,
        study.training.outcomes,
        theirs,
        study.test.outcomes,
        settings=Settings(size=5),
        repeats=1,
        subsets=0,
        jobs=1,
    )
    assert found.table.loc["toy-compartments", "c_index"] > 0.99
    beside = found.signatures["toy+compartments"].table()
    assert beside.index[0] == "share of stroma"
    assert beside["centre"].iloc[0] == pytest.approx(ours["toy-compartments"].loc["share of stroma"].median())


def test_a_model_without_compartments_says_so(cohort):
    with pytest.raises(InputError, match="robust model has no compartments"):
        cohort.profiles(["Robust+compartments"])
