"""Fit the atlas that the package ships.

    python scripts/fit_atlas.py ../shared/data

benchmarks/real_tumors.py fits it again without each cancer type, to measure it.
"""

import json
import sys
from pathlib import Path
from textwrap import fill

from atlas_cells import calibrate
from atlas_genes import fit_genes
from atlas_organs import Tissues, fit_organs, read_tissues
from training_data import References, TrainingCohort, read_cohorts, read_references

from isopure_pm.data.atlas import Atlas
from isopure_pm.data.atlas.patients import PATIENTS_FILE, patient_digests
from isopure_pm.data.atlas.table import CALIBRATION_FILE, GENES_FILE


def fit_atlas(cohorts: dict[str, TrainingCohort], references: References, tissues: Tissues) -> Atlas:
    genes = fit_genes(cohorts, references)
    return calibrate(genes.join(fit_organs(genes, tissues, cohorts)), cohorts, references)


def write_patients(cohorts: dict[str, TrainingCohort]) -> None:
    digests = {digest for cohort in cohorts.values() for digest in patient_digests(cohort.tumors.columns)}
    PATIENTS_FILE.write_text(fill(" ".join(sorted(digests)), 110) + "\n")


def main(data: Path) -> None:
    cohorts = read_cohorts(data)
    write_patients(cohorts)
    atlas = fit_atlas(cohorts, read_references(data), read_tissues(data))
    genes = atlas.genes.rename_axis("symbol")
    # Two significant digits of an organ's level are well within the differences between people.
    organs = genes.filter(regex="^organ_").round(1).map(lambda value: float(f"{value:.2g}"))
    genes = genes.round(dict.fromkeys(genes, 2) | {"cell_weight": 6}).assign(**organs)
    genes.to_csv(GENES_FILE, sep="\t", float_format="%.3g", compression={"method": "gzip", "mtime": 0})
    constants = {name: float(f"{value:.4g}") for name, value in atlas.calibration.items()}
    CALIBRATION_FILE.write_text(json.dumps(constants, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
