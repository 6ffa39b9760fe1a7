"""Find the columns that name a table's rows, and tell them from row numbers."""

import re

from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.data.names import words
from isopure_pm.data.tables.cells import Cells
from isopure_pm.data.tables.headings import names_annotation, names_genes, names_ids
from isopure_pm.data.vocabulary import is_missing

_UNNAMED = ("", "Unnamed: 0", "index", "...1")
_INDEX_HEADINGS = (*_UNNAMED, "X")
_MOST_ROWS = 300_000  # of any table of genes or transcripts that a smaller one was cut from
_PROBED_ROWS = slice(2000)


def find_id_columns(grid: Cells, used: list[int], text: set[int], *, guess: bool) -> list[int]:
    """The columns that could name the rows, likeliest first. With `guess`, any heading will do."""
    header = grid.header or []
    first = used[0] if used else None

    def filled(j: int) -> list[str]:
        return [cell for cell in grid.text(j, _PROBED_ROWS) if not is_missing(cell)]

    def variety(j: int) -> float:
        cells = filled(j)
        return len(set(cells)) / max(1, len(cells))

    def holds_ids(j: int) -> bool:
        """Whatever its heading: a GCT's `Description` is often the symbols."""
        cells = filled(j)
        plain = sum(not re.search(r"[\s;]", cell) for cell in cells)
        return j in text and plain > 0.9 * len(grid.text(j, _PROBED_ROWS)) and variety(j) > 0.5

    def rank(j: int) -> tuple[bool, bool, bool, bool]:
        describes = j in text and names_annotation(header[j]) and not _heads_ids(header[j])
        counts = is_counter(grid, j) and not names_genes(header[j])
        if j == first and not counts and _may_be_row_numbers(grid, j):
            counts = any(holds_ids(other) or names_ids(header[other]) for other in candidates[1:])
        sorts = j in text and grid.n_rows >= 50 and variety(j) < 0.05
        is_prose = describes and j != first and not holds_ids(j)
        return sorts, is_prose, counts, describes or not (_heads_ids(header[j]) or j == first)

    candidates = [
        j
        for j in used
        if names_ids(header[j])
        or (j == first and header[j] in _UNNAMED)
        or (j in text and (j == first or variety(j) > 0.5))
    ]
    if (
        guess
        and first is not None
        and first not in candidates
        and not any(names_ids(header[j]) for j in used)
    ):
        # Numeric IDs under a heading of the user's own: whole numbers that hardly repeat.
        whole = all(cell.isdecimal() or not cell for cell in grid.text(first, _PROBED_ROWS))
        if whole and variety(first) > 0.95 and not _named_like_a_sample(header, first):
            candidates.insert(0, first)
    return sorted(candidates, key=rank) if len(candidates) > 1 else candidates


def is_counter(grid: Cells, j: int) -> bool:
    """Whether a column just counts the rows, as pandas and R write beside the real IDs."""
    if j >= 2:
        return False
    if (grid.header or [])[j] in _INDEX_HEADINGS:
        # Sorting and filtering leave the numbers shuffled, with gaps, but far denser than Entrez IDs.
        return _are_distinct_up_to(grid.text(j), 8 * grid.n_rows) and not _are_entrez(grid.text(j))
    cells = grid.text(j, _PROBED_ROWS)
    return len(cells) >= 10 and any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _may_be_row_numbers(grid: Cells, j: int) -> bool:
    """Whether a column could be the numbers that rows had in a much longer table."""
    if (grid.header or [])[j] not in _INDEX_HEADINGS:
        return False
    return _are_distinct_up_to(cells := grid.text(j), _MOST_ROWS) and not _are_entrez(cells)


def _are_distinct_up_to(cells: list[str], limit: int) -> bool:
    small = all(cell.isdecimal() and len(cell) < 10 and int(cell) <= limit for cell in cells)
    return small and len(set(cells)) == len(cells)


def _are_entrez(cells: list[str]) -> bool:
    return len(cells) >= 50 and id_kind(cells) == "entrez"


def _heads_ids(heading: str) -> bool:
    return names_ids(heading) or heading in _INDEX_HEADINGS or words(heading)[-1:] == ["id"]


def _named_like_a_sample(header: list[str], j: int) -> bool:
    stems = [re.sub(r"\d+", "0", heading) for heading in header]
    return stems.count(stems[j]) > 1
