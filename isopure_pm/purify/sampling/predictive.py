"""Prior and posterior predictive checks: does the sampled model make tumours like the real ones?"""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.card import card
from isopure_pm.model.compat import TUMOR, to_arviz
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.sampling.request import FEWEST_DRAWS, whole_number
from isopure_pm.purify.sampling.restating import restated
from isopure_pm.purify.state import FitState
from isopure_pm.qc.verdicts import Check, failed_sentences

logger = logging.getLogger(__name__)

STATISTICS = {
    "scatter": "how far genes lie from their prediction",
    "tails": "how far the worst 1% of genes lie, against the typical gene",
    "trend": "the scatter of highly expressed genes, against that of weakly expressed ones",
}
_CENTRE_DRAWS = 20
_KEPT_GENES = 100
_OUTSIDE_SHARE = 0.2
_MARGIN = 0.2
"""Of the simulations' range. Without it, one tumour in 25 would lie beyond 50 simulations by chance."""


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """Tumours simulated from a fit's model, and statistics that compare them with the real ones."""

    groups: dict[str, xr.Dataset]
    """ArviZ's "observed_data", "prior", "prior_predictive" and, once sampled, "posterior_predictive". `x` is
    on the model's own scale, for 100 genes from the lowest to the highest; the statistics use all."""
    statistics: dict[str, xr.Dataset]
    """For "prior" and, once sampled, "posterior": `observed` (tumor, statistic) and `simulated` draws."""

    @property
    def table(self) -> pd.DataFrame:
        """A row for each stage and statistic: medians over tumours, and the share of tumours whose own value
        lies well beyond all of their simulated ones."""
        rows = {}
        for stage, found in self.statistics.items():
            observed, simulated = found["observed"], found["simulated"]
            low, high = simulated.min("draw"), simulated.max("draw")
            margin = (high / low) ** _MARGIN
            outside = (observed < low / margin) | (observed > high * margin)
            summary = {
                "observed": observed.median(TUMOR),
                "simulated": simulated.median(("draw", TUMOR)),
                "outside": outside.mean(TUMOR),
            }
            rows[stage] = xr.Dataset(summary).to_dataframe()
        return pd.concat(rows, names=["stage"])

    @property
    def checks(self) -> list[Check]:
        """The prior need only allow the data's scatter; the posterior should reproduce every statistic."""
        checks = []
        for (stage, name), observed, simulated, outside in self.table.itertuples():
            if stage == "posterior" or name == "scatter":
                passed = bool(outside <= _OUTSIDE_SHARE)
                sentence = (
                    f"Tumours simulated from the {stage} {'match' if passed else 'differ from'} the real "
                    f"ones in {STATISTICS[name]}: {simulated:.2f} against {observed:.2f}, with {outside:.0%} "
                    "of the real ones well beyond all their simulations."
                )
                checks.append(Check(f"{stage}_{name}", passed, sentence))
        return checks

    def to_arviz(self) -> Any:
        """`groups`, in ArviZ's own container."""
        return to_arviz(self.groups)

    def _repr_html_(self) -> str:
        return card("Real tumours against simulated ones", *failed_sentences(self.checks), table=self.table)

    def __repr__(self) -> str:
        return "\n".join(f"{check.verdict} {check.sentence}" for check in self.checks)


