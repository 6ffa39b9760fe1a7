"""Simulated cohorts with a known truth.

The generator is deliberately not one of the fitted models: expression is log-normal with co-expression
modules, every tumour holds normal tissue from a person who is not in the panel, and counts are overdispersed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.simulated_tissue import STROMA_OF_NORMALS, SimulatedTissue, draw_host, share_of_cells
from isopure_pm.errors import InputError

_MODULES = 6
_USUAL_INFILTRATE = 0.6
_SIGNAL_SHARE = 0.03
_FOLLOW_UP_MONTHS = (24, 120)
_MEDIAN_SURVIVAL_MONTHS = 50


@dataclass(frozen=True)
class SimulatedCohort:
    """Tables are genes × samples. `tumors`, `normals` and `clinical` are what a study would see.

    Examples:
        >>> list(iso.simulate(3, 2, 600, infiltrate=True).composition)
        ['normal', 'lymphoid', 'b_plasma', 'myeloid', 'fibroblast', 'endothelial', 'cancer']
    """

    tumors: pd.DataFrame
    normals: pd.DataFrame
    clinical: pd.DataFrame
    """By tumour: `time` (months), `event`, `stage`, `label` (case or control) and `batch`."""
    purity: pd.Series
    """The cancer's share of each tumour's RNA."""
    cancer_profiles: pd.DataFrame
    normal_profiles: pd.DataFrame
    """All of each tumour that is not cancer; like `cancer_profiles`, scaled to that tumour's total."""
    genes: pd.DataFrame
    """By gene: its `length`, and its log effect in the `survival` and `label` programmes."""
    composition: pd.DataFrame
    """By tumour: the shares of RNA of `normal` tissue, of each compartment beyond that tissue's own, and
    of `cancer`."""
    cell_purity: pd.Series | None
    """The cancer's share of each tumour's cells. None without infiltrate."""


def simulate(
    n_tumors: int = 60,
    n_normals: int = 12,
    n_genes: int = 2000,
    *,
    seed: int = 0,
    purity_range: tuple[float, float] = (0.15, 0.95),
    depth: float = 5e6,
    overdispersion: float = 0.005,
    normal_variation: float = 0.25,
    cancer_variation: float = 0.35,
    signal: float = 0.6,
    infiltrate: bool | float = False,
) -> SimulatedCohort:
    """Draw a cohort of RNA-seq counts.

    Args:
        n_tumors, n_normals, n_genes: the cohort's size.
        seed: the same seed gives the same cohort.
        purity_range: purities are uniform between these.
        depth: the median count a sample.
        overdispersion: the squared coefficient of variation of technical noise.
        normal_variation, cancer_variation: the typical SD of a gene's log expression between people.
        signal: the log fold change, in cancer cells, of the genes behind survival and the label.
        infiltrate: the mean part of what is not cancer that is immune and stromal cells; True is 0.6.
            With any, the genes are real human ones, at least 200, and normal tissue has stroma of its own.

    Returns:
        The counts and the clinical table, with the truth behind them.

    Examples:
        >>> cohort = iso.simulate(12, 4, 600, infiltrate=True)
        >>> cohort.tumors.shape, "EPCAM" in cohort.tumors.index
        ((600, 12), True)
    """
    if min(n_tumors, n_normals, n_genes) < 1 or not 0 <= purity_range[0] <= purity_range[1] <= 1:
        raise InputError("A simulated cohort needs positive sizes and a purity range within 0 to 1.")
    if not 0 <= infiltrate <= 1:
        raise InputError("`infiltrate` is True, or a share from 0 to 1.")
    rng = np.random.default_rng(seed)
    tissue = SimulatedTissue.draw(rng, n_genes) if infiltrate else None
    log_normal = tissue.epithelium if tissue else rng.normal(0, 1.8, n_genes)
    shift = _cancer_shift(rng, log_normal - 2 if tissue else log_normal)
    log_cancer = tissue.cancer(shift) if tissue else log_normal + shift
    healthy = softmax(log_normal + _variation(rng, n_normals + n_tumors, n_genes, normal_variation), axis=1)
    host = np.ones((n_tumors, 1))
    if tissue:
        host = draw_host(rng, n_tumors, _USUAL_INFILTRATE if infiltrate is True else infiltrate)
        healthy = _with_compartments(rng, tissue, healthy, host, normal_variation)
    panel, own_normal = healthy[:n_normals], healthy[n_normals:]

    risk = rng.normal(size=n_tumors)
    is_case = rng.permutation(n_tumors) % 2 == 0
    effects = signal * rng.choice([-1.0, 1.0], (2, n_genes)) * (rng.random((2, n_genes)) < _SIGNAL_SHARE)
    if tissue:
        effects *= tissue.response == 1
    programmes = np.outer(risk / 2, effects[0]) + np.outer(is_case - 0.5, effects[1])
    cancer = softmax(log_cancer + programmes + _variation(rng, n_tumors, n_genes, cancer_variation), axis=1)

    purity = rng.uniform(*purity_range, n_tumors)
    mixed = purity[:, None] * cancer + (1 - purity[:, None]) * own_normal
    tumors, normals = (_sequence(rng, shares, depth, overdispersion) for shares in (mixed, panel))

    names = tissue.genes.index if tissue else [f"GENE{number:05d}" for number in range(1, n_genes + 1)]
    genes = pd.Index(names, name="gene")
    samples = pd.Index([f"T{number:03d}" for number in range(1, n_tumors + 1)], name="sample")
    controls = pd.Index([f"N{number:03d}" for number in range(1, n_normals + 1)], name="sample")
    totals = tumors.sum(axis=1)
    lengths = tissue.lengths if tissue else np.rint(rng.lognormal(7.7, 0.6, n_genes))
    kinds = ["normal", *COMPARTMENTS] if tissue else ["normal"]
    composition = pd.DataFrame(host * (1 - purity[:, None]), samples, kinds).assign(cancer=purity)
    return SimulatedCohort(
        tumors=pd.DataFrame(tumors.T, genes, samples),
        normals=pd.DataFrame(normals.T, genes, controls),
        clinical=_clinical(rng, risk, np.where(is_case, "case", "control").tolist(), samples),
        purity=pd.Series(purity, samples, name="purity"),
        cancer_profiles=pd.DataFrame(cancer.T * totals, genes, samples),
        normal_profiles=pd.DataFrame(own_normal.T * totals, genes, samples),
        genes=pd.DataFrame({"length": lengths, "survival": effects[0], "label": effects[1]}, genes),
        composition=composition,
        cell_purity=share_of_cells(rng, composition) if tissue else None,
    )


