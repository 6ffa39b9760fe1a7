from .markers import MarkerGenes
from .other_tissue import leftover
from .priors import Priors
from .step1_model import composition, coords, observe, step1
from .step2_model import step2

__all__ = ["MarkerGenes", "Priors", "composition", "coords", "leftover", "observe", "step1", "step2"]
