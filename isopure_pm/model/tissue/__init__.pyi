from .markers import MarkerGenes
from .priors import Priors
from .step1_model import composition, coords, leftover, observe, step1
from .step2_model import step2

__all__ = ["MarkerGenes", "Priors", "composition", "coords", "leftover", "observe", "step1", "step2"]
