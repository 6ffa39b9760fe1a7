from dataclasses import replace

import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.report import plot_purity_by_stage
from isopure_pm.report.purity.stages import purity_by_stage

STAGES = ["Stage IA", "ib", "1", "IV", "stage iiia", "3B", "II", "[Not Available]", None, "2.0"]


@pytest.fixture(scope="module")
def fit(fit):
    samples = fit.data.samples
    sheet = pd.DataFrame({"T stage": ["1", "2"] * 5, "ajcc_pathologic_stage": STAGES}, samples[:10])
    return replace(fit, data=replace(fit.data, sample_table=sheet.reindex(samples)))


def test_stages_are_grouped_as_people_write_them(fit):
    groups = {stage: list(purities.index) for stage, purities in purity_by_stage(fit).items()}
    assert list(groups.items()) == [
        ("I", ["T001", "T002", "T003"]),
        ("II", ["T007", "T010"]),
        ("III", ["T005", "T006"]),
        ("IV", ["T004"]),
    ]
    assert list(plot_purity_by_stage(fit).axes[0].lines[0].get_ydata()) == list(fit.purity[:3])
    assert list(purity_by_stage(fit, "t_stage")) == ["I", "II"]


@pytest.mark.usefixtures("undrawn")
def test_the_report_has_the_plot_only_with_a_stage(fit):
    assert 'id="stage"' in fit.report()
    without = replace(fit, data=replace(fit.data, sample_table=fit.data.sample_table[["T stage"]]))
    assert not purity_by_stage(without)
    with pytest.raises(iso.InputError, match="column 'stage'"):
        plot_purity_by_stage(without)
