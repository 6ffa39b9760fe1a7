"""The published model's solution, in the paper's symbols."""

from dataclasses import dataclass

from isopure_pm.arrays import Bools, Floats
from isopure_pm.inference.solution import Step1, Step2, variable


@dataclass(frozen=True, kw_only=True)
class PublishedStep1(Step1):
    nu: Floats = variable("component")
    """The Dirichlet prior on θ."""
    nu_held: Bools = variable("component")
    omega: Floats = variable("origin")
    """The mixture that m's prior is centred on."""
    k_prime: float = variable()
    """The strength of that prior."""
    k_prime_held: bool = variable()
    depth: float = variable()
    """The mean total count of a tumour."""


@dataclass(frozen=True, kw_only=True)
class PublishedStep2(Step2):
    mixture: Floats = variable("sample", "host")
    """The shares of what is not cancer."""
    k: Floats = variable("sample")
    """The strength of the prior on c."""
    k_held: Bools = variable("sample")
    nu: Floats = variable("component")
    nu_held: Bools = variable("component")
    prior_mean: Floats = variable("gene")
    """The centre of the prior on c."""
    k_bound: float = variable()
    """The least k."""
