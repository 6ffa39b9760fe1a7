"""The robust model's solution, with the constants that it measures on a cohort (docs/robust.md)."""

from dataclasses import dataclass

from isopure_pm.arrays import Floats
from isopure_pm.inference.solution import Step1, Step2, variable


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
class RobustStep2(Step2):
    log_fold: Floats = variable("sample", "gene")
    """From `centre` to c, before c is scaled to sum to 1."""
    centre: Floats = variable("gene")
    """m, lifted off zero."""
    tau: Floats = variable("gene")
    """The SD of `log_fold` between patients."""
    normal_sd: Floats = variable("gene")
    """How far a patient's normal tissue lies from the best mixture of the panel, on the log scale."""
    counting: float = variable()
    """k in Var(share) = k · share."""
    technical_sd: float = variable()
    profile_floor: float = variable()
    """The share added before taking logs."""
