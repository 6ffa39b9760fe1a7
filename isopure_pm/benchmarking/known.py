"""A cohort whose answers are known, and the folder that holds one."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import pandas as pd

from isopure_pm.data import find_column, numbers, read_expression, read_purity, read_sample_table
from isopure_pm.data.names import fold, listing
from isopure_pm.errors import InputError

_DNA_PURITY = "purity_absolute"
_LAYOUT = (
    "A data set's folder holds tumors.tsv, normals.tsv, and truth.tsv with a column purity "
    f"(or samples.tsv with a column {_DNA_PURITY}). Each may be gzipped."
)


@dataclass(frozen=True, eq=False, repr=False)
class KnownCohort:
    """What a model is given, and the answers that it is not. Expression tables are genes × samples.

    Args:
        name: what the results call it.
        tumors: on the linear scale.
        normals: the panel, if there is one.
        purity: the true purity of some tumours or all.
        cancer_profiles: the true profiles, in CPM, of some tumours or all.
        compartments: tumours × compartments, their true shares.
        sample_sheet: columns that a model may read.
        from_dna: `purity` is a share of cells, so `cell_purity` is scored against it too.
        undiluted: for each blend, the tumour that it was made from. `purity` is then relative to that one's.
        description: a sentence for the report.

    Examples:
        >>> known = KnownCohort("mine", cohort.tumors, cohort.normals, cohort.purity)
        >>> iso.benchmark(["robust"], [known])["data"].tolist()
        ['mine']
    """

    name: str
    tumors: pd.DataFrame
    normals: pd.DataFrame | None
    purity: pd.Series
    cancer_profiles: pd.DataFrame | None = None
    compartments: pd.DataFrame = field(default_factory=pd.DataFrame)
    sample_sheet: pd.DataFrame | None = None
    from_dna: bool = False
    undiluted: pd.Series | None = None
    description: str = ""

    def __post_init__(self) -> None:
        profiled = [] if self.cancer_profiles is None else self.cancer_profiles.columns
        if unknown := [name for name in (*self.purity.index, *profiled) if name not in self.tumors]:
            raise InputError(f"{self.name}: there are answers for {listing(unknown)}, but no such tumours.")
        if self.purity.empty or not self.purity.between(0, 1).all():
            raise InputError(f"{self.name}: give true purities from 0 to 1, and leave unknown ones out.")
        if self.cancer_profiles is not None and not self.cancer_profiles.index.isin(self.tumors.index).any():
            raise InputError(f"{self.name}: the true profiles and the tumours have no gene ID in common.")


def read_known(folder: str | PathLike[str]) -> KnownCohort:
    """Read a data set with known answers.

    Args:
        folder: laid out as docs/custom-models.md says.

    Returns:
        The cohort, under the folder's name.

    Examples:
        >>> cohort.tumors.to_csv("tumors.csv")
        >>> cohort.purity.to_csv("truth.csv")
        >>> len(read_known(".").purity)
        12
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. {_LAYOUT}")
    tumors_file, normals, truth, samples, profiles = (
        _file(folder, stem) for stem in ("tumors", "normals", "truth", "samples", "true_cancer_cpm")
    )
    if tumors_file is None or not (truth or samples):
        raise InputError(f"{folder} has no {'tumours' if tumors_file is None else 'answers'}. {_LAYOUT}")
    tumors = read_expression(tumors_file)
    answers = read_sample_table(truth or samples, samples=tumors.columns)
    answers = answers[answers.index.isin(tumors.columns)]
    purity = read_purity(find_column(answers, "purity" if truth else _DNA_PURITY), tumors.columns).dropna()
    source = "known by construction" if truth else "from DNA, a share of cells"
    return KnownCohort(
        folder.resolve().name,
        tumors,
        None if normals is None else read_expression(normals),
        purity,
        None if profiles is None else _true_profiles(profiles),
        _numeric_columns(answers) if truth else pd.DataFrame(),
        None if samples is None else _without_answers(read_sample_table(samples, samples=tumors.columns)),
        from_dna=truth is None,
        description=f"Purity is {source}.",
    )


def _file(folder: Path, stem: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower().partition(".")[0] == stem)
    if len(found) > 1:
        raise InputError(f"{folder} has {listing(path.name for path in found)}. Keep one of them.")
    return found[0] if found else None


def _true_profiles(path: Path) -> pd.DataFrame:
    profiles = read_expression(path)
    # Rounded CPM, and CPM of which some genes are listed, are taken as they are.
    if not profiles.sum().between(1e5, 1.01e6).all():
        raise InputError(f"{path} is not in CPM: each column should sum to about a million. Scale them so.")
    return profiles


def _numeric_columns(answers: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, cells in answers.items():
        try:
            columns[str(name).lower()] = numbers(cells)
        except InputError:
            continue  # a column of remarks
    return pd.DataFrame(columns)


def _without_answers(sheet: pd.DataFrame) -> pd.DataFrame:
    return sheet.loc[:, ["absolute" not in fold(name) for name in sheet.columns]]
