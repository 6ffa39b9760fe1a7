"""`isopure-pm compare`: purified profiles against unpurified ones, the baselines and pathologists."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from isopure_pm.cli import clinical_options as shared
from isopure_pm.cli.options import InputScale, Out, Overwrite, Scale, Seed
from isopure_pm.cli.terminal import progress_bars, say, show_table
from isopure_pm.errors import InputError

if TYPE_CHECKING:
    from isopure_pm.baselines import StudyCohort

app = typer.Typer(help="Find out whether purifying helps on your data.", no_args_is_help=True)

Tumors = Annotated[Path | None, typer.Option(metavar="FILE", help="Tumours, genes × samples.")]
Normals = Annotated[Path | None, typer.Option(metavar="FILE", help="Normals, genes × samples.")]
Fits = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="A saved fit, in place of both. One for each model.")
]
Given = Annotated[
    list[str] | None, typer.Option(metavar="NAME=FILE", help="Another method's profiles. Repeatable.")
]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        show_default="all",
        help="Set against unpurified: a model, as in `fit`; MODEL-compartments, MODEL+compartments, "
        "mixture or clarke. Repeatable.",
    ),
]
TestColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Where the test table's name differs.")
]
Class = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A value of this class. Repeatable.")]


@app.command()
def survival(
    train_clinical: Annotated[Path, typer.Argument(metavar="TRAIN_CLINICAL", help="Training outcomes.")],
    test_clinical: Annotated[Path, typer.Argument(metavar="TEST_CLINICAL", help="Test outcomes.")],
    time: shared.Time,
    event: shared.Event,
    out: Out,
    train_tumors: Tumors = None,
    train_normals: Normals = None,
    train_fit: Fits = None,
    train_profiles: Given = None,
    test_tumors: Tumors = None,
    test_normals: Normals = None,
    test_fit: Fits = None,
    test_profiles: Given = None,
    stage: shared.Stage = None,
    subgroup: shared.Subgroup = None,
    event_value: shared.EventValue = None,
    test_time: TestColumn = None,
    test_event: TestColumn = None,
    test_event_value: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="Where the test table's coding differs.")
    ] = None,
    gene_map: shared.GeneMap = None,
    method: Methods = None,
    repeats: Annotated[int, typer.Option(min=1, help="Seeds to repeat the training with.")] = 5,
    subsets: Annotated[
        int, typer.Option(min=0, help="Random subsets at each size of the learning curve.")
    ] = 10,
    subset_size: Annotated[
        list[int] | None, typer.Option(show_default="30, 50, 70 and 90%", help="Such a size. Repeatable.")
    ] = None,
    mixing: shared.Mixing = 0.1,
    folds: shared.Folds = 5,
    equalize_depth: shared.EqualizeDepth = True,
    input_scale: InputScale = "linear",
    test_input_scale: Annotated[
        Scale | None,
        typer.Option(show_default="--input-scale", help="How the test cohort's values are stored."),
    ] = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    ignore_checks: shared.IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a survival signature for every method on one cohort, and test them all on another."""
    from isopure_pm import prognosis
    from isopure_pm.baselines import paired_profiles
    from isopure_pm.prognosis.gene_map import link_genes
    from isopure_pm.prognosis.survival_study import check_study
    from isopure_pm.report.comparison import survival_page, survival_verdict
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import write_files

    shared.check_out(out, overwrite, "survival", *(train_fit or ()), *(test_fit or ()))
    settings = prognosis.Settings(mixing, folds, seed=seed, equalize_depth=equalize_depth)
    first = _cohort(train_tumors, train_normals, train_fit, train_profiles, input_scale, ignore_checks)
    test_scale = test_input_scale or input_scale
    second = _cohort(test_tumors, test_normals, test_fit, test_profiles, test_scale, ignore_checks)
    training = prognosis.read_outcomes(
        train_clinical, first.tumors.columns, time=time, event=event, event_values=event_value or ()
    )
    test = prognosis.read_outcomes(
        test_clinical,
        second.tumors.columns,
        time=test_time or time,
        event=test_event or event,
        stage=stage,
        event_values=test_event_value or event_value or (),
        subgroups=subgroup or (),
        event_flag="--test-event-value",
    )
    check_study(training, test, settings, repeats=repeats, subsets=subsets, sizes=subset_size or ())
    link_genes(first.tumors.index, second.tumors.index, gene_map)
    with progress_bars() as progress:
        ours, theirs = paired_profiles(first, second, method, seed=seed, progress=progress)
        study = prognosis.compare_survival(
            ours,
            training,
            theirs,
            test,
            gene_map=gene_map,
            settings=settings,
            repeats=repeats,
            subsets=subsets,
            sizes=subset_size or (),
            ignore_checks=ignore_checks,
            jobs=jobs,
            progress=progress,
        )
    files = export.survival_files(study) | {"report.html": survival_page(study)}
    write_files(files, out, overwrite=overwrite)
    show_table(study.table[["genes", "hazard_ratio", "lower", "upper", "wald_p", "c_index"]])
    say(f"{survival_verdict(study)}\nReport: {out / 'report.html'}")


