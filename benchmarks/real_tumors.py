"""`purity` and `cell_purity` against DNA, on cancer types that the atlas never saw.

    python benchmarks/real_tumors.py

The whole atlas (markers, organs, the regression and the fitted priors) is fitted again without each type.
"""

import pandas as pd
from left_out import DATA, Solved, atlas_without, by_symbol, dosage_slopes, training

from isopure_pm.data.atlas import shipped_atlas

GTEX = {"brca": "Breast", "coad": "Colon", "gbm": "Brain", "kirc": "Kidney", "lihc": "Liver"}
GTEX |= {"luad": "Lung", "lusc": "Lung", "paad": "Pancreas", "prad": "Prostate"}


def figures(found: pd.DataFrame, from_dna: pd.Series) -> dict[str, float]:
    found = found.loc[from_dna.index]
    error = found["cell_purity"] - from_dna
    return {
        "purity r": found["purity"].corr(from_dna),
        "cell r": found["cell_purity"].corr(from_dna),
        "cell RMS": (error**2).mean() ** 0.5,
        "cell bias": error.mean(),
        "its size": abs(error.mean()),
        "coverage": from_dna.between(found["cell_lower"], found["cell_upper"]).mean(),
        "width": (found["cell_upper"] - found["cell_lower"]).mean(),
        "unseen over 0.5": 1 - found["cancer_seen"][from_dna > 0.5].mean(),
    }


def against_dosage(purity: pd.Series, slopes: pd.Series) -> dict[str, float]:
    purity = purity[slopes.index]
    thirds = pd.qcut(purity, 3, labels=False)
    per_share = slopes.groupby(thirds).mean() / purity.groupby(thirds).mean()
    return {"dosage r": purity.corr(slopes), "tilt": per_share[0] / per_share[2]}


def main() -> None:
    (cohorts, references, _), rows = training(), {}
    arms = references.copy_number.drop(columns=["purity_ascat", "doublings"]).abs().sum(axis=1)
    for name, cohort in cohorts.items():
        atlas, from_dna = atlas_without(name), cohort.from_dna.dropna()
        panels = {
            "own normals": cohort.normals,
            "no normals": cohort.normals.iloc[:, :0],
            "GTEx": references.tissues[[GTEX[name]]],
        }
        found = {panel: Solved.of(cohort.tumors, normals, atlas).table for panel, normals in panels.items()}
        rows |= {(panel, name): figures(table, from_dna) for panel, table in found.items()}
        own = found["own normals"]
        rows["own normals", name] |= against_dosage(own["purity"], dosage_slopes(cohort.tumors, references))
        rows["no normals", name]["an organ named"] = (found["no normals"]["other_tissue"] != "").mean()
        # ABSOLUTE has little to go by in a tumour with no arm gained or lost.
        aneuploid = arms.reindex(from_dna.index.str[:15]).to_numpy() != 0
        rows["aneuploid tumours", name] = figures(own, from_dna[aneuploid])

        known = from_dna[:100:2]
        given = Solved.of(
            cohort.tumors[from_dna.index[:100]], cohort.normals.iloc[:, :20], atlas, known
        ).table
        errors, rest = (given["cell_purity"] - known).abs(), from_dna[1:100:2]
        rows["half of them given", name] = {
            "given, mean error": errors.mean(),
            "given, largest": errors.max(),
            "the others' RMS": figures(given, rest)["cell RMS"],
            "unaided": figures(own, rest)["cell RMS"],
        }

    folder = DATA / "cohorts" / "ovarian-msk"
    tumors, samples = (
        by_symbol(folder / "tumors.tsv.gz"),
        pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0),
    )
    ovarian = Solved.of(tumors, tumors.iloc[:, :0], shipped_atlas()).table
    rows["arrays", "ovarian-msk"] = figures(ovarian, samples["purity_wes"].dropna())
    for panel, table in pd.DataFrame(rows).T.groupby(level=0, sort=False):
        table = table.droplevel(0).dropna(axis=1, how="all")
        print(f"\n{panel}\n{pd.concat([table, table.agg(['median', 'mean'])]).round(3).to_string()}")


if __name__ == "__main__":
    main()
