"""The predictive check that users hold."""

from typing import TYPE_CHECKING

from isopure_pm.purify.sampling.predictive import Replicates

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Predictive(Replicates):
    """Real tumours against simulated ones, as `Fit.predictive_check` returns them.

    Examples:
        >>> check = fit.predictive_check(draws=20)
        >>> list(check.table.columns)
        ['observed', 'simulated', 'outside']
    """

    def plot(self) -> "Figure":
        """The prior's purities and scatter and, once sampled, each statistic, real and simulated."""
        from isopure_pm.report.purity.sampler_plots import plot_predictive

        return plot_predictive(self)
