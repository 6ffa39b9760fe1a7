"""Plots, as functions that return figures, and the HTML pages made of them.

Each function listed here returns a matplotlib `Figure` and, but for `plot_predictive`, takes a `Fit`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isopure_pm.report.purity.intervals import plot_uncertainty as plot_uncertainty
    from isopure_pm.report.purity.plots import plot_composition as plot_composition
    from isopure_pm.report.purity.plots import plot_estimates as plot_estimates
    from isopure_pm.report.purity.plots import plot_misfit as plot_misfit
    from isopure_pm.report.purity.plots import plot_origins as plot_origins
    from isopure_pm.report.purity.plots import plot_purity as plot_purity
    from isopure_pm.report.purity.profile_plots import plot_before_after as plot_before_after
    from isopure_pm.report.purity.profile_plots import plot_changed_genes as plot_changed_genes
    from isopure_pm.report.purity.profile_plots import plot_purity_dependence as plot_purity_dependence
    from isopure_pm.report.purity.sampler_plots import plot_diagnostics as plot_diagnostics
    from isopure_pm.report.purity.sampler_plots import plot_predictive as plot_predictive
    from isopure_pm.report.purity.sampler_plots import plot_traces as plot_traces

# Imported on first use, so that no command waits for plots that it does not draw.
_HOMES = {
    "plot_before_after": "purity.profile_plots",
    "plot_changed_genes": "purity.profile_plots",
    "plot_composition": "purity.plots",
    "plot_diagnostics": "purity.sampler_plots",
    "plot_estimates": "purity.plots",
    "plot_misfit": "purity.plots",
    "plot_origins": "purity.plots",
    "plot_predictive": "purity.sampler_plots",
    "plot_purity": "purity.plots",
    "plot_purity_dependence": "purity.profile_plots",
    "plot_traces": "purity.sampler_plots",
    "plot_uncertainty": "purity.intervals",
}
_MODULES = {
    "comparison_plots": "prognosis.comparison_plots",
    "discovery_plots": "discovery.plots",
    "survival_plots": "prognosis.survival_plots",
}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
