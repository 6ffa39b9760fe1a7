"""A verdict gives the p that was found, apart from the p that was needed."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

from isopure_pm.prognosis import Outcomes
from isopure_pm.prognosis.contrasts import c_index_gain
from isopure_pm.report.comparison import class_verdict, survival_verdict


def comparison(**columns):
    table = pd.DataFrame({name: [np.nan, *values] for name, values in columns.items()}, ["bulk", *"abc"])
    return SimpleNamespace(table=table, baseline="bulk", signatures={"bulk": SimpleNamespace(empty=False)})


@pytest.mark.parametrize(
    ("p", "hazard_ratio", "said"),
    [
        (
            [0.4, 0.03, np.nan],
            [2, 2, np.nan],
            "is b, with a likelihood-ratio p of 0.03 under the first seed; it would",
        ),
        ([0.4, 0.001, 0.9], [2, 0.5, 2], "is a, with a likelihood-ratio p of 0.4 "),
        ([0.4, 0.001, 0.9], [0.9, 0.5, 0.9], "none has a hazard ratio above 1"),
        ([0.4, 0.001, 0.9], [2, 2, 2], "The risk groups of b (p = 0.001) add"),
        ([np.nan] * 3, [np.nan] * 3, "Every other signature is empty"),
    ],
)
def test_survival(p, hazard_ratio, said):
    assert said in survival_verdict(comparison(adds_to_baseline_p=p, hazard_ratio=hazard_ratio))


def test_classes():
    nothing = class_verdict(comparison(corrected_p=[0.5, 0.03, 0.2], difference=[0.1, 0.1, 0.1]))
    assert "is b, with a corrected p of 0.03; it would have to be under 0.0167" in nothing
    worse = class_verdict(comparison(corrected_p=[0.5, 0.01, 0.2], difference=[0.1, -0.1, 0.1]))
    assert "bulk: b is less accurate (corrected p = 0.01)." in worse


def test_the_gain_in_c_index_has_the_bootstrap_s_interval():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=120)
    time, event = rng.exponential(np.exp(-risk)), rng.random(120) < 0.7
    noisy = risk + rng.normal(0, 0.7, 120)

    def gain(rows):
        ours, theirs = (
            concordance_index_censored(event[rows], time[rows], r[rows])[0] for r in (risk, noisy)
        )
        return ours - theirs

    outcomes = Outcomes(pd.DataFrame({"time": time, "event": event}))
    found = c_index_gain(pd.Series(risk)[::-1], pd.Series(noisy), outcomes)
    assert found["c_index_gain"] == pytest.approx(gain(np.arange(120)))
    spread = np.std([gain(rng.integers(120, size=120)) for _ in range(200)])
    assert found["gain_upper"] - found["gain_lower"] == pytest.approx(2 * 1.96 * spread, rel=0.15)
