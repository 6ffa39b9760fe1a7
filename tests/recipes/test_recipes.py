"""The recipes run as they are, where their programs are installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso

RECIPES = Path(__file__).parents[2] / "recipes"
NAMES = ["001", "NA", "=1+1", "TCGA-05 a", "it's", 'a"b']
R_SESSION = """
source(commandArgs(TRUE)[1])
read <- function(name) unname(as.matrix(read.delim(name, row.names = 1)))
tumors <- read("tumors.tsv")
colnames(tumors) <- names <- readLines("names.txt")
model <- isopure_pm(tumors, read("normals.tsv"), options = "--quiet")
stopifnot(identical(names(model$alphapurities), names), identical(colnames(model$cc_cancerprofiles), names))
found <- rbind(model$alphapurities, model$cc_cancerprofiles)
write.table(found, "found", row.names = FALSE, col.names = FALSE)
stopifnot(inherits(try(isopure_pm(tumors, read("normals.tsv"), options = "--no-such")), "try-error"))
"""


@pytest.fixture
def cohort(tmp_path):
    cohort = iso.simulate(len(NAMES), 3, 100)
    cohort.tumors.to_csv(tmp_path / "tumors.tsv", sep="\t")
    cohort.normals.to_csv(tmp_path / "normals.tsv", sep="\t")
    return cohort


def call(program, *arguments, folder):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    subprocess.run([found, *arguments], cwd=folder, env=os.environ | path, check=True, timeout=600)


def test_r_gets_what_python_gets(cohort, tmp_path):
    (tmp_path / "names.txt").write_text("\n".join(NAMES) + "\n")
    (tmp_path / "session.R").write_text(R_SESSION)
    call("Rscript", "session.R", RECIPES / "isopure_pm.R", folder=tmp_path)
    found, fit = np.loadtxt(tmp_path / "found"), iso.fit(cohort.tumors, cohort.normals, model="isopure")
    np.testing.assert_allclose(found[0], fit.purity, rtol=1e-5)
    np.testing.assert_allclose(found[1:], fit.cancer_profiles, rtol=1e-5)


def test_snakemake_fits_and_applies(cohort, tmp_path):
    (tmp_path / "patients").mkdir()
    cohort.tumors.iloc[:, :1].to_csv(tmp_path / "patients" / "a b.tsv", sep="\t")
    call("snakemake", "--snakefile", RECIPES / "Snakefile", "--cores", "1", folder=tmp_path)
    fitted, applied = (
        pd.read_csv(tmp_path / "results" / name / "purity.tsv", sep="\t")["purity"]
        for name in ("cohort", "patients/a b")
    )
    assert applied[0] == pytest.approx(fitted[0], abs=0.02)