def are_simulated(genes: pd.Index) -> bool:
    """Whether these are the made-up genes of a cohort without infiltrate, which lacks compartments."""
    return bool(genes.astype(str).str.fullmatch(r"GENE\d{5}").all())


def _with_compartments(
    rng: np.random.Generator, tissue: SimulatedTissue, epithelium: Floats, host: Floats, variation: float
) -> Floats:
    """Each person's healthy cells. The tumours' come last, and have `host`'s infiltrate too."""
    people, genes = epithelium.shape
    stroma = STROMA_OF_NORMALS * rng.lognormal(0, 0.25, (people, len(COMPARTMENTS)))
    weights = np.column_stack([1 - stroma.sum(axis=1), stroma])
    weights[-len(host) :] *= host[:, :1]
    weights[-len(host) :, 1:] += host[:, 1:]
    mixed = weights[:, :1] * epithelium
    for name, usual, weight in zip(COMPARTMENTS, tissue.compartments, weights.T[1:], strict=True):
        own = usual + _variation(rng, people, genes, variation) + tissue.activity(rng, people, name)
        mixed += weight[:, None] * softmax(own, axis=1)
    return mixed


def _cancer_shift(rng: np.random.Generator, log_normal: Floats) -> Floats:
    """Most genes move a little; some are switched on, and some of the tissue's own are switched off."""
    size = log_normal.size
    kind = rng.random(size)
    switched_on = (kind < 0.1) & (log_normal < 1)
    switched_off = kind > 0.9
    return (
        rng.normal(0, 0.5, size)
        + switched_on * rng.uniform(1, 3.5, size)
        - switched_off * rng.uniform(1, 6, size)
    )


def _variation(rng: np.random.Generator, people: int, genes: int, typical_sd: float) -> Floats:
    """Log-scale differences between people: half from shared modules, half each gene's own."""
    loadings = rng.normal(size=(_MODULES, genes)) / np.sqrt(_MODULES)
    standard = (rng.normal(size=(people, _MODULES)) @ loadings + rng.normal(size=(people, genes))) / np.sqrt(
        2
    )
    return standard * typical_sd * rng.lognormal(0, 0.3, genes)


def _sequence(rng: np.random.Generator, shares: Floats, depth: float, overdispersion: float) -> Floats:
    expected = shares * depth * rng.lognormal(0, 0.15, (len(shares), 1))
    if overdispersion > 0:
        expected *= rng.gamma(1 / overdispersion, overdispersion, shares.shape)
    return rng.poisson(expected).astype(float)


def _clinical(rng: np.random.Generator, risk: Floats, labels: list[str], samples: pd.Index) -> pd.DataFrame:
    size = risk.size
    stage = rng.binomial(3, expit(0.3 * risk - 0.6))
    death = rng.exponential(_MEDIAN_SURVIVAL_MONTHS / np.log(2) / np.exp(risk + 0.3 * (stage - 1)))
    last_seen = rng.uniform(*_FOLLOW_UP_MONTHS, size)
    return pd.DataFrame(
        {
            "time": np.maximum(np.minimum(death, last_seen).round(1), 0.1),
            "event": (death <= last_seen).astype(int),
            "stage": np.array(["IA", "IB", "II", "III"])[stage],
            "label": labels,
            "batch": [f"B{1 + number % 4}" for number in range(size)],
        },
        samples,
    )
