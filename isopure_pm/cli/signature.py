"""`isopure-pm signature`: train a survival signature, test it on a cohort, score patients."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isopure_pm.cli import clinical_options as shared
from isopure_pm.cli.options import InputScale, Out, Overwrite, Scale, Seed
from isopure_pm.cli.terminal import progress_bars, say, show_table
from isopure_pm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(help="Train and test survival signatures.", no_args_is_help=True)

Profiles = Annotated[
    Path,
    typer.Argument(metavar="PROFILES", help="Genes × samples, or a fit's folder for its cancer profiles."),
]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `signature train` wrote.")]
Reference = Annotated[
    Path | None,
    typer.Option(
        metavar="PROFILES", help="Centre and scale on this cohort, from the patients' own platform."
    ),
]
CentreOn = Annotated[
    Literal["auto", "self", "training"],
    typer.Option(help="Whose centre and scale to use; auto is the training set's, or that of --reference."),
]
_MOST_SHOWN = 20


@app.command()
def train(
    profiles: Profiles,
    clinical: shared.Clinical,
    time: shared.Time,
    event: shared.Event,
    out: Out,
    event_value: shared.EventValue = None,
    genes_of: Annotated[
        Path | None, typer.Option(metavar="PROFILES", help="Use only the genes that this cohort has too.")
    ] = None,
    gene_map: shared.GeneMap = None,
    mixing: shared.Mixing = 0.1,
    folds: shared.Folds = 5,
    fold_repeats: Annotated[int, typer.Option(min=1, help="Average this many cross-validations.")] = 1,
    penalty: Annotated[float | None, typer.Option(help="Fix the penalty.")] = None,
    size: Annotated[int | None, typer.Option(min=1, help="Fix the number of genes.")] = None,
    equalize_depth: shared.EqualizeDepth = True,
    input_scale: InputScale = "linear",
    genes_of_scale: Annotated[
        Scale | None,
        typer.Option(show_default="--input-scale", help="How the values of --genes-of are stored."),
    ] = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    ignore_checks: shared.IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit an elastic-net Cox model, with the training median as its threshold."""
    from isopure_pm import prognosis
    from isopure_pm.prognosis.gene_map import link_genes
    from isopure_pm.report.survival import training_page
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import write_files

    shared.check_out(out, overwrite, "train", profiles, genes_of)
    settings = prognosis.Settings(
        mixing, folds, fold_repeats, seed, penalty, size, equalize_depth=equalize_depth
    )
    table = _read_profiles(profiles, input_scale, clinical, for_training=True, gene_map=gene_map)
    if genes_of is not None:
        other = _read_profiles(genes_of, genes_of_scale or input_scale, gene_map=gene_map)
        table = table.loc[link_genes(table.index, other.index, gene_map)["wanted"].unique()]
    elif gene_map is not None:
        raise InputError("In training, --gene-map serves --genes-of. Add the cohort that it maps to.")
    outcomes = prognosis.read_outcomes(
        clinical, table.columns, time=time, event=event, event_values=event_value or ()
    )
    with progress_bars() as progress:
        signature = prognosis.train_signature(
            table, outcomes, settings, ignore_checks=ignore_checks, jobs=jobs, progress=progress
        )
    files = export.training_files(signature, table, outcomes)
    write_files(files | {"report.html": training_page(signature, outcomes)}, out, overwrite=overwrite)

    if signature.undetermined:
        say(
            f"Left out: {signature.undetermined:,} genes whose level in the cancer the fit did not determine."
        )
    cohort = f"{signature.n_patients} patients with {signature.n_events} events"
    if not signature.empty:
        say(f"{len(signature.coefficients)} genes at penalty {signature.penalty:.3g}, from {cohort}.")
    elif signature.curve is None:
        say("The signature is empty: no gene enters at this penalty.")
    else:
        say(f"The signature is empty: in {cohort}, no set of genes predicted survival better than none.")
    say(f"Report: {out / 'report.html'}")


