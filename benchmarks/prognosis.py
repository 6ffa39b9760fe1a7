"""Does purifying improve the prediction of survival? Every public cohort that has outcomes.

    python benchmarks/prognosis.py [--cohort NAME]... [--cache FOLDER] [--shuffle SEED]

Each cohort is fitted once, with no sight of its outcomes. Survival is then predicted within each, by
cross-validation, and from each to every other of the same cancer. The figure is the C-index less the bulk's.

- The learner is a ridge Cox model on the training patients' first 30 principal components, with one penalty
  for every cohort and method. Each patient gives one sample, and nothing is adjusted for stage.
- Within a cohort there are five rounds of five folds, and patients are compared only within a fold. Across
  cohorts, each is scaled on itself, on the genes that both have. An empty signature scores 0.5.
- The event is death, but progression in prostate cancer, and relapse in gse42568 and the colorectal arrays.
- The default model refuses bhattacharjee's 1,538 probes, so that is fitted by `robust` and is not pooled.
- A cohort's interval is a paired jackknife over its test patients. The pooled figure weights cohorts by their
  events, and takes the wider of that interval and the one from the cohorts' scatter.

Go by the pooled figures, since a cohort's interval leaves out the luck of training. With shuffled outcomes
(seeds 1 to 3) it missed zero in 8 of 42 cases within cohorts and 1 of 42 across; none of 30 pooled ones did.
"""

import argparse
import logging
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data_set
from scipy import stats
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import isopure_pm as iso
from isopure_pm.baselines import open_cohort
from isopure_pm.data import read_expression
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.prognosis import Outcomes, Settings, read_outcomes
from isopure_pm.prognosis.cohorts import screen_methods
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.prognosis.signature import fit_signature
from isopure_pm.qc.provenance import determined, model_of
from isopure_pm.stats.cox import concordant_pairs, share_of_pairs
from isopure_pm.stats.splits import stratified_folds

DAYS, MONTHS, PLAIN = ("os_days", "os_event"), ("os_months", "os_event"), ("time", "event")
# tcga-prad is a part of tcga-prad-all, where too few died to go by deaths.
COHORTS = {
    "tcga-luad": ("lung adenocarcinoma", DAYS),
    "beer": ("lung adenocarcinoma", MONTHS),
    "bhattacharjee": ("lung adenocarcinoma", MONTHS),
    "directors-challenge": ("lung adenocarcinoma", PLAIN),
    "tcga-lusc": ("squamous lung", DAYS),
    "tcga-coadread": ("colorectal", DAYS),
    "crc-gse24549": ("colorectal", PLAIN),
    "crc-gse24550": ("colorectal", PLAIN),
    "tcga-brca-50": ("breast", DAYS),
    "breast-gse3143": ("breast", PLAIN),
    "breast-gse42568": ("breast", PLAIN),
    "tcga-gbm": ("glioblastoma", DAYS),
    "tcga-paad": ("pancreas", DAYS),
    "tcga-prad-all": ("prostate", ("pfi_days", "pfi_event")),
    "tcga-dlbc": ("lymphoma", DAYS),
}
BULK, DEFAULT = "bulk", "tissue"
FOLDS, REPEATS, COMPONENTS = 5, 5, 30
PENALTY = 1 / 0.5**2
"""The features' variances sum to 1, so this is a prior SD of 0.5 on a patient's log hazard."""

Pairs = pd.DataFrame
"""By patient: the `pairs` that can be compared, and for each method those that it orders rightly."""


@dataclass(frozen=True)
class Cohort:
    """The tables are genes × patients, with one sample for each patient."""

    bulk: pd.DataFrame
    purified: pd.DataFrame
    composition: pd.DataFrame | None
    outcomes: Outcomes

    @property
    def kin(self) -> pd.Series:
        return cv_groups(self.bulk, self.outcomes.patient_names)


def purify(name: str) -> dict[str, pd.DataFrame] | None:
    """With the default model if it takes the cohort, and otherwise as its refusals advise."""
    tumors, normals = (data_set(name) / f"{part}.tsv.gz" for part in ("tumors", "normals"))
    tumors, lineage = read_expression(tumors), "lymphoma" if COHORTS[name][0] == "lymphoma" else None
    routes = [(DEFAULT, normals), (DEFAULT, None), ("robust", normals)]
    for model, panel in routes if normals.exists() else routes[1:2]:
        try:
            fit = iso.fit(
                tumors, panel, model=model, no_normals=panel is None, cancer_lineage=lineage, intervals=False
            )
        except iso.InputError as error:
            print(
                f"{name}: {model} with{'' if panel else 'out'} normals is refused. {error}", file=sys.stderr
            )
            continue
        return open_cohort(fits=[fit]).profiles([model, *[f"{model}-compartments"] * (model == DEFAULT)])
    return None


