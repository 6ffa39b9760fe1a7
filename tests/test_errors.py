"""Python's users are told of arguments, and the command line's of flags."""

import ast
import re
from pathlib import Path

import pytest

import isopure_pm as iso
from isopure_pm.errors import naming_flags, worded
from isopure_pm.qc.verdicts import Check


@pytest.fixture(autouse=True)
def in_python():
    with naming_flags(False):
        yield


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Pass --input-scale log2p1 if so.", 'Pass input_scale="log2p1" if so.'),
        ("Try --target-accept 0.95.", "Try target_accept=0.95."),
        ("The fit's folder: --overwrite, or --out.", "The fit's folder: overwrite=True, or folder=."),
        ("No column 'a --b' in x--y.tsv.", "No column 'a --b' in x--y.tsv."),
        ("What `isopure-pm fit --out` wrote.", "What `isopure-pm fit --out` wrote."),
    ],
)
def test_flags_become_arguments_and_other_text_stays(written, said):
    assert str(iso.InputError(written)) == Check("any", False, written).sentence == said
    assert worded(said) == said


def test_one_mistake_is_worded_for_each_caller(run, tmp_path):
    cohort = iso.simulate(3, 3, 50)
    with pytest.raises(iso.InputError, match="Leave them") as raised:
        iso.fit(cohort.tumors, cohort.normals, normal_column="kind")
    assert "normal_column=" in str(raised.value) and "--" not in str(raised.value)
    cohort.tumors.to_csv(path := tmp_path / "tumors.csv")
    assert "--normal-column" in run("fit", path, path, "--normal-column", "kind", "--out", tmp_path / "o")[1]


def test_every_flag_in_a_message_is_an_argument_somewhere():
    package = Path(iso.__file__).parent
    sources = [path for path in package.rglob("*.py") if "cli" not in path.relative_to(package).parts]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names |= {getattr(node.target, "id", None) for node in nodes if isinstance(node, ast.AnnAssign)}
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    flags = {flag for text in texts for flag in re.findall(r"(?<!\S)--[a-z][a-z-]+", str(text))}
    said = {flag: worded(flag).partition("=") for flag in flags}
    assert len(flags) > 20
    assert not {flag for flag, (name, equals, _) in said.items() if equals and name not in names}
