"""Our numerical methods beside the libraries that could replace them: CPU time, and distance from R.

    pip install skglm pydeseq2    # their rows are skipped without them
    python benchmarks/libraries.py [METHOD ...]

Times are on 46 tumours of TCGA-LUSC, as in one training split of a discovery, after a call that compiles.
The slowest libraries get only some of the 15,000 genes.
The error is the largest difference from R's frozen outputs in tests/discovery/reference.
"""

import gzip
import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from harness import ROOT, data_set
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from isopure_pm.stats.deseq2 import wald_statistics
from isopure_pm.stats.limma import voom_log_cpm
from isopure_pm.stats.logistic import LogisticProblem
from isopure_pm.stats.mixture import expressed
from isopure_pm.stats.partial_auc import partial_areas
from isopure_pm.stats.tmm import learn_tmm
from isopure_pm.stats.trees import accuracy_decrease, grow_forest, vote_share

R = json.loads(gzip.decompress((ROOT / "tests/discovery/reference/reference.json.gz").read_bytes()))
GENES, SAMPLES, SIGNATURE = 15_000, 46, 60


def log_cpm(counts):
    sizes = learn_tmm(counts)[1]
    prior = 2 / sizes.mean()
    return np.log2((counts / sizes + prior) / (1 + 2 * prior) * 1e6)


def voomed(counts):
    return voom_log_cpm(counts, learn_tmm(counts)[1])


def our_deseq2(counts, labels):
    return wald_statistics(counts, labels)[0]


def pydeseq2(counts, labels):
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    table = pd.DataFrame(counts.T.astype(int)).rename(index=str, columns=str)
    metadata = pd.DataFrame({"label": np.where(labels, "b", "a")}, table.index)
    data = DeseqDataSet(counts=table, metadata=metadata, design="~label", n_cpus=1, quiet=True)
    data.deseq2()
    test = DeseqStats(data, contrast=["label", "b", "a"], n_cpus=1, quiet=True)
    test.run_wald_test()
    return test.statistics.to_numpy()


def our_elastic_net(x, labels, penalties):
    problem = LogisticProblem(x, labels, 0.5, standardize=False)
    return problem.path(penalties, problem.everyone)[0].coefficients(-1)


def skglm_elastic_net(x, labels, penalties):
    from skglm import SparseLogisticRegression

    model, x = SparseLogisticRegression(l1_ratio=0.5, warm_start=True), np.asfortranarray(x - x.mean(axis=0))
    for penalty in penalties:
        model.set_params(alpha=penalty).fit(x, labels)
    return model.coef_[0]


def our_ridge(x, labels, folds, new):
    fit = LogisticProblem(x, labels, 0).cross_validate(folds)
    return fit.path.log_odds(new)[:, fit.best]


def sklearn_ridge(x, labels, folds, new):
    centre, scale = x.mean(axis=0), x.std(axis=0)
    z = (x - centre) / scale
    penalties = 1e3 * np.abs((labels - labels.mean()) @ z).max() * np.geomspace(1, 0.01, 100)
    model = LogisticRegressionCV(
        Cs=1 / penalties, cv=PredefinedSplit(folds), scoring="neg_log_loss", solver="newton-cholesky"
    )
    return model.fit(z, labels).decision_function((new - centre) / scale)


def our_forest(x, labels, folds, new):
    gene, cut, left, _ = grow_forest(x.T, labels, 1000, np.random.default_rng(0))
    return vote_share(np.array(new.T, order="C"), gene, cut, left, 1000) - 0.5


def sklearn_forest(x, labels, folds, new):
    return RandomForestClassifier(1000, random_state=0).fit(x, labels).predict_proba(new)[:, 1] - 0.5


def our_importance(values, labels, trees):
    rng = np.random.default_rng(0)
    return accuracy_decrease(values, labels, *grow_forest(values, labels, trees, rng), rng)


