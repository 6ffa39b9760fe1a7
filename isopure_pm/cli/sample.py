"""The `sample` command."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isopure_pm.cli.options import ModelAgain, SavedFit, Seed
from isopure_pm.cli.terminal import progress_bars, say, show_checks

if TYPE_CHECKING:
    from isopure_pm.purify.uncertainty import Uncertainty

_NUTS, _POSTERIOR = "NUTS only", "NUTS and Laplace"


def sample(
    folder: SavedFit,
    method: Annotated[
        Literal["calibrated", "laplace", "nuts"],
        typer.Option(
            help="calibrated is for reporting; nuts is the model's own posterior, slow and narrow; "
            "laplace approximates that quickly."
        ),
    ] = "calibrated",
    level: Annotated[float, typer.Option(help="The intervals' probability.")] = 0.9,
    seed: Seed = 0,
    draws: Annotated[
        int | None, typer.Option(help="How many draws: 1,000, or for NUTS 400 from each chain.")
    ] = None,
    no_report: Annotated[
        bool, typer.Option("--no-report", help="Write no report.html where none is.")
    ] = False,
    model: ModelAgain = None,
    chains: Annotated[int | None, typer.Option(help="How many chains: 4.", rich_help_panel=_NUTS)] = None,
    tune: Annotated[
        int | None, typer.Option(help="Tuning draws a chain: 150.", rich_help_panel=_NUTS)
    ] = None,
    target_accept: Annotated[
        float | None, typer.Option(help="0.8; nearer 1 takes smaller steps.", rich_help_panel=_NUTS)
    ] = None,
    tumors: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B", help="Also draw these tumours' cancer profiles.", rich_help_panel=_POSTERIOR
        ),
    ] = None,
    genes: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B", help="Also draw the cancer profiles at these genes.", rich_help_panel=_POSTERIOR
        ),
    ] = None,
    log_likelihood: Annotated[
        bool,
        typer.Option("--log-likelihood", help="Also save what arviz.loo needs.", rich_help_panel=_POSTERIOR),
    ] = False,
    cohort: Annotated[
        bool,
        typer.Option(
            "--cohort", help="Let what the tumours share be unknown too.", rich_help_panel=_POSTERIOR
        ),
    ] = False,
) -> None:
    """Save draws of a fit's purities and compositions, and replace its intervals with theirs."""
    from isopure_pm.purify import sampling
    from isopure_pm.report.result_pages import PAGES
    from isopure_pm.storage.intervals import add_uncertainty, files_to_update
    from isopure_pm.storage.result_folder import fit_folder, load
    from isopure_pm.storage.staging import check_destination

    folder = fit_folder(folder)
    names = files_to_update(folder, report=not no_report)
    check_destination(folder, update=True, names=names)
    with progress_bars() as progress:
        progress("Reading", 0, None)
        found = sampling.sample(
            load(folder, posterior=False),
            method,
            level=level,
            seed=seed,
            draws=draws,
            chains=chains,
            tune=tune,
            target_accept=target_accept,
            tumors=tumors,
            genes=genes,
            log_likelihood=log_likelihood,
            cohort=cohort,
            model=model,
            progress=progress,
        )
        add_uncertainty(folder, found, PAGES, report=not no_report, progress=progress)
    _summarise(found)
    say(f"Results are in {folder}" + (f"; open {folder / 'report.html'}" if "report.html" in names else ""))


def _summarise(found: "Uncertainty") -> None:
    show_checks(found.checks)
    table = found.table.query("upper > lower")
    name = f"{100 * found.level:g}% interval"
    if table.empty:
        say("Every purity was given, so the intervals have no width.")
    elif len(table) == 1:
        lower, upper = table[["lower", "upper"]].iloc[0]
        say(f"{name} of {table.index[0]} ({found.method}): {lower:.3f} to {upper:.3f}.")
    else:
        width = table["upper"] - table["lower"]
        least, median, most = width.quantile([0, 0.5, 1])
        say(f"{name}s ({found.method}): {least:.3f} to {most:.3f} wide, median {median:.3f}.")
        if table["common_share"].notna().any():
            say(f"{table['common_share'].median():.0%} of a typical one's variance is common to the cohort.")
    # The tissue model's posterior holds its systematic errors, and the others' do not.
    if found.method != "calibrated" and "cancer_seen" not in table:
        say("These intervals are the model's own, and too narrow to report: use --method calibrated.")
