"""The MkDocs hook that assembles the site from the repository, so that nothing has to be listed by hand.

Links are written for the repository. Here each is turned to the page that shows its target, and a linked
source file or folder gets a page of its own. A link to nothing is left as it is, and fails the strict build.
"""

import importlib
import inspect
import logging
import pkgutil
import posixpath
import re
from itertools import chain
from pathlib import Path

import nbformat
from mkdocs.structure.files import File, InclusionLevel
from nbconvert import MarkdownExporter

import isopure_pm

ROOT = Path(__file__).resolve().parents[1]
EXECUTED = ROOT / "build" / "notebooks"
FIRST_NOTEBOOK = "getting_started"
PICTURES = (".png", ".svg", ".jpg")
STYLE = """
.md-grid {max-width: 76rem}
.md-typeset td:first-child code {white-space: nowrap}
.md-typeset table:not([class]) th {min-width: 0}
"""
# Code comes first, so that what looks like a link inside it is passed over.
CODE_OR_LINK = re.compile(r'^```.*?^```|`[^`\n]*`|(\]\(|<img src=")([^\s)"#:]+)(?=[)"#])', re.M | re.S)
logger = logging.getLogger("mkdocs.hooks.site")


def on_files(files, config):
    def add(uri, content, **options):
        if old := files.get_file_from_path(uri):
            files.remove(old)
        files.append(File.generated(config, uri, content=content, **options))

    manual, notebooks, reference = manual_sections(), notebook_paths(), dict(reference_pages())
    texts = {
        path: path.read_text(encoding="utf-8")
        for path in [ROOT / "README.md", *chain(*manual.values()), ROOT / "CHANGELOG.md"]
    }
    for path in notebooks:
        texts[path], pictures = notebook_page(path)
        for name, content in pictures.items():
            add(f"notebooks/{name}", content)
    waiting, seen = list(texts), set(texts)
    while waiting:
        path = waiting.pop()
        if path.suffix in PICTURES:
            add(address(path), path.read_bytes())
            continue
        text, targets = relinked(texts[path] if path in texts else source_page(path), path)
        add(
            address(path),
            text,
            inclusion=InclusionLevel.INCLUDED if path in texts else InclusionLevel.NOT_IN_NAV,
        )
        waiting += targets - seen
        seen |= targets
    for module, text in reference.items():
        add(f"reference/{module}.md", text)
    add("style.css", STYLE)
    config.extra_css = ["style.css"]
    config.nav = [
        {"Home": "index.md"},
        *({heading: [address(path) for path in pages]} for heading, pages in manual.items()),
        {"Notebooks": [address(path) for path in notebooks]},
        {"Python API": [{module: f"reference/{module}.md"} for module in reference]},
        "changelog.md",
    ]
    return files


def manual_sections():
    """The pages in each of the README's tables, by its heading."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        heading: [ROOT / name for name in re.findall(r"^\| \[.*?\]\((docs/.*?\.md)\)", table, re.M)]
        for heading, table in re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", readme, re.M)
    }


def notebook_paths():
    return sorted((ROOT / "notebooks").glob("*.ipynb"), key=lambda path: (path.stem != FIRST_NOTEBOOK, path))


def address(path):
    """Where a file or folder of the repository is in the site."""
    name = path.relative_to(ROOT).as_posix()
    if name.startswith("docs/") and path.is_file():
        return name.removeprefix("docs/")
    if path in notebook_paths():
        return f"notebooks/{path.stem}.md"
    # MkDocs gives a README the place of its folder's index, and hides what starts with a dot.
    source = "source/" + re.sub(r"(^|/)\.", r"\1", name) + ("" if path.suffix in PICTURES else ".md")
    return {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}.get(name, source)


def relinked(text, path):
    """The text with its links turned, and their targets."""
    targets = set()

    def turn(match):
        target = (path.parent / (match[2] or "")).resolve()
        if not (match[2] and target.exists() and ROOT in target.parents):
            return match[0]
        targets.add(target)
        return match[1] + posixpath.relpath(address(target), posixpath.dirname(address(path)) or ".")

    return CODE_OR_LINK.sub(turn, text), targets


def source_page(path):
    title = f"---\nsearch:\n  exclude: true\n---\n\n# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(child.name for child in path.iterdir() if not child.name.startswith((".", "__")))
        return title + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    content = path.read_bytes()
    if b"\0" in content:
        return title + "A binary file, which is in the repository."
    language = "python" if path.name == "Snakefile" else path.suffix[1:].lower()
    return f"{title}``````{language}\n{content.decode(errors='replace')}\n``````\n"


def notebook_page(path):
    """Its Markdown and its pictures, from the copy that `make docs` executed."""
    executed = EXECUTED / path.name
    notebook = nbformat.read(executed if executed.exists() else path, as_version=4)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    if not executed.exists():
        logger.warning("%s has not been executed. `make docs` does that.", path.name)
    elif not any(kind.startswith("image/") for data in shown for kind in data):
        logger.warning("%s drew no picture.", path.name)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # Progress bars and samplers' logs.
            cell.outputs = [output for output in cell.outputs if not is_passing(output)]
    notebook.metadata.setdefault("language_info", {"name": "python"})
    text, resources = MarkdownExporter().from_notebook_node(notebook, {"output_files_dir": path.stem})
    # The theme styles only tables that have no class.
    return text.replace('<table border="1" class="dataframe">', "<table>"), resources.get("outputs", {})


def is_passing(output):
    return output.get("name") == "stderr" or "application/vnd.jupyter.widget-view+json" in output.get(
        "data", {}
    )


def reference_pages():
    """A page for the package, and for each module or package directly in it that has an `__all__`."""
    below = [
        found.name for found in pkgutil.iter_modules(isopure_pm.__path__) if not found.name.startswith("_")
    ]
    shown = {}
    for name in ["isopure_pm", *(f"isopure_pm.{name}" for name in below)]:
        module = importlib.import_module(name)
        if members := public_members(module):
            parts = [f"# {name}", inspect.getdoc(module) or ""]
            for member, home in members.items():
                if shown.setdefault(home, name) == name:
                    parts.append(
                        f"::: {home}\n    options:\n      heading: {member}\n      toc_label: {member}"
                    )
                else:
                    parts.append(f"## {member}\n\nThe same as [`{shown[home]}.{member}`][{home}].")
            yield name, "\n\n".join(parts)


def public_members(module, prefix=""):
    """Each public function and class, and where it is defined: MkDocs cannot follow a lazy import."""
    members = {}
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        if inspect.ismodule(value):
            members |= public_members(value, f"{prefix}{name}.")
        elif getattr(value, "__module__", "").startswith("isopure_pm") and hasattr(value, "__qualname__"):
            members[prefix + name] = f"{value.__module__}.{value.__qualname__}"
    return members
