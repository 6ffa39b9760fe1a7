"""How far cancer profiles can be trusted gene by gene. docs/accuracy.md has the figures.

    python benchmarks/profiles.py [blends] [alone] [interferon] [pairs] [tumors] [dilutions] [speed]

With no argument it runs them all. They read ../shared/data.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
from left_out import DATA, Solved, atlas_without, by_symbol, training

import isopure_pm as iso
from isopure_pm.benchmarking import Answer, read_known, score
from isopure_pm.data.atlas.levels import INTERFERON_GENES
from isopure_pm.inference import robust, tissue
from isopure_pm.inference.tissue import programmes
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.model.data import ModelData, Preparation

sys.path.append(str(DATA.parent))

from fit_levels import fit_levels, using_levels
from score_tumors import tumor_scores

CANCER_TYPES = ("luad", "lusc", "coad", "gbm", "prad", "lihc", "paad")
XENOGRAFTS = {"luad": "lung", "lusc": "lung", "coad": "colorectal", "paad": "pancreas"}
LINEAGE_GENES = {"prad": "KLK3", "gbm": "GFAP", "lihc": "ALB"}
ERRATIC_HOST_GENES = ["CXCL13", "CCL19", "CXCL9", "MS4A1", "SFRP2"]


def per_million(table: pd.DataFrame) -> pd.DataFrame:
    return table / table.sum() * 1e6


def logged(table: pd.DataFrame) -> pd.DataFrame:
    return np.log2(per_million(table) + 1)


def blends() -> pd.DataFrame:
    found = {}
    for name, model in [
        ("lung-tissue", "tissue"),
        ("lymphoblast-in-lung", "tissue"),
        ("squamous-in-lung", "tissue"),
        ("lymphoblast-in-lung", "robust"),
        ("squamous-in-lung", "robust"),
    ]:
        folder = DATA / "blends" / name
        lineage = "b_plasma" if (name, model) == ("lymphoblast-in-lung", "tissue") else None
        files = folder / "tumors.tsv.gz", folder / "normals.tsv.gz"
        fit = iso.fit(*files, model=model, cancer_lineage=lineage, intervals=False)
        found[name, model] = score(read_known(folder), Answer.of(fit))
    return pd.DataFrame(found).T.filter(regex="rmse|gene_r|spread|profile_coverage")


def alone() -> pd.DataFrame:
    """lung-tissue's first 12 tumours, each fitted with no other."""
    folder = DATA / "blends" / "lung-tissue"
    tumors, normals, cancer = (
        by_symbol(folder / f"{name}.tsv.gz") for name in ("tumors", "normals", "true_cancer_cpm")
    )
    names = tumors.columns[:12]
    purified = pd.concat([iso.fit(tumors[[name]], normals).cancer_profiles for name in names], axis=1)
    tables = {"purified": purified, "bulk": tumors[names]}
    errors = {name: (logged(table) - logged(cancer[names])).to_numpy() for name, table in tables.items()}
    return pd.DataFrame({name: [np.sqrt(np.mean(error**2))] for name, error in errors.items()}, ["rmse"])


def interferon() -> pd.DataFrame:
    """lung-tissue, with genes raised in the cancer cells by a factor of 1 + 30 × the lymphoid share."""
    folder, rng = DATA / "blends" / "lung-tissue", np.random.default_rng(0)
    tumors, normals, cancer = (
        by_symbol(folder / f"{name}.tsv.gz") for name in ("tumors", "normals", "true_cancer_cpm")
    )
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0).loc[tumors.columns]
    listed = tumors.index.isin(INTERFERON_GENES)
    others = rng.choice(tumors.index[(cancer.mean(axis=1) > 20) & ~listed], 100, replace=False)
    groups = {"CD274": ["CD274"], "interferon genes": tumors.index[listed], "100 other genes": others}
    raised = listed | tumors.index.isin(others)
    infiltrate = np.log2(truth["lymphoid"]) - np.log2(truth["lymphoid"]).mean()

    found = {}
    for case, strength in {"raised": 30, "left alone": 0}.items():
        extra = cancer.mul(raised, axis=0) * strength * truth["lymphoid"]
        bulk = tumors + rng.poisson(extra * truth["purity"] * tumors.sum() / 1e6)
        tables = {"true": cancer + extra, "bulk": bulk, "purified": iso.fit(bulk, normals).cancer_profiles}
        logs = {name: logged(table) for name, table in tables.items()}
        for group, genes in groups.items():
            found[case, group] = {
                f"slope, {name}": (table.loc[genes] @ infiltrate).median() / (infiltrate @ infiltrate)
                for name, table in logs.items()
            } | {"error of level": (logs["purified"] - logs["true"]).loc[genes].mean(axis=1).median()}
    return pd.DataFrame(found).T


def pairs() -> pd.DataFrame:
    """Pickrell's cell lines, each mixed with one of the blend's lung normals, which is also in the panel."""
    folder, rng = DATA / "blends" / "lymphoblast-in-lung", np.random.default_rng(0)
    cancer, normals = (by_symbol(folder / f"{name}.tsv.gz") for name in ("true_cancer_cpm", "normals"))
    cancer = cancer.iloc[:, : normals.shape[1]]
    purity = rng.uniform(0.15, 0.95, normals.shape[1])
    mixed = per_million(cancer) * purity + per_million(normals).to_numpy() * (1 - purity)
    tumors = pd.DataFrame(rng.poisson(10 * mixed), mixed.index, mixed.columns)
    found = {}
    for case, own in {
        "unpaired": None,
        "paired": normals.columns,
        "mispaired": np.roll(normals.columns, 1),
    }.items():
        sheet = None if own is None else pd.DataFrame({"own_normal": list(own)}, tumors.columns)
        fit = iso.fit(tumors, normals, sample_sheet=sheet, cancer_lineage="b_plasma")
        error = (logged(fit.cancer_profiles) - logged(cancer)).to_numpy()
        found[case] = {"rmse": np.sqrt(np.mean(error**2)), "weight": float(fit.step2["own_weight"].median())}
    return pd.DataFrame(found).T


