"""posterior.nc: the draws, in the layout that `arviz.from_netcdf` reads."""

from pathlib import Path

from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.storage.netcdf import read_groups, write_groups

FORMAT, VERSION = "isopure-pm posterior", 2
"""Version 1 lacks `theta`, which `composition` gives again, and the facts' `allowances`."""


def write_posterior(uncertainty: Uncertainty, path: Path) -> None:
    write_groups(path, FORMAT, VERSION, uncertainty.annotated_groups(), uncertainty.facts)


def read_posterior(path: Path) -> Uncertainty:
    return Uncertainty.from_facts(*read_groups(path, FORMAT, VERSION))
