"""The genes that a patient's page looks at first, unless the user lists others.

The lists are model-labelled, from general knowledge of cancer drugs and of the markers that select patients
for them. They are no clinical guideline. Mostly immune or stromal targets, such as PD-L1, are left out.
"""

_KINASES = "ERBB2 ERBB3 EGFR MET ALK ROS1 RET NTRK1 NTRK3 FGFR1 FGFR2 FGFR3 FGF19 KIT KRAS"
_CELL_CYCLE_AND_HORMONES = "CDK4 CDK6 CCND1 CCNE1 MDM2 ESR1 AR"
_ANTIGENS = "TACSTD2 NECTIN4 FOLR1 CLDN18 CLDN6 DLL3 MSLN CEACAM5 FOLH1 SSTR2 MAGEA4 PRAME"

TARGETS_IF_HIGH = (*_KINASES.split(), *_CELL_CYCLE_AND_HORMONES.split(), *_ANTIGENS.split())
MARKERS_IF_LOW = ("CDKN2A", "MTAP", "RB1", "PTEN", "STK11", "SMARCA4", "SMARCB1", "BRCA1", "MLH1", "MGMT")

CLINICAL_NAMES = {
    "ERBB2": "HER2",
    "ERBB3": "HER3",
    "ESR1": "ER",
    "TACSTD2": "TROP2",
    "FOLH1": "PSMA",
    "CDKN2A": "p16",
    "STK11": "LKB1",
    "CD274": "PD-L1",
    "CD276": "B7-H3",
    "CTAG1B": "NY-ESO-1",
}
"""What clinicians call some genes. A list of genes may use these names too."""
