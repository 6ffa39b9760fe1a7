"""Latent factors: variation that many genes share, and whose association with the label is within chance.

Genes move in programmes. When one is higher in a group by chance, hundreds of genes are false positives
together. So factors are found in the residuals, their association with the label is estimated from all the
genes' effects, and they are adjusted for.

A programme that really follows the label is seldom one factor, but a combination of several. So each gene's
own combination is tested, and where its association is significant the gene is not adjusted.

Factors too weak to be found inflate the typical gene's statistic, which is corrected as in genomic control.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc, fdtri
from scipy.stats import false_discovery_control

from isopure_pm.arrays import Bools, Floats
from isopure_pm.differential.regression import Regression

_MOST, _DF_EACH = 10, 6
_ABOVE_NOISE = 1.15
_HUBER, _ROUNDS = 1.5, 8
_PROGRAMME_FDR, _CHANCE = 0.05, 0.01
"""Genes of one broad factor all have one p value, so an FDR alone would let it pass in one study of 20."""
_MOST_INFLATION = 1.5
"""A larger surplus is taken to mean that most genes really differ."""


@dataclass(frozen=True)
class HiddenFactors:
    scores: Floats
    """factor × row, each of length 1, and orthogonal to the label."""
    associations: Floats
    """factor × term: each factor's projection on the label."""
    threshold: float = 0.0
    """The p value below which a gene's combination of factors is a finding."""

    def __len__(self) -> int:
        return len(self.associations)

    def p_values(self, plain: Regression) -> Floats:
        """For each gene, the p value of the label in the part of it that the factors explain."""
        loadings, terms = plain.residuals @ self.scores.T, self.associations.shape[1]
        ratio = np.sum((loadings @ self.associations) ** 2, axis=1) / (np.sum(loadings**2, axis=1) + 1e-300)
        return fdtrc(terms, plain.df, ratio * plain.df / terms)

    def columns(self, plain: Regression) -> tuple[Floats, Bools]:
        """gene × factor × row; and the genes that are adjusted. The others' columns are 0."""
        directions = plain.label_directions()
        directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-300
        adjusted = self.p_values(plain) >= self.threshold
        return (self.scores + self.associations @ directions) * adjusted[:, None, None], adjusted


def find_hidden_factors(plain: Regression) -> HiddenFactors:
    """From a regression of many genes that is adjusted for none."""
    sd, df = np.sqrt(plain.variance)[:, None], np.median(plain.df)
    residuals, t = plain.residuals / sd, np.einsum("gtr,gr->gt", plain.label_directions(), plain.values) / sd
    strengths, scores = np.linalg.eigh(residuals.T @ residuals)
    # Marchenko and Pastur's edge: the largest singular value of pure noise.
    strong = strengths > (_ABOVE_NOISE * (np.sqrt(len(t)) + np.sqrt(df))) ** 2
    scores = scores.T[::-1][: int(min(strong.sum(), df // _DF_EACH, _MOST))]
    loadings, weights = residuals @ scores.T, np.ones((len(t), 1))
    for _ in range(_ROUNDS):
        associations = np.linalg.lstsq(loadings * weights, t * weights)[0]
        weights = 1 / np.maximum(
            np.sqrt(np.mean((t - loadings @ associations) ** 2, axis=1))[:, None] / _HUBER, 1
        )
    factors = HiddenFactors(scores, associations)
    findings = false_discovery_control(factors.p_values(plain)) <= _PROGRAMME_FDR
    return replace(factors, threshold=min(_PROGRAMME_FDR * findings.mean(), _CHANCE))


def inflation(f: Floats, terms: int, df: Floats, adjusted: Bools) -> Floats:
    """A factor on each gene's variance, which brings the adjusted genes' median F to that of the null."""
    surplus = np.median((f / fdtri(terms, df, 0.5))[adjusted]) if adjusted.any() else 1
    return np.where(adjusted, np.clip(surplus, 1, _MOST_INFLATION), 1)
