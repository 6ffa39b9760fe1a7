import html
import re

import numpy as np
import pytest
import xarray as xr

import isopure_pm as iso
from isopure_pm.purify.uncertainty import Uncertainty

AWKWARD = [
    "<b>bold</b>",
    "$x^{$",
    "=1+1",
    "患者一",
    "患者二",
    "مريض",
    "_hidden",
    '"><img src=x onerror=console.error(1)>',
    "</script>{{ 7 * 7 }}",
    "a" * 90 + "1" + "b" * 90,
    "a" * 90 + "2" + "b" * 90,
    "Опухоль",
]


@pytest.fixture(scope="session")
def cohort():
    return iso.simulate(40, 8, 300, seed=3)


@pytest.fixture(scope="session")
def fit(cohort):
    return iso.fit(
        cohort.tumors,
        cohort.normals,
        model="robust",
        intervals=False,
        estimates=cohort.purity.rename("truth"),
    )


@pytest.fixture(scope="session")
def awkward_fit():
    """Twelve tumours with every option, and awkward names for everything."""
    cohort = iso.simulate(12, 12, 60, seed=1)
    genes = [f"{AWKWARD[row % 12]}{row}" for row in range(60)]
    tumors, normals = (table.set_axis(genes) for table in (cohort.tumors, cohort.normals))
    truth = cohort.purity.set_axis(AWKWARD)
    return iso.fit(
        tumors.set_axis(AWKWARD, axis=1),
        normals.set_axis([f"{name} n" for name in AWKWARD], axis=1),
        origins=normals.set_axis([f"{name} o" for name in AWKWARD], axis=1),
        model="isopure",
        intervals=False,
        purity=truth.iloc[:2],
        estimates=truth.iloc[:-1].rename("<i>$見積$</i>"),
    )


@pytest.fixture(scope="session")
def with_errors():
    """Gives a fit draws with known common and own errors. A common error of NaN is one left out."""

    def add(fit, common, own, level=0.9, method="calibrated"):
        rng, purity = np.random.default_rng(0), fit.purity.to_numpy()
        errors = rng.normal(0, np.nan_to_num(common), (1000, 1)) + rng.normal(0, own, (1000, len(purity)))
        draws = np.clip(purity + errors * np.isnan(fit.data.known_purity), 0, 1)
        lower, median, upper = np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
        columns = {"lower": lower, "upper": upper, "median": median, "common_sd": common, "own_sd": own}
        columns["common_share"] = common**2 / (common**2 + own**2)
        if method == "nuts":
            estimated = np.where(np.isnan(fit.data.known_purity), 1, np.nan)
            r_hat = estimated * np.linspace(1, 1.01, len(purity))
            columns |= {"r_hat": r_hat, "ess_bulk": 900 * estimated, "divergences": 0}
        coords = {"tumor": list(fit.purity.index)}
        groups = {
            "posterior": xr.Dataset({"purity": (("chain", "draw", "tumor"), draws[None])}, coords),
            "intervals": xr.Dataset(
                {name: ("tumor", np.full(len(purity), values)) for name, values in columns.items()}, coords
            ),
        }
        made = Uncertainty(groups, method, level, "Drawn for a test.", [], {}, {}, 0.0, fit.checksum)
        return fit.with_posterior(made)

    return add


@pytest.fixture
def read(undrawn):
    """A fit's page as the text that a reader sees."""

    def text(fit):
        body = re.sub(r"(?s)<script.*?</script>", "", fit.report().partition("<body>")[2])
        spaced = re.sub(r"</(td|th|dt|dd)>", " ", body)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())

    return text
