"""Two signatures side by side: added value, shared genes, and the patients they class differently."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.prognosis.evaluation import Z_95, Evaluation, adjusting_terms
from isopure_pm.prognosis.signature import Signature
from isopure_pm.stats.cox import concordant_pairs, fit_cox, share_of_pairs

_COLUMNS = ["adds_to_baseline_p", "baseline_adds_p", "shared_genes", "same_sign", "overlap_p", "reclassified"]
_COLUMNS += ["c_index_gain", "gain_lower", "gain_upper"]


def against_baseline(
    baseline: str, signatures: dict[str, Signature], evaluations: dict[str, Evaluation]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """For each other method with a signature: its contrasts, its reclassified patients, and their stages."""
    base = evaluations[baseline]
    test, rows, patients, stages = base.outcomes, {}, [], {}
    for method, own in evaluations.items():
        if method == baseline or signatures[method].empty or signatures[baseline].empty:
            continue
        moved = own.groups != base.groups
        rows[method] = {
            "adds_to_baseline_p": likelihood_ratio(own.groups, base.groups, test)[1],
            "baseline_adds_p": likelihood_ratio(base.groups, own.groups, test)[1],
            **gene_overlap(signatures[method], signatures[baseline]),
            "reclassified": moved.sum(),
            **c_index_gain(own.scores.table["risk_score"], base.scores.table["risk_score"], test),
        }
        patients += [
            (method, *each)
            for each in zip(moved.index[moved], base.groups[moved], own.groups[moved], strict=True)
        ]
        if test.has_stage:
            stages[method] = stage_enrichment(moved, test)
    reclassified = pd.DataFrame(patients, columns=["method", "sample", "baseline_group", "risk_group"])
    no_stages = pd.DataFrame(columns=["method", "stage", "patients", "reclassified"])
    return (
        pd.DataFrame(list(rows.values()), list(rows), _COLUMNS, dtype=float),
        reclassified.join(test.patients, on="sample"),
        pd.concat(stages, names=["method"]).reset_index() if stages else no_stages,
    )


def pairwise_likelihood_ratios(evaluations: dict[str, Evaluation], test: Outcomes) -> pd.DataFrame:
    cohorts = {"all": test} | {name: test.subset(members) for name, members in test.subgroups.items()}
    rows = [
        (name, added, held, *likelihood_ratio(evaluations[added].groups, evaluations[held].groups, outcomes))
        for name, outcomes in cohorts.items()
        for added, held in permutations(evaluations, 2)
    ]
    table = pd.DataFrame(rows, columns=["patients", "added", "held", "chi_square", "p"])
    return table.astype({"chi_square": float, "p": float})


def likelihood_ratio(added: pd.Series, held: pd.Series, outcomes: Outcomes) -> tuple[float, float]:
    """χ² and p for adding one signature's risk groups to a Cox model of stage and the other's groups."""
    groups = pd.concat([held, added], axis=1).loc[outcomes.patients.index]
    if groups.isna().any(axis=None) or not outcomes.event.any():
        return np.nan, np.nan
    covariates = np.column_stack([*adjusting_terms(outcomes), (groups == "high").to_numpy(dtype=float)])
    small, large = (fit_cox(x, outcomes.time, outcomes.event) for x in (covariates[:, :-1], covariates))
    if large.rank == small.rank:
        return 0.0, 1.0
    statistic = max(2 * (large.log_likelihood - small.log_likelihood), 0.0)
    return statistic, float(stats.chi2.sf(statistic, 1))


def c_index_gain(risk: pd.Series, against: pd.Series, outcomes: Outcomes) -> dict[str, float]:
    """One score's C-index less another's, with a 95% interval that pairs them patient by patient."""
    (ours, pairs), (theirs, _) = (
        concordant_pairs(each.loc[outcomes.patients.index].to_numpy(), outcomes.time, outcomes.event)
        for each in (risk, against)
    )
    gain, error = share_of_pairs(ours - theirs, pairs)
    margin = Z_95 * error
    return {"c_index_gain": gain, "gain_lower": gain - margin, "gain_upper": gain + margin}


def gene_overlap(first: Signature, second: Signature) -> dict[str, float]:
    """The genes in both, Fisher's one-sided p among the genes that both could choose, and equal signs."""
    universe = first.scaling.genes.index.intersection(second.scaling.genes.index)
    if universe.empty or first.empty or second.empty:
        return dict.fromkeys(("shared_genes", "same_sign", "overlap_p"), np.nan)
    ours, theirs = (signature.coefficients.reindex(universe, fill_value=0) for signature in (first, second))
    shared = int((ours * theirs != 0).sum())
    return {
        "shared_genes": shared,
        "same_sign": int((ours * theirs > 0).sum()),
        "overlap_p": float(
            stats.hypergeom.sf(shared - 1, len(universe), (ours != 0).sum(), (theirs != 0).sum())
        ),
    }


def stage_enrichment(reclassified: pd.Series, outcomes: Outcomes) -> pd.DataFrame:
    """By stage as finely as it is given: is it over-represented among the reclassified patients?"""
    by_stage = reclassified.groupby(outcomes.patients["substage"].rename("stage"))
    table = pd.DataFrame({"patients": by_stage.size(), "reclassified": by_stage.sum()})
    table["expected"] = table["patients"] * reclassified.mean()
    table["p"] = stats.hypergeom.sf(
        table["reclassified"] - 1, len(reclassified), table["patients"], reclassified.sum()
    )
    table["bonferroni_p"] = np.minimum(table["p"] * len(table), 1)
    return table
