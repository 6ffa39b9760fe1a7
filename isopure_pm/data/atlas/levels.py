"""Each gene in pure cancers and in the other cells of tumours, as scripts/fit_levels.py sums them up.

The cancers are the xenografts of Gao et al. 2015 and the Human Protein Atlas's cell lines. The other cells
are from the breast tumours of Wu et al. 2021 and the Samsung Medical Center's colorectal ones.
"""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

LEVELS_FILE = Path(__file__).with_name("levels.tsv.gz")
_EXPRESSED_CPM = 30.0

# Model-labelled, from general knowledge of what interferons induce in epithelial cells.
_INDUCED = """
    CD274 PDCD1LG2 IDO1 WARS1 STAT1 STAT2 IRF1 IRF7 IRF9 JAK2 SOCS1 NMI BATF2 ETV7 CIITA NLRC5
    CXCL9 CXCL10 CXCL11 ICAM1 IL15 IL15RA IL18BP IL32 TNFSF10 SECTM1 TYMP LAP3 UBD UBE2L6 CASP1 CASP7
    GBP1 GBP2 GBP3 GBP4 GBP5 APOL1 APOL2 APOL3 APOL6 PLAAT4 BTN3A1 BTN3A2 BTN3A3
    B2M HLA-A HLA-B HLA-C HLA-E HLA-F TAP1 TAP2 TAPBP TAPBPL PSMB8 PSMB9 PSMB10 PSME1 PSME2 ERAP1
    CD74 HLA-DRA HLA-DRB1 HLA-DPA1 HLA-DPB1 HLA-DMA
    ISG15 ISG20 MX1 MX2 OAS1 OAS2 OAS3 OASL RSAD2 CMPK2 BST2 LY6E XAF1 USP18 HERC5 HERC6 EIF2AK2 PLSCR1
    IFI6 IFI27 IFI35 IFI44 IFI44L IFIH1 IFIT1 IFIT2 IFIT3 IFIT5 IFITM1 IFITM3 RIGI DDX60 DHX58 EPSTI1
    PARP9 PARP12 PARP14 DTX3L SAMD9 SAMD9L SP100 SP110 TRIM21 TRIM22 RTP4 RNF213 LGALS9
"""
INTERFERON_GENES = frozenset(_INDUCED.split())


@cache
def shipped_levels() -> pd.DataFrame:
    """By symbol: the CPM in each compartment and in `pure` cancers.

    `pure_sd` is the SD of its log among those, and `pure_often` the share of them that express the gene.
    """
    return pd.read_csv(LEVELS_FILE, sep="\t", index_col=0)


def expressing(cpm: Any) -> Any:
    """From 0 for a gene that is silent, to 1 for one that is plainly expressed."""
    return cpm**2 / (cpm**2 + _EXPRESSED_CPM**2)
