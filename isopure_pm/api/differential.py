"""`differential`, and the result that users hold."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm import __version__
from isopure_pm.api.fit import load
from isopure_pm.data.samples.labels import Classes
from isopure_pm.differential.analysis import analyse
from isopure_pm.differential.design import DifferentialSettings
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.differential.result import DifferentialState
from isopure_pm.errors import InputError
from isopure_pm.model.components import CANCER, OTHER_HOST
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.state import FitState
from isopure_pm.qc.provenance import carried_checks
from isopure_pm.qc.verdicts import Screening
from isopure_pm.storage.differential import save_differential

_SOME_OTHER_HOST = 0.05
# The test rests on each sample's composition, which these put in doubt.
_CHECKS_OF_COMPOSITION = ("samples_fit", "told_from_normals")
_NO_COMPARTMENTS = (
    "This fit has no immune or stromal compartments, so whatever the normals lack counts as cancer. "
    "A gene of the infiltrate can then pass for a change in the cancer cells."
)


class Differential(DifferentialState):
    """What `differential` returns: a `table` of all genes, the `significant` ones, and their `ranking`.

    Examples:
        >>> result = iso.differential(fit, cohort.clinical, "label")
        >>> list(result.table)[:6]
        ['symbol', 'log2_fold_change', 'lower', 'upper', 'p', 'fdr']
    """

    def report(self) -> str:
        """The text of report.html: one self-contained page.

        Examples:
            >>> "Volcano" in iso.differential(fit, cohort.clinical, "label").report()
            True
        """
        from isopure_pm.report.differential import differential_page

        return differential_page(self)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False, report: bool = True) -> None:
        """Write the tables, the ranked list and the report, all or nothing.

        Args:
            folder: made if it is not there.
            overwrite: replace an earlier result there.
            report: write report.html.

        Examples:
            >>> iso.differential(fit, cohort.clinical, "label").save("genes", report=False)
            >>> len(pd.read_table("genes/differential.tsv"))
            200
        """
        save_differential(self, folder, overwrite=overwrite, page=self.report() if report else None)


def differential(
    fit: FitState | str | PathLike[str],
    samples: Any,
    label: str,
    *,
    label_as: str = "auto",
    covariates: str | Sequence[str] | None = None,
    positive: Classes = None,
    negative: Classes = None,
    patient: str = "auto",
    fdr: float = 0.05,
    hidden_factors: bool = True,
    ignore_checks: bool = False,
    progress: Progress = silent,
) -> Differential:
    """Test which genes differ in the cancer cells between groups of tumours, or along a number.

    Args:
        fit: a `Fit` of any model, or its folder.
        samples: the sample table: a path, a DataFrame or AnnData.
        label: its column with two groups, several, or a number.
        label_as: "groups" or "number". "auto" takes numbers for groups if they are categorical, or only two,
            or at most 6 whole numbers that typically have 3 samples or more.
        covariates: columns to adjust for, of numbers or of categories.
        positive: the group, or groups, in which a gene with a positive effect is higher. Without
            `negative`, it is compared with all the rest.
        negative: those that it is compared with. With two groups both are guessed, and the result says how.
            Without `positive`, each of several groups is compared with this one alone.
        patient: the column that names each sample's patient. "auto" goes by its heading or by barcodes, and
            "none" takes all samples as unrelated.
        fdr: the false discovery rate at which genes are called.
        hidden_factors: adjust for variation that many genes share, unless it follows the label beyond chance.
        ignore_checks: use the samples that failed one of the fit's checks too. The result records it.
        progress: called with a stage's name, the units done and their total.

    Returns:
        Each gene's effect with its interval and FDR, beside the same test on the bulk; and a test of purity
        and of each cell type. For several groups the tests are overall, and `contrasts` has each pair.

    Raises:
        InputError: there are too few samples, or the label cannot be told from the covariates.

    Examples:
        >>> result = iso.differential(fit, cohort.clinical, label="label")
        >>> result.summary["positive"], result.summary["negative"]
        ('case', 'control')
    """
    if isinstance(fit, str | PathLike):
        progress("Reading", 0, None)
        fit = load(fit, posterior=False)
    if not isinstance(fit, FitState):
        raise InputError(
            f"The test needs a fit or its folder, not a {type(fit).__name__}: it models the measured values "
            "with each sample's composition."
        )
    adjusted = [covariates] if isinstance(covariates, str) else [] if covariates is None else list(covariates)
    # Reading makes text of the table, and numbered clusters would then pass for a number.
    table = getattr(samples, "obs", samples)
    if label_as == "auto" and isinstance(table, pd.DataFrame) and label in table.select_dtypes("category"):
        label_as = "groups"
    mixtures = _mixtures(fit.passing())
    state = analyse(
        mixtures,
        samples,
        DifferentialSettings(label, adjusted, positive, negative, patient, hidden_factors, label_as, fdr),
        _screening(fit, ignore_checks),
        cell_types=_cell_types(fit.passing(), mixtures.fractions),
        origin={"model": fit.model, "fit_checksum": fit.checksum, "version": __version__},
        cautions=() if len(fit.data.compartments) else (_NO_COMPARTMENTS,),
        progress=progress,
    )

    def held(state: DifferentialState) -> Differential:
        contrasts = {groups: held(each) for groups, each in state.contrasts.items()}
        return replace(Differential(**vars(state)), contrasts=contrasts, gene_ids=fit.gene_ids)

    return held(state)


def _mixtures(fit: FitState) -> Mixtures:
    split, parts, theta = fit.attribution, fit.data.components, fit.composition.to_numpy()
    # gene × component: the normals as one, each compartment, and any other tissue.
    non_tumor = pd.concat(split.host_by_kind(genes) for genes in split.blocks())
    normal = [theta[:, parts.normals].sum(axis=1)] * bool(len(fit.data.panel))
    fractions = np.column_stack(
        [parts.purity(theta), *normal, theta[:, parts.compartments.start : parts.cancer]]
    )
    names = ["purity", *non_tumor.columns]
    if parts.has_other:
        names[-1:] = [OTHER_HOST] * bool(fractions[:, -1].max() >= _SOME_OTHER_HOST)
    table = pd.DataFrame(fractions[:, : len(names)], pd.Index(fit.data.samples, dtype=object), names)
    profiles = (non_tumor.to_numpy() / np.maximum(fractions[:, 1:].mean(axis=0), 1e-9)).T[: len(names) - 1]
    return Mixtures(fit.data.genes, fit.data.tumors, split.from_cancer(), table, profiles)


def _cell_types(fit: FitState, fractions: pd.DataFrame) -> pd.DataFrame | None:
    """Those that say more than the fractions do, under names of their own."""
    if fit.cell_types is None:
        return None
    types = fit.cell_types.drop(columns=[CANCER, "normal"], errors="ignore").set_axis(fractions.index)
    shared = types.columns.intersection(fractions.columns)
    whole = [name for name in shared if np.allclose(types[name], fractions[name], atol=1e-6)]
    return types.drop(columns=whole).rename(columns={name: f"{name} (cell type)" for name in shared})


def _screening(fit: FitState, ignore: bool) -> Screening:
    screening = carried_checks(fit.cancer_profiles, ignore=ignore)
    for check in fit.record.checks:
        if check.name in _CHECKS_OF_COMPOSITION and not check.passed:
            why = f"failed the fit's check {check.name}"
            screening = screening.with_failed(dict.fromkeys(check.samples, why))
    if fit.checks_ignored:
        screening = screening.joined(Screening(doubts={"fit ignore_checks": "The fit ignored its checks."}))
    return screening