@app.command("class")
def two_classes(
    clinical: shared.Clinical,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column with the two classes.")],
    out: Out,
    tumors: Tumors = None,
    normals: Normals = None,
    fit: Fits = None,
    profiles: Given = None,
    positive: Class = None,
    negative: Class = None,
    method: Methods = None,
    rounds: Annotated[int, typer.Option(min=1, help="Rounds of cross-validation.")] = 10,
    folds: shared.Folds = 10,
    equalize_depth: shared.EqualizeDepth = True,
    input_scale: InputScale = "linear",
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    ignore_checks: shared.IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Predict a two-class label from every method's profiles, by nested cross-validation."""
    import pandas as pd

    from isopure_pm import prognosis
    from isopure_pm.prognosis.class_study import check_class_study
    from isopure_pm.report.comparison import class_page, class_verdict
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import write_files

    shared.check_out(out, overwrite, "class", *(fit or ()))
    cohort = _cohort(tumors, normals, fit, profiles, input_scale, ignore_checks)
    classes, dropped = prognosis.read_label(
        clinical, cohort.tumors.columns, label, positive=positive, negative=negative
    )
    check_class_study(classes, rounds, folds)
    with progress_bars() as progress:
        study = prognosis.compare_classes(
            cohort.profiles(method, seed=seed, progress=progress),
            classes,
            rounds=rounds,
            folds=folds,
            equalize_depth=equalize_depth,
            seed=seed,
            ignore_checks=ignore_checks,
            jobs=jobs,
            progress=progress,
        )
    failed = pd.Series(study.screening.withheld, dtype=object)
    dropped = dropped.combine_first(failed).rename("reason").rename_axis("sample")
    files = export.class_files(study, dropped) | {"report.html": class_page(study, dropped)}
    write_files(files, out, overwrite=overwrite)
    show_table(study.table[["accuracy", "auc", "difference", "corrected_p", "wilcoxon_p"]])
    say(f"Always naming the larger class scores {study.majority_accuracy:.3f}. {class_verdict(study)}")
    say(f"Report: {out / 'report.html'}")


@app.command()
def purity(
    estimates: Annotated[
        Path, typer.Argument(metavar="PURITY", help="A fit's folder, or a table of purities.")
    ],
    clinical: shared.Clinical,
    pathologist: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="A pathologist's readings. Give it once or twice.")
    ],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Set purity against pathologists' estimates, without the samples on which two of them disagree."""
    import pandas as pd

    from isopure_pm.api.profiles import checks_beside
    from isopure_pm.data import read_purity, read_sample_table
    from isopure_pm.prognosis import pathologist_agreement
    from isopure_pm.report.comparison import agreement_page
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import with_checks, write_files

    shared.check_out(out, overwrite, "purity", estimates)
    source = estimates / "purity.tsv" if estimates.is_dir() else estimates
    table = read_sample_table(source)
    # Pathologists count cells.
    samples, of_cells = table.index, "cell_purity" in table
    purities = read_purity(source, samples, column="cell_purity" if of_cells else None)
    readings = [read_purity(clinical, samples, column=name).rename(name.casefold()) for name in pathologist]
    agreement = pathologist_agreement(purities, pd.concat(readings, axis=1), of_cells=of_cells)
    files = export.agreement_files(agreement)
    screening = checks_beside(source)
    screening.warn()
    files = with_checks(files, dict(files["summary.json"]), screening)  # type: ignore[arg-type]
    files = {**files, "report.html": agreement_page(agreement, screening)}
    write_files(files, out, overwrite=overwrite)
    show_table(agreement.table[["samples", "spearman", "spearman_p", "pearson", "mean_difference"]])
    say(f"Report: {out / 'report.html'}")


def _cohort(
    tumors: Path | None,
    normals: Path | None,
    fits: list[Path] | None,
    entries: list[str] | None,
    scale: str,
    ignore: bool,
) -> "StudyCohort":
    from isopure_pm.baselines import open_cohort

    named: dict[str, Path] = {}
    for entry in entries or ():
        name, _, path = entry.partition("=")
        if not (name and path) or name in named:
            raise InputError(f"{entry!r}: write profiles as NAME=FILE, with a new name for each method.")
        named[name] = Path(path)
    return open_cohort(
        tumors, normals, fits=fits or (), profiles=named, input_scale=scale, ignore_checks=ignore
    )
