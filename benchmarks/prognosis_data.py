"""The public cohorts of the prognosis benchmarks, with their fits kept between runs if asked."""

import argparse
import sys
from pathlib import Path

import pandas as pd

import isopure_pm
from isopure_pm.baselines import StudyCohort, open_cohort
from isopure_pm.cli.terminal import progress_bars
from isopure_pm.purify.registry import MODELS

COHORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "cohorts"


def cohort_folder(name: str) -> Path:
    if not (COHORTS / name).is_dir():
        sys.exit(f"Skipped: the {name} cohort is not in ../shared/data.")
    return COHORTS / name


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, help="keep the fits in this folder, and reuse them")
    parser.add_argument("--out", type=Path, help="write the full tables and pages to this folder")
    parser.add_argument("--method", action="append", help="as in `compare`; repeatable; by default, all")
    return parser


def fitted_cohort(name: str, cache: Path | None, methods: list[str] | None = None) -> StudyCohort:
    """A cohort on all its own genes; without a cache, each model is fitted when it is first needed."""
    folder = cohort_folder(name)
    cohort = open_cohort(folder / "tumors.tsv.gz", folder / "normals.tsv.gz")
    wanted = [model for model in MODELS if not methods or any(m.startswith(model) for m in methods)]
    for model in wanted if cache else ():
        saved = cache / f"{name}-{model}"
        if not (saved / "fit.nc").exists():
            with progress_bars() as progress:
                isopure_pm.fit(cohort.tumors, cohort.normals, model=model, progress=progress).save(
                    saved, report=False
                )
        cohort.fits[model] = isopure_pm.load(saved)
    return cohort


def gene_table(name: str) -> pd.DataFrame:
    return pd.read_csv(cohort_folder(name) / "genes.tsv.gz", sep="\t", dtype=str)
