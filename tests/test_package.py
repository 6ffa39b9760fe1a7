"""What the package promises as a whole."""

import os
import subprocess
import sys
from importlib import import_module

import pytest

# Every name that a released version's README, manual, notebooks and model files show.
RELEASED = {
    "": "Fit InputError Purifier Variant __version__ discover fit load prognosis report simulate",
    ".arrays": "Floats Ints shares",
    ".baselines": "open_cohort paired_profiles",
    ".data": "load_cohort read_expression read_purity",
    ".discovery": "Grid Ranking Selector",
    ".model.landmarks": "Landmarks",
    ".model.tissue": "composition coords observe step1",
    ".model.robust": "step1 step2",
    ".benchmarking": "score_folder",
    ".model.data": "ModelData",
    ".model.isopure": "mixed observe theta_at_fixed_purity",
    ".model.posterior": "let_patients_vary",
    ".model.priors": "groups strength",
    ".report": "comparison_plots discovery_plots survival_plots plot_before_after plot_changed_genes "
    "plot_composition plot_diagnostics plot_estimates plot_misfit plot_origins plot_purity "
    "plot_purity_dependence plot_traces plot_uncertainty "
    "plot_benchmark plot_volcano",
    ".report.discovery": "discovery_page",
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_imports_work(module):
    names, found = RELEASED[module].split(), {}
    exec(f"from isopure_pm{module} import {', '.join(names)}", found)
    assert all(found[name] is getattr(import_module(f"isopure_pm{module}"), name) for name in names)


def test_the_plots_need_no_import_of_their_own():
    """In a new process, as any earlier import of the subpackage would bind its name."""
    subprocess.run([sys.executable, "-c", "import isopure_pm as iso; iso.report.plot_volcano"], check=True)


@pytest.mark.pymc
def test_arvizs_daily_notice_is_not_shown(tmp_path):
    """A new cache folder makes this the first import of the day."""
    done = subprocess.run(
        [sys.executable, "-c", "import isopure_pm, arviz"],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONWARNINGS": "always::FutureWarning"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "FutureWarning" not in done.stderr
