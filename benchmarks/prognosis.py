"""Train on Beer; test on tcga-luad and on bhattacharjee, for every method, over ten seeds."""

import pandas as pd
from prognosis_data import cohort_folder, fitted_cohort, gene_table, options

from isopure_pm.baselines import StudyCohort, paired_profiles
from isopure_pm.cli.terminal import progress_bars
from isopure_pm.prognosis import Outcomes, Settings, compare_survival, read_outcomes
from isopure_pm.report.prognosis.comparison_pages import survival_page
from isopure_pm.storage.file_set import write_files
from isopure_pm.storage.prognosis.files import survival_files

TIME_COLUMNS = {"beer": "os_months", "tcga-luad": "os_days", "bhattacharjee": "os_months"}


def outcomes(name: str, cohort: StudyCohort) -> Outcomes:
    table = cohort_folder(name) / "samples.tsv"
    return read_outcomes(
        table, cohort.tumors.columns, time=TIME_COLUMNS[name], event="os_event", stage="stage"
    )


def gene_map(name: str) -> pd.DataFrame:
    """Beer's rows are Entrez IDs; bhattacharjee's probes reach them through their symbols."""
    genes = gene_table(name)
    if "entrez" in genes:
        return genes[["entrez", "gene"]]
    return gene_table("beer").dropna().merge(genes.dropna(), on="symbol")[["entrez_id", "gene"]]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--subsets", type=int, default=0, help="random subsets for the learning curve")
    parser.add_argument("--no-equalize-depth", action="store_true", help="the paper's scaling, to the letter")
    parser.add_argument(
        "--test", action="append", choices=["tcga-luad", "bhattacharjee"], help="only this cohort"
    )
    parser.add_argument("--ignore-checks", action="store_true", help="keep the samples that fail a check")
    arguments = parser.parse_args()
    beer = fitted_cohort("beer", arguments.cache, arguments.method)
    for name in arguments.test or ("tcga-luad", "bhattacharjee"):
        cohort = fitted_cohort(name, arguments.cache, arguments.method)
        with progress_bars() as progress:
            training, test = paired_profiles(beer, cohort, arguments.method, progress=progress)
            study = compare_survival(
                training,
                outcomes("beer", beer),
                test,
                outcomes(name, cohort),
                gene_map=gene_map(name),
                settings=Settings(equalize_depth=not arguments.no_equalize_depth),
                repeats=arguments.seeds,
                subsets=arguments.subsets,
                ignore_checks=arguments.ignore_checks,
                progress=progress,
            )
        by_method = study.repeats.groupby("method")
        table = study.table.filter(regex="^(empty|median|lowest|highest)").assign(
            median_genes=by_method["genes"].median(),
            wald_below_05=by_method["wald_p"].agg(lambda p: (p < 0.05).sum()),
            first_seed_adds_p=study.table["adds_to_baseline_p"],
        )
        print(
            f"\nBeer ({len(study.training.patients)}) to {name}: "
            f"{len(study.test.patients)} patients, {study.test.event.sum()} deaths."
        )
        print(*study.notes, *study.screening.sentences(), table.round(3).to_string(), sep="\n")
        if arguments.out:
            files = survival_files(study) | {"report.html": survival_page(study)}
            write_files(files, arguments.out / name, overwrite=True)


if __name__ == "__main__":
    main()