def left_out(cancer: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Priors from every second xenograft of the other lineages, and the xenografts that those never saw."""
    folder = DATA / "pure" / "xenografts"
    lineage = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["lineage"]
    unseen = lineage.index[(np.arange(len(lineage)) % 2 == 1) | (lineage == XENOGRAFTS.get(cancer))]
    return fit_levels(DATA, without=unseen), by_symbol(folder / "tumors.tsv.gz")[unseen]


def tumors() -> pd.DataFrame:
    """TCGA's cohorts, each under an atlas and priors that saw neither it nor its judges."""
    dna = pd.read_csv(DATA / "references" / "tcga_dna.tsv.gz", sep="\t", index_col=0)
    return pd.DataFrame({cancer: on_real_tumors(cancer, dna) for cancer in CANCER_TYPES})


def on_real_tumors(cancer: str, dna: pd.DataFrame) -> dict[str, float]:
    cohort, (levels, xenografts) = training()[0][cancer], left_out(cancer)
    solved = Solved.of(cohort.tumors, cohort.normals, atlas_without(cancer))
    data, bulk, purity = solved.data, per_million(cohort.tumors), solved.table["purity"]

    def scored() -> tuple[pd.DataFrame, dict[str, float]]:
        with using_levels(levels):
            profiles = pd.DataFrame(
                1e6 * tissue.solve_step2(data, solved.step1).c.T, data.genes, data.samples
            )
        scores = tumor_scores(bulk, profiles, purity, cohort.from_dna, dna, xenografts)
        return profiles, scores | {"copy_r gained": scores["copy_r"] - scores["unpurified_copy_r"]}

    profiles, scores = scored()
    with patch.object(programmes, "programme_count", lambda tumors: 0):
        scores["the same without programmes"] = scored()[1]["copy_r gained"]
    kept = profiles.mean(axis=1) / bulk.mean(axis=1)
    scores |= kept.reindex(ERRATIC_HOST_GENES).to_dict() | {
        "lineage gene": kept.get(LINEAGE_GENES.get(cancer))
    }
    for name, table in {"bulk": bulk, "purified": profiles}.items():
        logs = logged(table)[bulk.median(axis=1) > 10]
        logs = logs.sub(logs.mean(axis=1), axis=0)
        axes = pd.DataFrame(np.linalg.svd(logs, full_matrices=False)[2][:3].T, logs.columns)
        scores[f"{name}: SD of the median gene"] = logs.median().std()
        scores[f"{name}: largest r of three PCs with purity"] = axes.corrwith(purity).abs().max()
    return {name: value for name, value in scores.items() if not name.startswith("dosage")}


def dilutions() -> pd.DataFrame:
    """New tumours, and the same mixed half and half with a normal, against a fit of other tumours."""
    return pd.concat({cancer: diluted_agreement(cancer) for cancer in ("luad", "lusc")})


def diluted_agreement(cancer: str) -> pd.DataFrame:
    cohort, found = training()[0][cancer], {}
    panel, others = cohort.normals.iloc[:, ::2], cohort.normals.iloc[:, 1::2]
    reference = Solved.of(cohort.tumors.iloc[:, :200], panel, atlas_without(cancer))
    with using_levels(left_out(cancer)[0]):
        shared = tissue.solve_step2(reference.data, reference.step1)

    def purified(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        new = reference.apply(table)
        step2 = tissue.apply_step2(new.data, reference.step1, shared, new.step1)
        return step2.c, step2.profile_sd

    new = per_million(cohort.tumors.iloc[:, 200:224])
    whole, whole_sd = purified(new)
    for host, normals in {"not in the panel": others, "in the panel": panel}.items():
        diluted, diluted_sd = purified((new + per_million(normals.iloc[:, :24]).to_numpy()) / 2)
        for values, seen in {"all above 0": whole > 0, "above 5 CPM": whole > 5e-6}.items():
            sd = np.hypot(whole_sd, diluted_sd)[seen]
            agree = np.abs(np.log2(diluted[seen] / whole[seen])) < 1.645 * sd
            found[host, values] = {
                "agree": agree.mean(),
                "narrowest tenth": agree[sd < np.quantile(sd, 0.1)].mean(),
            }
    return pd.DataFrame(found).T


def speed() -> pd.DataFrame:
    """Both steps on all of tcga-lusc, once the kernels are compiled."""
    folder = DATA / "cohorts" / "tcga-lusc"
    tumors, normals = (by_symbol(folder / f"{name}.tsv.gz") for name in ("tumors", "normals"))
    plain = ModelData.from_frames(tumors, normals.loc[tumors.index])
    prepared = prepare(plain, Preparation())
    found = {}
    for name, solver, data in (("robust", robust, plain), ("tissue", tissue, prepared)):
        for some in (data.subset(slice(6)), data):
            started = time.perf_counter()
            step1 = solver.solve_step1(some)
            between = time.perf_counter()
            solver.solve_step2(some, step1)
        found[name] = {"step 1": between - started, "step 2": time.perf_counter() - between}
    seconds = pd.DataFrame(found).T
    return seconds.assign(ratio=seconds.sum(axis=1) / seconds.loc["robust"].sum())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (blends, alone, interferon, pairs, tumors, dilutions, speed)}
    for asked in sys.argv[1:] or parts:
        print(parts[asked]().round(3).to_string(), end="\n\n", flush=True)
