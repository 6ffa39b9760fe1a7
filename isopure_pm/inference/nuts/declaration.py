"""A model to sample, and how to treat it. Naming one imports no PyMC."""

from dataclasses import dataclass

from isopure_pm.model.data import Declare


@dataclass(frozen=True)
class Declaration:
    declare: Declare
    made_for_map: bool = False
    """A step's model: hold what the tumours share, and the strengths that have no prior."""
    separable: bool = False
    """Known to treat each tumour by itself, so that this need not be tested."""
    held_dims: tuple[str, ...] = ()
    """Also hold the variables that have any of these."""
    cohort: bool = False
    """With `made_for_map`, hold only the strengths."""
    hidden_genes: tuple[int, ...] = ()
    """Leave these out of the likelihood of `x`."""