@app.command()
def test(
    folder: Saved,
    profiles: Profiles,
    clinical: shared.Clinical,
    time: shared.Time,
    event: shared.Event,
    out: Out,
    stage: shared.Stage = None,
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Adjust for this column of numbers or categories. Repeatable."),
    ] = None,
    event_value: shared.EventValue = None,
    subgroup: shared.Subgroup = None,
    gene_map: shared.GeneMap = None,
    reference: Reference = None,
    centre_on: CentreOn = "auto",
    input_scale: InputScale = "linear",
    ignore_checks: shared.IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Risk groups, hazard ratio, C-index and Kaplan-Meier curves in a test cohort."""
    from isopure_pm import prognosis
    from isopure_pm.report.survival import evaluation_page
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import write_files

    shared.check_out(out, overwrite, "test", folder, profiles, reference)
    signature = prognosis.load_signature(folder)
    read = partial(_read_profiles, genes=signature.scaling.genes.index, gene_map=gene_map)
    table = read(profiles, input_scale, clinical)
    outcomes = prognosis.read_outcomes(
        clinical,
        table.columns,
        time=time,
        event=event,
        stage=stage,
        event_values=event_value or (),
        subgroups=subgroup or (),
    )
    cohort = None if reference is None else read(reference, input_scale)
    scores = prognosis.score_patients(
        signature,
        table,
        reference=cohort,
        centre_on=centre_on,
        gene_map=gene_map,
        ignore_checks=ignore_checks,
    )
    evaluation = prognosis.evaluate(scores, outcomes, _covariates(clinical, table.columns, covariate))
    files = export.evaluation_files(signature, evaluation)
    write_files(files | {"report.html": evaluation_page(signature, evaluation)}, out, overwrite=overwrite)

    if len(scores.table) < _MOST_SHOWN and not signature.empty:
        show_table(evaluation.scores.table)
    say("\n".join([evaluation.describe(), *evaluation.overall.sentences()]))
    say(f"Report: {out / 'report.html'}")


@app.command()
def score(
    folder: Saved,
    profiles: Profiles,
    out: Out,
    gene_map: shared.GeneMap = None,
    reference: Reference = None,
    centre_on: CentreOn = "auto",
    input_scale: InputScale = "linear",
    ignore_checks: shared.IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Risk scores and groups for patients whose outcomes are not known."""
    from isopure_pm import prognosis
    from isopure_pm.storage import prognosis as export
    from isopure_pm.storage.file_set import write_files

    shared.check_out(out, overwrite, "score", folder, profiles, reference)
    signature = prognosis.load_signature(folder)
    read = partial(_read_profiles, genes=signature.scaling.genes.index, gene_map=gene_map)
    table = read(profiles, input_scale)
    if signature.empty:
        raise InputError(f"The signature in {folder} is empty, so it scores no one. Train on more patients.")
    cohort = None if reference is None else read(reference, input_scale)
    scores = prognosis.score_patients(
        signature,
        table,
        reference=cohort,
        centre_on=centre_on,
        gene_map=gene_map,
        ignore_checks=ignore_checks,
    )
    write_files(export.score_files(signature, scores), out, overwrite=overwrite)
    if len(scores.table) < _MOST_SHOWN:
        show_table(scores.table)
    high = (scores.table["risk_group"] == "high").sum()
    say(f"{high} of {scores.table['risk_score'].count()} at high risk. Scores: {out / 'risk_scores.tsv'}")


def _covariates(clinical: Path, samples: pd.Index, names: list[str] | None) -> pd.DataFrame | None:
    from isopure_pm.data import find_column, read_sample_table

    if not names:
        return None
    table = read_sample_table(clinical, samples=samples)
    return table[list(dict.fromkeys(find_column(table, name).name for name in names))]


def _read_profiles(
    path: Path,
    input_scale: str,
    clinical: Path | None = None,
    *,
    for_training: bool = False,
    genes: Iterable[object] = (),
    gene_map: Path | None = None,
) -> pd.DataFrame:
    """The clinical table's IDs show whether the samples are in the columns or the rows."""
    from isopure_pm.api.profiles import of_saved_fit
    from isopure_pm.data import read_expression, read_sample_table

    if (profiles := of_saved_fit(path, for_training=for_training)) is not None:
        return profiles
    samples = None
    if clinical is not None:
        # Only a hint: the table's own faults are reported when its outcomes are read.
        with suppress(InputError):
            samples = read_sample_table(clinical).index
    # A user's map pairs the IDs as they are given.
    own = None if gene_map is None else "none"
    return read_expression(path, input_scale=input_scale, samples=samples, genes=genes, gene_map=own)
