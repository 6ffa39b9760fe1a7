"""How far cancer profiles can be trusted gene by gene. docs/profiles.md has the figures.

    python benchmarks/profiles.py [blends] [alone] [interferon] [pairs] [luad] [speed]

With no argument it runs them all. They read ../shared/data.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import isopure_pm as iso
from isopure_pm.benchmarking import Answer, read_known, score
from isopure_pm.data.atlas.levels import INTERFERON_GENES
from isopure_pm.inference import robust, tissue
from isopure_pm.model.data import ModelData
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.tissue.preparation import prepare

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
sys.path.insert(0, str(ROOT / "scripts"))

from fit_levels import fit_levels, using_levels  # noqa: E402
from training_data import by_symbol, read_cohorts  # noqa: E402

HOST_GENES = "PTPRC CD37 CD48 CORO1A IL10RA DOCK2 NCKAP1L MPEG1 MS4A7 FOLR2 SPARC BGN COL10A1 MMP11 GZMB CD4"
Y_GENES = ["RPS4Y1", "DDX3Y", "KDM5D"]


def per_million(table: pd.DataFrame) -> pd.DataFrame:
    return table / table.sum() * 1e6


def logged(table: pd.DataFrame) -> pd.DataFrame:
    return np.log2(per_million(table) + 1)


def blends() -> pd.DataFrame:
    found = {}
    for name, model in [
        ("lung-tissue", "tissue"),
        ("lymphoblast-in-lung", "robust"),
        ("squamous-in-lung", "robust"),
    ]:
        folder = DATA / "blends" / name
        fit = iso.fit(folder / "tumors.tsv.gz", folder / "normals.tsv.gz", model=model, intervals=False)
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


def luad() -> pd.DataFrame:
    """With the shipped levels fitted again without this cohort."""
    cohorts = read_cohorts(DATA)
    cohort = cohorts.pop("luad")
    found = {}
    with using_levels(fit_levels(cohorts)):
        for model, size in [("tissue", cohort.tumors.shape[1]), ("tissue", 120), ("robust", 120)]:
            fit = iso.fit(cohort.tumors.iloc[:, :size], cohort.normals, model=model).passing()
            found[model, size] = on_real_tumors(fit.tumors, fit.cancer_profiles, cohort.from_dna)
    return pd.DataFrame(found)


def on_real_tumors(bulk: pd.DataFrame, purified: pd.DataFrame, from_dna: pd.Series) -> dict[str, float]:
    before, after = per_million(bulk), per_million(purified)
    outliers = ((before > 100) & before.gt(20 * before.median(axis=1), axis=0)).to_numpy()
    male = before.loc["RPS4Y1"] > 20
    sexes = [
        np.log2(table.loc[Y_GENES] + 1).T.groupby(male).mean().diff().iloc[1] for table in (before, after)
    ]
    kept = (after / before).loc[[*HOST_GENES.split(), "COL1A1", "CD274"]].median(axis=1)
    known = from_dna.reindex(bulk.columns).dropna()
    logs = np.log2(after.loc[before.mean(axis=1) > 5, known.index] + 1)
    return {
        "outliers that keep half their level": (after > before / 2).to_numpy()[outliers].mean(),
        "least part kept of a Y gene's sex difference": (sexes[1] / sexes[0]).min(),
        "left of 16 immune and stromal genes": kept[HOST_GENES.split()].median(),
        "left of COL1A1": kept["COL1A1"],
        "left of CD274": kept["CD274"],
        "genes with |r| > 0.3 against DNA purity": (logs.corrwith(known, axis=1).abs() > 0.3).mean(),
    }


def speed() -> pd.DataFrame:
    """Both steps on all of tcga-lusc, once the kernels are compiled."""
    folder = DATA / "cohorts" / "tcga-lusc"
    tumors, normals = (by_symbol(folder / f"{name}.tsv.gz") for name in ("tumors", "normals"))
    plain = ModelData.from_frames(tumors, normals.loc[tumors.index])
    prepared = prepare(plain, Preparation({}, {}, lambda _: None))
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
    parts = {part.__name__: part for part in (blends, alone, interferon, pairs, luad, speed)}
    for asked in sys.argv[1:] or parts:
        print(parts[asked]().round(3).to_string(), end="\n\n", flush=True)