def predictive_check(
    fit: FitState,
    *,
    draws: int = 50,
    seed: int = 0,
    model: ModelSource | None = None,
    progress: Progress = silent,
) -> Replicates:
    draws, seed = whole_number("draws", draws, FEWEST_DRAWS), whole_number("seed", seed, 0)
    require_current(fit)
    sampling = model_of(fit, model).target
    from isopure_pm.inference.nuts.compiling import evaluate
    from isopure_pm.inference.nuts.target import Target
    from isopure_pm.model.pointwise import observed_genes

    drawn = fit.sampled if fit.sampled and fit.sampled.method != "calibrated" else None
    declaration = sampling.chosen(bool(drawn and drawn.settings.get("cohort")))
    target = Target(declaration, fit.data, fit.given_for_sampling)
    seen = fit.data.genes[observed_genes(target.model, fit.data)]
    prior = target.simulator(seed=seed)
    if target.model.potentials:
        names = ", ".join(potential.name for potential in target.model.potentials)
        logger.warning("Potentials cannot be drawn from, so the prior check leaves out %s.", names)
    stages: dict[str, Callable[[], list[Floats]]] = {"prior": prior}
    if drawn is not None:
        # Unknowns that were not kept are drawn afresh, given the rest.
        kept = restated(fit, drawn)
        saved = {rv.name: kept[rv.name].values.astype(float) for rv in target.free if rv.name in kept}
        posterior, rng = target.simulator(list(saved), seed=seed + 1), np.random.default_rng(seed)

        def from_posterior() -> list[Floats]:
            chain, draw = rng.integers(next(iter(saved.values())).shape[:2])
            return posterior(*(values[chain, draw] for values in saved.values()))

        stages["posterior"] = from_posterior

    (observed,) = evaluate([target.value("x")])
    genes = np.argsort(observed.mean(axis=0))[
        np.unique(np.linspace(0, observed.shape[1] - 1, _KEPT_GENES).astype(int))
    ]
    tumors = {TUMOR: list(fit.data.samples)}
    cells, runs = tumors | {"gene": list(seen[genes])}, {"chain": [0], "draw": np.arange(draws)}
    groups, statistics = {"observed_data": xr.Dataset({"x": (list(cells), observed[:, genes])}, cells)}, {}
    for stage, simulate in stages.items():
        theta, x, found = _replicate(
            simulate, observed, genes, draws, f"Simulating from the {stage}", progress
        )
        statistics[stage] = found.assign_coords(tumors)
        groups[f"{stage}_predictive"] = xr.Dataset({"x": ([*runs, *cells], x[None])}, runs | cells)
        if stage == "prior":
            purity = fit.data.components.purity(theta)
            groups["prior"] = xr.Dataset({"purity": ([*runs, TUMOR], purity[None])}, runs | tumors)
    return Replicates(groups, statistics)


def _replicate(
    simulate: Callable[[], list[Floats]],
    observed: Floats,
    genes: Ints,
    draws: int,
    stage: str,
    progress: Progress,
) -> tuple[Floats, Floats, xr.Dataset]:
    """Simulated θ, `x` at `genes`, and the statistics. A likelihood that is not of counts is taken to
    be on the log scale already."""
    logged = np.log1p if observed.dtype.kind in "iu" else np.asarray
    centre = np.zeros(observed.shape)
    for done in range(_CENTRE_DRAWS):
        progress(stage, done, _CENTRE_DRAWS + draws)
        centre += logged(simulate()[1]) / _CENTRE_DRAWS
    order = np.argsort(centre, axis=1)
    thetas, kept, simulated = [], [], []
    for done in range(draws):
        progress(stage, _CENTRE_DRAWS + done, _CENTRE_DRAWS + draws)
        theta, x = simulate()
        thetas.append(theta.copy())
        kept.append(x[:, genes])
        simulated.append(_statistics(logged(x) - centre, order))
    found = {
        "observed": ((TUMOR, "statistic"), _statistics(logged(observed) - centre, order)),
        "simulated": (("draw", TUMOR, "statistic"), np.array(simulated)),
    }
    return np.array(thetas), np.array(kept), xr.Dataset(found, {"statistic": list(STATISTICS)})


def _statistics(residuals: Floats, order: Ints) -> Floats:
    residuals = np.take_along_axis(residuals - np.median(residuals, axis=1, keepdims=True), order, axis=1)
    typical, worst = np.quantile(np.abs(residuals), [0.5, 0.99], axis=1) + 1e-9
    weak, _, strong = (part.std(axis=1) + 1e-9 for part in np.array_split(residuals, 3, axis=1))
    return np.column_stack([residuals.std(axis=1), worst / typical, strong / weak])
