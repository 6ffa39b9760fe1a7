"""Fit the atlas that the package ships.

    python scripts/fit_atlas.py ../shared/data

benchmarks/real_tumors.py fits it again without each cancer type, to measure it.
"""

import json
import sys
from pathlib import Path

from atlas_cells import calibrate
from atlas_genes import fit_genes
from training_data import References, TrainingCohort, read_cohorts, read_references

from isopure_pm.data.atlas import Atlas
from isopure_pm.data.atlas.table import CALIBRATION_FILE, GENES_FILE


def fit_atlas(cohorts: dict[str, TrainingCohort], references: References) -> Atlas:
    return calibrate(fit_genes(cohorts, references), cohorts)


def main(data: Path) -> None:
    atlas = fit_atlas(read_cohorts(data), read_references(data))
    genes = atlas.genes.round(dict.fromkeys(atlas.genes, 2) | {"cell_weight": 6}).rename_axis("symbol")
    genes.to_csv(GENES_FILE, sep="\t", float_format="%.3g", compression={"method": "gzip", "mtime": 0})
    CALIBRATION_FILE.write_text(json.dumps(atlas.calibration, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
