from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from isopure_pm.cli.app import main
from isopure_pm.errors import naming_flags

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow files first, so that no worker is left with one at the end. Within a file the order stays."""
    for item in items:
        if "shared_data" in getattr(item, "fixturenames", ()):
            item.add_marker("slow")
    weights = Counter(
        item.path for item in items for mark in item.iter_markers() if mark.name in ("slow", "pymc")
    )
    items.sort(key=lambda item: -weights[item.path])


@pytest.fixture(scope="module", autouse=True)
def _messages_as_written():
    """With their flags, as the source has them. test_errors.py tests what Python's users see instead."""
    with naming_flags():
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def run(capsys):
    """Run a command in this process; gives its exit status and all that it printed."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stopped.value.code, printed.out + printed.err

    return run_command
