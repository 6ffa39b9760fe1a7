"""`isopure-pm discover` and `isopure-pm predict`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from isopure_pm.cli.clinical_options import IgnoreChecks, keywords
from isopure_pm.cli.options import InputScale, Out, Overwrite, Seed
from isopure_pm.cli.terminal import progress_bars, say, show_table

REPORT = "report.html"
_COLUMNS, _INPUTS, _CONTROLS, _WORK = "Sample table", "Inputs", "Controls", "Where it runs"


def _option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


Matrix = Annotated[
    Path, typer.Argument(metavar="COUNTS", help="Genes × samples: counts or other expression.")
]
Rpkm = Annotated[Path | None, _option(_INPUTS, "FILE", "An RPKM matrix of the same samples.")]
Values = Annotated[
    Literal["auto", "counts", "other"],
    typer.Option(
        help="By default whole numbers are counts. 'counts' rounds estimated counts.", rich_help_panel=_INPUTS
    ),
]


def discover(
    counts: Matrix,
    samples: Annotated[Path, typer.Argument(metavar="SAMPLES", help="A table with a row for each sample.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column with the two classes.")],
    out: Out,
    grid: Annotated[
        str, typer.Option(metavar="quick|full|FILE.toml", help="The choices to cross.")
    ] = "quick",
    splits: Annotated[
        int | None, typer.Option(min=1, help="80/20 splits; quick has 25 and full 500.")
    ] = None,
    seed: Seed = 150112,
    positive: Annotated[
        list[str] | None, _option(_COLUMNS, "VALUE", "The positive class; repeatable.")
    ] = None,
    negative: Annotated[
        list[str] | None, _option(_COLUMNS, "VALUE", "The negative class; repeatable.")
    ] = None,
    covariates: Annotated[
        list[str] | None, _option(_COLUMNS, "COLUMN", "Adjust for this; repeatable.", "--covariate")
    ] = None,
    quality: Annotated[
        str | None, _option(_COLUMNS, "COLUMN", "RNA quality, for the *_quality selectors.")
    ] = None,
    patient: Annotated[
        str, _option(_COLUMNS, "COLUMN|auto|none", "Keep a patient's samples together.")
    ] = "auto",
    batch: Annotated[str, _option(_COLUMNS, "COLUMN|auto|none", "Validate on whole batches.")] = "auto",
    validation_batches: Annotated[
        list[str] | None,
        _option(_COLUMNS, "VALUE", "Validate on this one; repeatable.", "--validation-batch"),
    ] = None,
    validation_share: Annotated[float, _option(_COLUMNS, "SHARE", "How much to keep for validation.")] = 0.25,
    gene_lengths: Annotated[Path | None, _option(_INPUTS, "FILE", "Gene lengths in bases, for RPKM.")] = None,
    rpkm: Rpkm = None,
    values: Values = "auto",
    input_scale: InputScale = "linear",
    normals: Annotated[Path | None, _option(_INPUTS, "FILE", "Purify against these normals first.")] = None,
    model: Annotated[str, _option(_INPUTS, "NAME", "The purification model, as in `fit`.")] = "auto",
    positive_controls: Annotated[
        list[str] | None,
        _option(_CONTROLS, "COLUMN", "A label that should be found; repeatable.", "--positive-control"),
    ] = None,
    negative_controls: Annotated[
        int | None, _option(_CONTROLS, "N", "Shuffles of each label; one by default.")
    ] = None,
    control_splits: Annotated[int, _option(_CONTROLS, "N", "The most splits that a control gets.")] = 25,
    shuffle_labels: Annotated[
        bool, _option(_CONTROLS, "", "Make the whole run a negative control.", "--shuffle-labels")
    ] = False,
    jobs: Annotated[int | None, _option(_WORK, "N", "Local processes; one a core by default.")] = None,
    scheduler: Annotated[str | None, _option(_WORK, "ADDRESS", "Run on this Dask cluster.")] = None,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    ignore_checks: IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Find and validate a gene signature for a two-class label. Run it again to resume after a stop."""
    options = keywords(locals(), but=("counts", "out", "report", "overwrite"))
    import isopure_pm
    from isopure_pm.storage.discovery import FILES, PURIFICATION_FOLDER
    from isopure_pm.storage.staging import check_destination, checkpoint_folder

    names = [*FILES, *[REPORT] * report, *[f"{PURIFICATION_FOLDER}/fit.nc"] * (normals is not None)]
    inputs = [counts, samples, grid, gene_lengths, rpkm, normals]
    check_destination(out, overwrite=overwrite, names=names, inputs=inputs)
    with progress_bars() as progress:
        result = isopure_pm.discover(
            counts, **options, checkpoints=lambda: checkpoint_folder(out), progress=progress
        )
    result.save(out, overwrite=overwrite, report=report)
    _summarise(result)
    say(f"Wrote {out / REPORT if report else out}")


def _summarise(result: Any) -> None:
    summary = result.summary
    say(f"Best model: {result.signature.model.describe()}.")
    say(
        f"Genes, {summary['positive']} against {summary['negative']}: {', '.join(result.genes.index[:10])}"
        + ", ..." * (len(result.genes) > 10)
    )
    say(
        "Validation AUC {validation_auc:.3f} (95% interval {validation_auc_lower:.2f} to "
        "{validation_auc_upper:.2f}, {validation_samples} samples). Its test AUC, {test_auc:.3f}, is "
        "optimistic: it is the best of {models} models.".format(**summary)
    )
    if len(result.controls) > 1:
        show_table(result.controls[["analysis", "label", "mean_test_auc", "validation_auc"]])


def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `discover` wrote.")],
    counts: Matrix,
    out: Out,
    rpkm: Rpkm = None,
    values: Values = "auto",
    input_scale: InputScale = "linear",
    predictor: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Your predictor, if the best model uses it.")
    ] = None,
    ignore_checks: IgnoreChecks = False,
    overwrite: Overwrite = False,
) -> None:
    """Classify new samples with a discovered signature."""
    import isopure_pm
    from isopure_pm.api.profiles import profiles_or_source
    from isopure_pm.storage.discovery import PURIFICATION_FOLDER, load_signature
    from isopure_pm.storage.file_set import with_checks, write_files
    from isopure_pm.storage.staging import check_destination

    name = "predictions.tsv"
    check_destination(
        out,
        overwrite=overwrite,
        names=[name, "checks.tsv", "summary.json"],
        inputs=[folder, counts, rpkm, predictor],
    )
    signature = load_signature(folder, predictor=predictor)
    home = folder.parent if folder.is_file() else folder
    purification = isopure_pm.load(home / PURIFICATION_FOLDER) if signature.purified else None
    predictions, screening = signature.screen_and_predict(
        profiles_or_source(counts),
        rpkm=rpkm,
        purification=purification,
        input_scale=input_scale,
        values=values,
        ignore_checks=ignore_checks,
    )
    summary = {"scored": int(predictions["score"].count())}
    write_files(with_checks({name: predictions}, summary, screening), out, overwrite=overwrite)
    show_table(predictions["predicted"].value_counts().rename("samples").to_frame())
    say(f"Wrote {out / name}")
