"""`compare class` on Beer's stage I against stage III, for every method."""

import tempfile
from pathlib import Path

from prognosis_data import cohort_folder, fitted_cohort, options

from isopure_pm.cli.app import main as isopure_pm


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    folder = cohort_folder("beer")
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        models = fitted_cohort("beer", cache, arguments.method).fits
        command = [
            "compare",
            "class",
            folder / "samples.tsv",
            "--label",
            "stage",
            "--rounds",
            arguments.rounds,
        ]
        command += [part for model in models for part in ("--fit", cache / f"beer-{model}")]
        command += [part for method in arguments.method or () for part in ("--method", method)]
        command += (
            [] if models else ["--tumors", folder / "tumors.tsv.gz", "--normals", folder / "normals.tsv.gz"]
        )
        command += ["--out", (arguments.out or Path(scratch)) / "beer-stage", "--overwrite"]
        isopure_pm([str(part) for part in command])


if __name__ == "__main__":
    main()