def load(name: str, cache: Path | None) -> Cohort | None:
    saved = cache / f"{name}.pkl" if cache else None
    profiles = pd.read_pickle(saved) if saved and saved.exists() else purify(name)
    if saved and not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        pd.to_pickle(profiles, saved)
    if profiles is None:
        return None
    time, event = COHORTS[name][1]
    samples = screen_methods(profiles, ignore=False).passing(profiles["unpurified"]).columns
    outcomes = read_outcomes(data_set(name) / "samples.tsv", samples, time=time, event=event)
    # In the order of their barcodes, a patient's primary tumour comes first.
    outcomes = outcomes.subset(outcomes.patient_names[outcomes.patients.index].drop_duplicates().index)
    bulk, purified, *composition = (table[outcomes.patients.index] for table in profiles.values())
    return Cohort(bulk, purified, composition[0] if composition else None, outcomes)


def shuffled(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    patients = cohort.outcomes.patients
    dealt = patients.iloc[rng.permutation(len(patients))].set_axis(patients.index)
    return replace(cohort, outcomes=replace(cohort.outcomes, patients=dealt))


def standardized(profiles: pd.DataFrame) -> pd.DataFrame:
    return Scaling.of(profiles).standardize(profiles)


def kernels(*cohorts: Cohort) -> dict[str, np.ndarray]:
    """By method, the products of all these patients' features. Each cohort is scaled on itself.

    The first is the one trained on, and it alone says which genes are determined.
    """

    def stacked(part: str) -> pd.DataFrame:
        tables = [getattr(cohort, part) for cohort in cohorts]
        tables[1:] = [translate(each, link_genes(tables[0].index, each.index)) for each in tables[1:]]
        return pd.concat(map(standardized, tables), axis=1, join="inner")

    def kernel(z: pd.DataFrame) -> np.ndarray:
        return z.to_numpy().T @ z.to_numpy()

    bulk, purified, known = stacked("bulk"), stacked("purified"), determined(cohorts[0].purified).index
    found = {
        BULK: kernel(bulk),
        "purified": kernel(purified[purified.index.isin(known)]),
        "purified, all genes": kernel(purified),
        "bulk, determined genes": kernel(bulk[bulk.index.isin(known)]),
    }
    if cohorts[0].composition is not None:
        found["composition"] = kernel(stacked("composition"))
    return found


def components(kernel: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Every patient on the training patients' principal components, whose variances sum to 1."""
    rows = kernel[:, training] - kernel[np.ix_(training, training)].mean(axis=0)
    rows -= rows.mean(axis=1, keepdims=True)
    sizes, axes = (each[..., -COMPONENTS:] for each in np.linalg.eigh(rows[training]))
    kept = sizes > 1e-9 * sizes.max()
    return rows @ axes[:, kept] / np.sqrt(sizes[kept] * sizes[kept].sum() / training.sum())


def ridge_risks(by_method: dict[str, np.ndarray], training: np.ndarray, known: Outcomes) -> pd.DataFrame:
    """Of the other patients, from a ridge Cox model of those in `training`, whose outcomes are `known`."""
    features = {method: components(kernel, training) for method, kernel in by_method.items()}
    if "composition" in features:
        features["purified + composition"] = (
            np.hstack([features["purified"], features["composition"]]) / 2**0.5
        )
    model, y = CoxPHSurvivalAnalysis(alpha=PENALTY, tol=1e-6), Surv.from_arrays(known.event, known.time)
    return pd.DataFrame({m: model.fit(x[training], y).predict(x[~training]) for m, x in features.items()})


def signature_risks(training: Cohort, test: Cohort) -> pd.DataFrame:
    """As `compare survival` trains them. An empty signature gives every patient the same risk."""
    risks, kin = {}, training.kin
    for method in (BULK, "purified"):
        ours, theirs = getattr(training, method), getattr(test, method)
        z = standardized(translate(theirs, link_genes(ours.index, theirs.index)))
        signature = fit_signature(
            determined(ours.loc[z.index]), training.outcomes, kin, Settings(stop_early=True)
        )
        risks[method] = signature.coefficients @ z.loc[signature.coefficients.index]
    return pd.DataFrame(risks)


def count_pairs(risks: pd.DataFrame, outcomes: Outcomes) -> Pairs:
    counts = {}
    for method, risk in risks.items():
        counts[method], counts["pairs"] = concordant_pairs(risk.to_numpy(), outcomes.time, outcomes.event)
    return pd.DataFrame(counts, outcomes.patients.index)


def summed(counts: Iterable[Pairs]) -> Pairs:
    """By patient, so that one who is tested many times still counts as one."""
    return pd.concat(counts).groupby(level=0).sum()


def within(cohort: Cohort) -> Pairs:
    """Patients are compared only within a fold, since each fold has a model of its own."""
    outcomes, by_method, rng, counts = cohort.outcomes, kernels(cohort), np.random.default_rng(0), []
    patients = outcomes.patients.index
    kin = cohort.kin[patients].to_numpy()
    for _ in range(REPEATS):
        folds = stratified_folds(~np.isin(kin, kin[outcomes.event]), FOLDS, rng, kin)
        for training in (folds != fold for fold in range(FOLDS)):
            risks = ridge_risks(by_method, training, outcomes.subset(patients[training]))
            counts.append(count_pairs(risks, outcomes.subset(patients[~training])))
    return summed(counts)


def across(training: Cohort, test: Cohort) -> Pairs:
    first = np.repeat([True, False], [training.bulk.shape[1], test.bulk.shape[1]])
    return count_pairs(ridge_risks(kernels(training, test), first, training.outcomes), test.outcomes)


def gains(counts: Pairs) -> pd.DataFrame:
    """By method: the C-index less the bulk's, and its standard error. The bulk's own is over chance."""
    pairs, right = counts["pairs"].to_numpy(), counts.drop(columns="pairs")
    right = right.sub(counts[BULK], axis=0).assign(**{BULK: counts[BULK] - pairs / 2})
    rows = {method: share_of_pairs(column.to_numpy(), pairs) for method, column in right.items()}
    table = pd.DataFrame(rows, ["gain", "error"]).T
    return table.assign(margin=stats.norm.ppf(0.975) * table["error"])


def pooled(by_cohort: list[pd.DataFrame], events: list[int]) -> pd.DataFrame:
    """Weighted by events. Patients' errors leave out the luck of training, which shows in the cohorts'
    scatter, so the interval is the wider of the two."""
    weights, count = np.array(events) / sum(events), len(events)
    gain, error = (pd.concat([each[name] for each in by_cohort], axis=1) for name in ("gain", "error"))
    mean = gain @ weights
    scatter = np.sqrt(gain.sub(mean, axis=0) ** 2 @ weights / (count - 1)) * stats.t.ppf(0.975, count - 1)
    margin = np.maximum(scatter, stats.norm.ppf(0.975) * np.sqrt(error**2 @ weights**2))
    return pd.DataFrame({"gain": mean, "margin": margin})


def show(title: str, counts: dict[tuple[str, str], Pairs], cohorts: dict[str, Cohort]) -> None:
    """`counts` is by training and test cohort. Only the default model's are pooled."""

    def row(found: pd.DataFrame, names: list[str]) -> dict[str, object]:
        outcomes = [cohorts[name].outcomes for name in names]
        cells = {
            m: f"{g:+.3f} ({g - e:+.3f} to {g + e:+.3f})"
            for m, g, e in found[["gain", "margin"]].itertuples()
        }
        sizes = {
            "patients": sum(len(o.patients) for o in outcomes),
            "events": sum(o.event.sum() for o in outcomes),
        }
        return sizes | cells | {BULK: f"{0.5 + found.loc[BULK, 'gain']:.3f}"}

    rows = {" to ".join(dict.fromkeys(key)): row(gains(each), [key[1]]) for key, each in counts.items()}
    tested = list(dict.fromkeys(name for _, name in counts if model_of(cohorts[name].purified) == DEFAULT))
    if len(tested) > 1:
        each = [gains(summed(c for key, c in counts.items() if key[1] == name)) for name in tested]
        rows["pooled"] = row(pooled(each, [cohorts[name].outcomes.event.sum() for name in tested]), tested)
    if rows:
        print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(na_rep='')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohort", action="append", choices=COHORTS, help="by default, all")
    parser.add_argument("--cache", type=Path, help="keep the profiles in this folder, and reuse them")
    parser.add_argument(
        "--shuffle", type=int, metavar="SEED", help="deal out the outcomes at random, as a control"
    )
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    cohorts = {name: found for name in arguments.cohort or COHORTS if (found := load(name, arguments.cache))}
    if arguments.shuffle is not None:
        rng = np.random.default_rng(arguments.shuffle)
        cohorts = {name: shuffled(cohort, rng) for name, cohort in cohorts.items()}
    for name, cohort in cohorts.items():
        genes = f"{len(determined(cohort.purified)):,} of {len(cohort.purified):,} genes determined"
        print(f"{name}: {model_of(cohort.purified)}, {genes}")

    show("Within cohorts", {(name, name): within(cohort) for name, cohort in cohorts.items()}, cohorts)
    kind = {name: (COHORTS[name][0], model_of(cohort.purified)) for name, cohort in cohorts.items()}
    pairs = {(a, b): (cohorts[a], cohorts[b]) for a, b in permutations(cohorts, 2) if kind[a] == kind[b]}
    show("Across cohorts", {key: across(*pair) for key, pair in pairs.items()}, cohorts)
    if arguments.shuffle is None:
        counts = {key: count_pairs(signature_risks(*pair), pair[1].outcomes) for key, pair in pairs.items()}
        show("Across cohorts, with elastic-net signatures", counts, cohorts)


if __name__ == "__main__":
    main()
