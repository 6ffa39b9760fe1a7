"""The pages of a result of `fit` or `apply`. Each is imported when it is wanted, as matplotlib is slow to."""

from collections.abc import Iterator

from isopure_pm.purify.state import FitState
from isopure_pm.storage.result_folder import Pages


def report_page(fit: FitState, patient: str | None = None) -> str:
    """The cohort's report; or the page of this patient, or of the only one."""
    if patient is None and len(fit.data.samples) > 1:
        from isopure_pm.report.purity.page import purity_page

        return purity_page(fit)
    from isopure_pm.report.purity.patient import patient_page

    return patient_page(fit, 0 if patient is None else fit.row_of(patient))


def explore_page(fit: FitState) -> Iterator[str]:
    from isopure_pm.report.purity import explore

    return explore.explore_page(fit)


PAGES: Pages = {"report.html": report_page, "explore.html": explore_page}
"""By the name of the file."""
