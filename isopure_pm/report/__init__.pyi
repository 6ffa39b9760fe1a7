import types

from .benchmark import plot_benchmark as plot_benchmark
from .differential import plot_volcano as plot_volcano
from .purity.changes import plot_before_after as plot_before_after
from .purity.changes import plot_changed_genes as plot_changed_genes
from .purity.changes import plot_purity_dependence as plot_purity_dependence
from .purity.composition import plot_cell_types as plot_cell_types
from .purity.composition import plot_compartments as plot_compartments
from .purity.composition import plot_composition as plot_composition
from .purity.intervals import plot_uncertainty as plot_uncertainty
from .purity.plots import plot_cell_purity as plot_cell_purity
from .purity.plots import plot_estimates as plot_estimates
from .purity.plots import plot_misfit as plot_misfit
from .purity.plots import plot_origins as plot_origins
from .purity.plots import plot_purity as plot_purity
from .purity.sampler_plots import plot_diagnostics as plot_diagnostics
from .purity.sampler_plots import plot_predictive as plot_predictive
from .purity.sampler_plots import plot_traces as plot_traces
from .purity.stages import plot_purity_by_stage as plot_purity_by_stage

comparison_plots: types.ModuleType
discovery_plots: types.ModuleType
survival_plots: types.ModuleType
