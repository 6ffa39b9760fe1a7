"""The code in the manual's pages, to be run as a reader would paste it."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def fenced_blocks(page):
    """Each block's language and text, in order. `page` is a path from the repository's root."""
    text = (ROOT / page).read_text(encoding="utf-8")
    yield from re.findall(r"^```(\w*)\n(.*?)^```$", text, flags=re.MULTILINE | re.DOTALL)


def run_shell(block, run, skip=()):
    """Run a block's `isopure-pm` commands in the current folder, through the `run` fixture.

    Each must succeed, and any other program must be named in `skip`. Gives all that they printed.
    """
    printed = ""
    for line in block.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if not words or words[0] in skip:
            continue
        assert words[0] == "isopure-pm", f"cannot run: {line}"
        status, text = run(*words[1:])
        assert status == 0, f"{line}\n{text}"
        printed += text
    return printed
