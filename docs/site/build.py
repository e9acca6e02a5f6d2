"""Builds the manual as a web site: python docs/site/build.py OUT

The README, the API reference, and the files that the manual links to, become pages too. So one
link, such as ../examples/micro.py, works both in the repository and on the site.
"""

import json
import posixpath
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import reference

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")  # the path in [text](path#anchor)
FENCE = "`" * 5  # longer than any in the files
NOT_SEARCHED = "---\nsearch:\n  exclude: true\nhide: [toc]\n---\n"  # code would drown the manual


def build(out: Path) -> None:
    """Zensical does the work. A link that leads nowhere stops it."""
    with TemporaryDirectory() as draft:
        shutil.copytree(ROOT / "docs" / "images", Path(draft, "docs", "images"))
        shutil.copy(Path(__file__).with_name("mkdocs.yml"), draft)
        for name, text in pages():
            page = Path(draft, "docs", name)
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_text(text, "utf-8")
        command = [sys.executable, "-m", "zensical", "build", "--strict"]
        if subprocess.run(command, cwd=draft).returncode:
            sys.exit("The site was not built.")
        shutil.copytree(Path(draft, "site"), out, dirs_exist_ok=True)


def pages() -> Iterator[tuple[str, str]]:
    """The name and the Markdown of each page."""
    generated = {
        f"docs/reference/{name}.md": reference.page(name) for name in reference.documented()
    }
    generated[reference.INDEX] = reference.index()
    waiting = ["README.md", *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md")), *generated]
    done = set()
    while waiting:
        path = waiting.pop()
        if path in done:
            continue
        done.add(path)
        text = generated.get(path) or markdown_of(ROOT / path)
        if (ROOT / path).suffix in (".md", ".ipynb", ""):
            waiting += [target for target in linked(text, path) if needs_a_page(target)]
            text = with_site_links(text, path)
        yield page_of(path), text


def page_of(path: str) -> str:
    """Where a file of the repository is among the site's sources."""
    if path == "README.md":
        return "index.md"
    if is_in_manual(path):
        return path.removeprefix("docs/")
    return f"source/{path.removeprefix('.')}.md"  # Zensical skips a folder such as .github


def is_in_manual(path: str) -> bool:
    """The folders that build the site are in docs/ too, but they are code."""
    return path.startswith("docs/") and not path.startswith(("docs/site", "docs/playground"))


def needs_a_page(path: str) -> bool:
    """A file that does not exist gets none, so that Zensical reports the link to it."""
    return not is_in_manual(path) and (ROOT / path).exists()


def target_of(link: str, path: str) -> str:
    """The file that a link in the file `path` means."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link))


def linked(text: str, path: str) -> Iterator[str]:
    """The files that the text of the file `path` links to."""
    return (target_of(link, path) for link in LINK.findall(text))


def with_site_links(text: str, path: str) -> str:
    """The text, with each link to a file replaced by one to that file's page."""

    def site_link(link: re.Match[str]) -> str:
        page = page_of(target_of(link[0], path))
        return posixpath.relpath(page, posixpath.dirname(page_of(path)) or ".")

    return LINK.sub(site_link, text)


def markdown_of(file: Path) -> str:
    """A folder becomes a list of its files, a notebook its cells, and code one block."""
    heading = f"{NOT_SEARCHED}# `{file.relative_to(ROOT).as_posix()}`\n\n"
    if file.is_dir():
        names = sorted(each.name for each in file.iterdir() if each.suffix in (".py", ".ipynb"))
        return heading + "\n".join(f"- [`{name}`]({file.name}/{name})" for name in names)
    text = file.read_text("utf-8")
    if file.suffix == ".md":
        return text
    if file.suffix == ".ipynb":
        return NOT_SEARCHED + "\n\n".join(map(cell_as_markdown, json.loads(text)["cells"]))
    return f"{heading}{FENCE}{file.suffix.lstrip('.')}\n{text}\n{FENCE}"


def cell_as_markdown(cell: dict[str, Any]) -> str:
    """Its text or its code, without the output."""
    source = "".join(cell["source"])
    return f"{FENCE}python\n{source}\n{FENCE}" if cell["cell_type"] == "code" else source


if __name__ == "__main__":
    build(Path(sys.argv[1]))
