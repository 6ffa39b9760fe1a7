"""Read, check and align inputs into one labelled cohort."""

from isopure_pm.data.cohort import Cohort, align_to_reference, load_cohort
from isopure_pm.data.expression.reading import read_expression
from isopure_pm.data.genes.catalogue import id_kind, symbols
from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.limits import check_size
from isopure_pm.data.samples.copies import find_copies
from isopure_pm.data.samples.patients import patients_of
from isopure_pm.data.samples.purity import read_purity
from isopure_pm.data.samples.table import find_column, numbers, read_sample_table, read_table

__all__ = [
    "Cohort",
    "align_to_reference",
    "check_size",
    "find_column",
    "find_copies",
    "gene_keys",
    "id_kind",
    "load_cohort",
    "match_genes",
    "numbers",
    "patients_of",
    "read_expression",
    "read_purity",
    "read_sample_table",
    "read_table",
    "symbols",
]
