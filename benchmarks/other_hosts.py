"""Real tumours diluted with other hosts, and normal organs with no cancer: python benchmarks/other_hosts.py.

No real tumour's purity is known. But diluted by a share d, it has 1 − d times the purity that it had.
"""

import numpy as np
import pandas as pd
from left_out import DATA, Solved, atlas_without, by_symbol, training

DILUTIONS = (0.2, 0.35, 0.5, 0.7, 0.9)
COHORT, DILUTED, NORMALS = 120, 10, 20


def cpm(table: pd.DataFrame) -> pd.DataFrame:
    return table / table.sum() * 1e6


def hosts(liver: pd.Series) -> dict[str, pd.Series]:
    """GTEx's spleen and muscle are the profiles that ship, and its liver and brain are half of theirs."""
    references = training()[1]
    folder = DATA / "hosts" / "colorectal-stroma"
    types = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["cell_type"]
    colon, lung = (
        cpm(by_symbol(folder / "normals.tsv.gz").T.groupby(types).sum().T),
        cpm(references.cell_types),
    )
    gtex = by_symbol(DATA / "references" / "gtex_tissues.tsv.gz")
    return {name.lower(): gtex[name] for name in ("Spleen", "Liver", "Brain", "Muscle")} | {
        "a liver left out": liver,
        "T and B cells of lung": lung[["CD4+.T.cell", "B.cell"]].mean(axis=1),
        "T and B cells of colon": colon[["CD4Tcells", "CD19CD20B"]].mean(axis=1),
        "fibroblasts of lung": lung["fibroblast"],
        "fibroblasts of colon": colon["Myofibroblasts"],
        "pituitary, which nothing stands for": gtex["Pituitary"],
    }


def dilutions(name: str, half: tuple[str, ...], others: dict[str, pd.Series]) -> pd.DataFrame:
    cohort, atlas = training()[0][name], atlas_without(name, half)
    tumors, normals = cpm(cohort.tumors.iloc[:, :COHORT]), cohort.normals.iloc[:, :NORMALS]
    reference, rows = Solved.of(tumors, normals, atlas), {}
    own = {"its own normal tissue": cohort.normals.iloc[:, -1]} if cohort.normals.shape[1] > NORMALS else {}
    share = np.repeat(DILUTIONS, DILUTED)
    for host, profile in (own | others).items():
        profile = cpm(profile.reindex(tumors.index).fillna(0))
        blends = pd.concat(
            [
                (tumors.iloc[:, :DILUTED] * (1 - d)).add(d * profile, axis=0).add_suffix(f" {d}")
                for d in DILUTIONS
            ],
            axis=1,
        )
        together = Solved.of(tumors.join(blends), normals, atlas).table
        for way, found, plain in (
            ("apply", reference.apply(blends).table, reference.table),
            ("fit", together[COHORT:], together),
        ):
            expected = np.tile(plain["purity"][:DILUTED], len(DILUTIONS)) * (1 - share)
            rows[way, host] = {
                "error": (found["purity"] - expected).abs().mean(),
                "coverage": ((found["lower"] < expected) & (expected < found["upper"])).mean(),
                "cells at 90%": found["cell_purity"][share == 0.9].mean(),
                "largest": found["cell_purity"][share == 0.9].max(),
                "named at 50%": found["other_tissue"][share == 0.5].mode()[0],
            }
    return pd.DataFrame(rows).T.infer_objects().sort_index(level=0, sort_remaining=False)


def normal_organs(halves: list[tuple[str, ...]]) -> pd.DataFrame:
    """Each sample alone, under an atlas that lacks its half of them."""
    tissues, found = training()[2], []
    for half in halves:
        atlas = atlas_without(tissues=half)
        found += [
            Solved.of(tissues.normals[[name]], tissues.normals.iloc[:, :0], atlas).table for name in half
        ]
    table = pd.concat(found)
    table = table.assign(
        unseen=~table["cancer_seen"], either=~table["cancer_seen"] | (table["cell_lower"] <= 0.1)
    )
    table = table[["purity", "cell_purity", "unseen", "either"]]
    return pd.concat([table.groupby(tissues.labels).mean(), table.mean().to_frame("all").T])


def main() -> None:
    tissues = training()[2]
    names = tissues.labels.sort_values(kind="stable").index
    halves = [tuple(names[::2]), tuple(names[1::2])]
    liver = next(name for name in halves[0] if tissues.labels[name] == "lihc")
    others = hosts(tissues.normals[liver])
    for name in ("luad", "lusc", "coad"):
        print(f"\n{name}\n{dilutions(name, halves[0], others).round(2).to_string()}", flush=True)
    print(f"\nNormal organs\n{normal_organs(halves).round(2).to_string()}")


if __name__ == "__main__":
    main()
