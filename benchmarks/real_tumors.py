"""`purity` and `cell_purity` against purity from DNA, on cancer types that the atlas never saw.

    python benchmarks/real_tumors.py

The whole atlas (markers, their levels, the regression and the intervals) is fitted again without each type.
Only step 1 is solved, as step 2 changes neither purity.
"""

import sys
from pathlib import Path

import pandas as pd
from harness import data_set

from isopure_pm.data.atlas import Atlas
from isopure_pm.model.data import ModelData
from isopure_pm.purify.built_in.tissue import TISSUE
from isopure_pm.purify.spec import Preparation

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from fit_atlas import fit_atlas
from training_data import read_cohorts, read_references

GTEX = {"brca": "Breast", "coad": "Colon", "kirc": "Kidney", "lihc": "Liver", "prad": "Prostate"}


def purities(tumors: pd.DataFrame, normals: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    genes = tumors.index.intersection(normals.index)
    data = ModelData.from_frames(tumors.loc[genes], normals.loc[genes])
    data = TISSUE.prepare(data, Preparation({}, {"atlas": atlas}, lambda note: None))
    step1 = TISSUE.solver.solve_step1(data).to_dataset(data)
    step1 = TISSUE.derive(data, step1.assign(calibration=atlas.calibration_array))
    table = step1[["cell_purity", "cell_lower", "cell_upper"]].to_pandas()
    return table.assign(purity=data.components.purity(step1["theta"].values)).set_axis(tumors.columns)


def figures(found: pd.DataFrame, from_dna: pd.Series) -> dict[str, float]:
    found = found.loc[from_dna.index]
    error = found["cell_purity"] - from_dna
    return {
        "purity r": found["purity"].corr(from_dna),
        "cell r": found["cell_purity"].corr(from_dna),
        "cell RMS": (error**2).mean() ** 0.5,
        "cell bias": error.mean(),
        "coverage": from_dna.between(found["cell_lower"], found["cell_upper"]).mean(),
        "width": (found["cell_upper"] - found["cell_lower"]).mean(),
    }


def main() -> None:
    data = data_set("tcga-luad").parents[1]
    cohorts, references = read_cohorts(data), read_references(data)
    rows = {}
    for name, cohort in cohorts.items():
        print(f"Leaving out {name}", file=sys.stderr)
        atlas = fit_atlas({other: each for other, each in cohorts.items() if other != name}, references)
        panels = {
            "own normals": cohort.normals,
            "no normals": cohort.normals.iloc[:, :0],
            "GTEx": references.tissues[[GTEX.get(name, "Lung")]],
        }
        for panel, normals in panels.items():
            rows[panel, name] = figures(purities(cohort.tumors, normals, atlas), cohort.from_dna.dropna())
    for panel, table in pd.DataFrame(rows).T.groupby(level=0, sort=False):
        table = table.droplevel(0)
        print(f"\n{panel}\n{pd.concat([table, table.agg(['median', 'mean'])]).round(3)}")


if __name__ == "__main__":
    main()
