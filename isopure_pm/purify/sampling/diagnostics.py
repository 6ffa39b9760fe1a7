"""Whether NUTS explored its target: R-hat, effective sample size and divergences, in plain words."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import count
from isopure_pm.model.data import ModelData
from isopure_pm.qc.verdicts import Check, about_samples

MOST_R_HAT = 1.02
LEAST_ESS = 200
# A divergence as rare as this touches less of the posterior than an interval's own Monte Carlo error.
MOST_DIVERGENT = 0.005
_MODE_DISTANCE = 0.25
_PROFILE_R_HAT, _PROFILE_SHARE, _PROFILE_CELLS = 1.05, 0.01, 500


def diagnose(
    purity: Floats, stats: xr.Dataset, data: ModelData, target_accept: float
) -> tuple[xr.Dataset, list[Check], dict[str, float]]:
    """Columns for each sample, checks and summary figures, from chain × draw × sample."""
    unknown = np.isnan(data.known_purity)
    r_hat, ess = np.full((2, unknown.size), np.nan)
    r_hat[unknown], ess[unknown] = _mixing(purity[..., unknown])
    divergences = np.broadcast_to(stats["diverging"].sum(("chain", "draw")), unknown.shape).astype(int)
    figures = {"divergences": float(stats["diverging"].sum())}
    figures["divergent_share"] = float(stats["diverging"].mean())
    figures["steps_a_draw"] = float(stats["n_steps"].mean())
    checks = []
    if unknown.any():
        worst = {"largest_r_hat": float(r_hat[unknown].max()), "least_ess_bulk": float(ess[unknown].min())}
        figures = worst | figures
        checks += _mixing_checks(data, r_hat > MOST_R_HAT, ess < LEAST_ESS, *worst.values())
    total, limit = int(figures["divergences"]), MOST_DIVERGENT * purity[..., 0].size
    checks.append(
        about_samples(
            "no_divergences",
            data.samples[divergences > limit],
            quiet="The sampler never lost its path (no divergences)."
            if total == 0
            else f"The sampler seldom lost its path: {count(total, 'divergence')} in "
            f"{stats['diverging'].size:,} draws, too few to move an interval.",
            fired=f"The sampler lost its path (diverged) in over {MOST_DIVERGENT:.1%} of the draws for "
            "{}, so it may have missed part of the posterior. "
            f"Try --target-accept {1 - (1 - target_accept) / 4:.4g}.",
        )
    )
    columns = {"r_hat": r_hat, "ess_bulk": ess, "divergences": divergences}
    return xr.Dataset({name: ("sample", values) for name, values in columns.items()}), checks, figures


def has_cohort_unknowns(variables: xr.Dataset) -> bool:
    return any("sample" not in each.dims for each in variables.values())


def common_and_own(purity: Floats, variables: xr.Dataset) -> xr.Dataset:
    """The common part of a purity is what the sum of the other tumours' purities predicts of it."""
    moves = np.concatenate(purity - purity.mean(axis=(0, 1)))
    total = moves.std(axis=0)
    if not has_cohort_unknowns(variables):
        # Nothing that the tumours share was sampled, so the common error is unknown, which is not zero.
        return xr.Dataset({"common_sd": ("sample", total * np.nan), "own_sd": ("sample", total)})
    others = moves.sum(axis=1, keepdims=True) - moves
    common = np.abs((moves * others).mean(axis=0)) / np.maximum(others.std(axis=0), 1e-12)
    own = np.sqrt(np.maximum(total**2 - common**2, 0))
    return xr.Dataset({"common_sd": ("sample", common), "own_sd": ("sample", own)})


def modes_found(stats: xr.Dataset, data: ModelData) -> Check:
    """For Laplace's method."""
    return about_samples(
        "modes_found",
        data.samples[~(stats["mode_distance"].values <= _MODE_DISTANCE)],
        quiet="The approximation is centred on a maximum of the posterior for every tumour.",
        fired="No maximum of the posterior was reached for {}, so those draws may be off. Use --method nuts.",
    )


def profiles_mixed(shares: Floats) -> Check:
    """For profiles that NUTS itself drew, judged on cells spread evenly over them."""
    cells = shares.reshape(*shares.shape[:2], -1)
    r_hat, _ = _mixing(cells[..., :: -(-cells.shape[-1] // _PROFILE_CELLS)])
    apart = int(np.sum(r_hat > _PROFILE_R_HAT))
    passed = apart <= _PROFILE_SHARE * r_hat.size
    verdict = "agree" if passed else "disagree"
    sentence = (
        f"The chains {verdict} on the cancer profiles: R-hat is above {_PROFILE_R_HAT} for {apart:,} of the "
        f"{count(r_hat.size, 'value')} checked."
    )
    return Check("profile_chains_agree", passed, sentence + ("" if passed else " Raise --tune and --draws."))


def _mixing(draws: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised R-hat and bulk ESS along the last axis. A stuck chain counts as the worst."""
    import arviz

    r_hat, ess = np.full(draws.shape[-1], np.inf), np.zeros(draws.shape[-1])
    for n in np.flatnonzero(np.ptp(draws, axis=1).all(axis=0)):
        r_hat[n], ess[n] = arviz.rhat(draws[..., n]), arviz.ess(draws[..., n], method="bulk")
    return r_hat, ess


def _mixing_checks(data: ModelData, apart: Bools, few: Bools, r_hat: float, ess: float) -> list[Check]:
    return [
        about_samples(
            "chains_agree",
            data.samples[apart],
            quiet=f"Chains from different starts agree on every purity (R-hat at most {r_hat:.3f}).",
            fired=f"Chains from different starts disagree on the purity of {{}} (R-hat up to {r_hat:.3f}, "
            f"over the limit of {MOST_R_HAT}), so those intervals are not settled. Raise --draws and --tune.",
        ),
        about_samples(
            "enough_draws",
            data.samples[few],
            quiet=f"Each purity's draws are worth at least {ess:,.0f} independent ones (bulk ESS).",
            fired=f"The draws for {{}} are worth as few as {ess:,.0f} independent ones (bulk ESS, under "
            f"{LEAST_ESS}), so the ends of those intervals are rough. Raise --draws.",
        ),
    ]