def sklearn_importance(values, labels, trees):
    """It has no out-of-bag permutation importance, so this is the fall in impurity."""
    return RandomForestClassifier(trees, random_state=0).fit(values.T, labels).feature_importances_


def sklearn_mixture(counts):
    calls = counts > 0
    for sample, present in zip(counts.T, calls.T, strict=True):
        logs = np.log(sample[present])[:, None]
        model = GaussianMixture(2, covariance_type="tied", tol=1e-8, max_iter=1000, random_state=0)
        present[present.copy()] = model.fit_predict(logs) == model.means_.argmax()
    return calls


def our_partial_auc(values, labels):
    return partial_areas(values, labels[None])[0]


def sklearn_partial_auc(values, labels):
    higher = [labels if roc_auc_score(labels, gene) >= 0.5 else ~labels for gene in values]
    scaled = [roc_auc_score(side, gene, max_fpr=0.1) for side, gene in zip(higher, values, strict=True)]
    return 0.005 + (2 * np.array(scaled) - 1) * 0.095  # undoes McClish's standardisation


def problems():
    """By method: the contenders, their arguments for the time and for R's answer, and that answer."""
    real = pd.read_table(data_set("tcga-lusc") / "tumors.tsv.gz", index_col=0, usecols=range(SAMPLES + 1))
    real = real.loc[real.sum(axis=1).nlargest(GENES).index].round().to_numpy(dtype=float).copy("C")
    values, classes = voomed(real), np.arange(SAMPLES) % 2 == 0
    counts, labels, frozen = np.array(R["counts"], dtype=float), np.array(R["y"]) == 1, R["predictors"]

    few, train = log_cpm(counts)[frozen["genes"]].T, np.array(frozen["train"])
    scoring = few[train], labels[train], np.array(frozen["folds"]), few
    signature = values[:SIGNATURE].T, classes, np.arange(SAMPLES) // 2 % 10, values[:SIGNATURE].T
    path = LogisticProblem(values.T, classes, 0.5, standardize=False).penalty_grid()
    chosen = LogisticProblem(voomed(counts).T, labels, 0.5, standardize=False).cross_validate(range(30))
    return {
        "deseq2": ((our_deseq2, pydeseq2), (real[::6].copy(), classes), (counts, labels), R["deseq2"]),
        "elastic_net": (
            (our_elastic_net, skglm_elastic_net),
            (values.T, classes, path),
            (voomed(counts).T, labels, chosen.path.penalties[: chosen.best + 1]),
            R["elastic_net"]["counts"],
        ),
        "ridge": ((our_ridge, sklearn_ridge), signature, scoring, frozen["ridge"]),
        "forest": ((our_forest, sklearn_forest), signature, scoring, frozen["forest"]),
        "importance": (
            (our_importance, sklearn_importance),
            (values, classes, 100),
            (voomed(counts), labels, 2000),
            R["forest_importance"],
        ),
        "filter": ((expressed, sklearn_mixture), (real[:, :10],), (counts,), R["lowest_on"] <= counts),
        "partial_auc": (
            (our_partial_auc, sklearn_partial_auc),
            (values[::30], classes),
            (voomed(counts), labels),
            R["partial_auc"]["area"],
        ),
    }


def main():
    for method, (contenders, large, small, expected) in problems().items():
        if sys.argv[1:] and method not in sys.argv:
            continue
        seconds = []
        for contender in contenders:
            try:
                error = np.abs(contender(*small) - np.asarray(expected, dtype=float))
            except ImportError as absent:
                print(f"{contender.__name__:22} skipped: {absent}")
                continue
            start = time.process_time()
            contender(*large)
            seconds.append(time.process_time() - start)
            print(
                f"{contender.__name__:22} {seconds[-1]:7.3f} s, {seconds[-1] / seconds[0]:6.1f} × ours; "
                f"error: largest {np.nanmax(error):.1e}, mean {np.nanmean(error):.1e}",
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
