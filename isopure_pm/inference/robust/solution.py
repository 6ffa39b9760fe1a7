"""The robust model's solution, with the constants that it measures on a cohort (docs/methods.md)."""

from dataclasses import dataclass

from isopure_pm.arrays import Floats
from isopure_pm.inference.robust.split import SplitStep2
from isopure_pm.inference.solution import Step1, variable


@dataclass(frozen=True, kw_only=True)
class RobustStep1(Step1):
    offset: Floats = variable("sample")
    """The log of the total of a tumour's amounts."""
    level: Floats = variable("gene")
    """Each gene's mean share over tumours and panel."""
    sigma: Floats = variable("gene")
    """Each gene's noise in an average tumour of the cohort."""
    sigma0: Floats = variable("gene")
    """Each gene's noise in a sample with no cancer."""
    anchor: Floats = variable("gene")
    """Each gene's part of the anchor's strength."""
    floor: float = variable()
    """The share added before taking logs."""
    evenness: float = variable()
    """The precision of the prior on the mixture of normals."""
    dof: float = variable()
    spread: float = variable()
    """How much the noise's variance grows in a gene that is all cancer."""


@dataclass(frozen=True, kw_only=True)
class RobustStep2(SplitStep2):
    """`centre` is m, lifted off zero, and `tau` is an SD."""

    log_fold: Floats = variable("sample", "gene", optional=True)
    """In a fit of format 1, which has no `split`: from `centre` to c, before c is scaled to sum to 1."""
    normal_gain: Floats = variable("gene", optional=True)
    """Below 1 for a gene that some patients' normal tissue lacks."""
    counting: float = variable()
    """k in Var(share) = k · share."""
    technical_sd: float = variable()
    profile_floor: float = variable()
    """The share added before taking logs."""
