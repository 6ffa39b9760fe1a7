"""Every threshold of quality control. docs/checks.md describes the checks. Distances are natural logs."""

import numpy as np

FEWEST_GENES_TO_JUDGE = 100
"""With fewer, correlations and ranges are chance."""
UNRELATED = 0.2
"""The rank correlation below which two profiles are not of the same genes. Tissues have 0.5 or more."""
REPLICATES = 0.15
"""The RMS distance under which two samples can be one RNA, measured twice."""

# A sample, against its cohort or a saved fit.
CONSTANT_FOLD = 1.5
"""Its highest gene over its lowest."""
CORRELATION_SHARE = 0.27
"""Its rank correlation with the typical profile, over the median sample's."""
LOG_RANGE, RANGE_SDS = (0.65, 1.8), 4.0
"""The range of its logs, over the usual. Square roots halve it, and squares double it."""
COMPONENTS, LENGTH_BIAS, SCATTER = (0, 4, 10), (0.7, 0.45, 0.36), (1.0, 0.9, 0.62)
"""Its bias toward long genes and its scatter on housekeeping genes, once so many of the cohort's principal
components are out. Counts and TPM lie 0.8 to 1 apart, and decayed RNA mimics that until they are."""
SCATTER_WITHOUT_ATLAS, TIMES_USUAL_SCATTER = 0.5, 2.1
FOREIGN_TISSUE, MOST_WIDENING = 0.78, 2.15
"""Another organ moves housekeeping genes too, so the limits widen for a sample that shows one."""
FEWEST_TO_COMPARE = 4

# A profile, against those that a signature learnt from.
PROFILE_LOG_RANGE = 0.6, 1.6
PROFILE_DEPTH_FOLD = 8.0
TABLE_LENGTH_BIAS = 0.5
"""Of its median sample. Decayed RNA takes one sample this far, and only another unit a whole table."""
LEAST_STRUCTURE = 0.5
"""Where samples correlate less with their typical profile, as on two-colour arrays, that tells nothing."""

# The cohort.
FEWEST_GENES = 20
FEWEST_KNOWN_GENES = 1000
FEWEST_COPIES, COPIED_SHARE = 3, 2 / 3
HANDFUL = 4
"""For up to this many tumours, the atlas stands in for the cohort."""
ENOUGH_TUMORS, ENOUGH_KNOWN_PURITIES = 20, 3
LEAST_GENE_SHARE = 0.09
"""Of the genes that give half of a tumour's counts."""

# The normals.
SOME_SIGN_OF_SWAP, SURE_SIGN_OF_SWAP = 0.15, 0.35
"""The correlation of log(normals / tumours) with the change that cancers usually show."""
SWAP_WITHOUT_ATLAS = 0.2
TOWARD_TUMORS, AMONG_TUMORS = 0.55, 0.85
"""How far of the way to the median tumour a normal may lie: where the two sets are apart, and where not."""
CLEAR_CONTRAST, TUMOR_DIRECTION, SDS_FROM_NORMALS = 1.5, 0.45, 3.0
TOLERATED_TUMORS = 0.02
"""Public panels hold the odd mislabelled tumour, and the published model has always been run on them."""
LEAST_OWN_TISSUE, TUMORS_TO_SHOW_IT = 0.03, 30
PANEL_LENGTH_BIAS = 0.35
"""Tumours and their own normals lie up to 0.15 apart."""
PANEL_SCATTER, TIMES_AMONG_NORMALS = 0.33, 2.2

# A cancer that is one of the compartments.
LARGE_COMPARTMENT, DOMINANT_COMPARTMENT, UNMIXED_INFILTRATE = 0.2, 0.5, 0.8
"""The share from which it could be; the same where less speaks for it; and its share of the infiltrate."""
ABSENT_CANCER, FAINT_CANCER = 0.3, 0.5
"""Other cancer cells, as a part of the compartment's share. In carcinomas it is typically 5."""
ABSENT_AT_REST, FAINT_AT_REST = 0.05, 0.02
"""The same where few cells divide, as in a lymph node or a scar with a tenth of carcinoma in it."""
DIVIDING = 0.6
"""Cell-cycle genes, over a typical carcinoma's. Large-cell lymphomas have about 2, and a spleen 0.25."""
TELLING_SHARE, FEWEST_TELLING = 0.1, 3
"""So many tumours with only faint other cancer cells decide for a cohort."""

# The solution.
BEYOND_NORMALS, CANCER_DIRECTION = 1.5, 0.5
PINNED_PURITY = 0.98
HARMLESS_MISFIT = 0.3
"""In log2. Repeating one measurement gives as much."""
NATS_LEFT = 0.1
"""What one more Newton step may still promise for a tumour."""


def least_correlation(usual: float, genes: int) -> float:
    """Far below the noisiest real sample's rank correlation, yet beyond what shuffling leaves by chance."""
    return float(np.clip(4 / np.sqrt(genes), CORRELATION_SHARE * usual, usual / 2))
