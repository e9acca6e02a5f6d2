"""The code in the README and the manual runs, page by page, and prints what they say it does.

A block after `<!-- not run: why -->` needs a download, the reader's own files or minutes. Its
Python is only compiled, and its commands are only parsed.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest
import typer

from tinygrad_nlp.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .+ -->\n)?```(python|pycon|sh)\n((?s:.*?))```")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse(args):
    command = typer.main.get_command(app)
    while args and args[0] in getattr(command, "commands", {}):
        command, args = command.commands[args[0]], args[1:]
    command.make_context("tinygrad-nlp", args)


@every_page
@pytest.mark.slow
def test_the_code_runs(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for is_skipped, language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            (tmp_path / "block.py").write_text(code, "utf-8")
            compiled = compile(code, "block.py", "exec")
            if not is_skipped:
                exec(compiled, names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
            assert not runner.run(session, out=report.append, clear_globs=False).failed, report[0]
            names = session.globs
        else:
            for line in code.replace("\\\n", "").splitlines():
                program, *args = shlex.split(line, comments=True) or [""]
                if program == "tinygrad-nlp":
                    done = parse(args[: [*args, ">"].index(">")]) if is_skipped else cli(*args)
                    assert is_skipped or done.status == 0, done.err


def test_the_sites_menu_lists_every_page():
    menu = re.findall(r"[\w-]+\.md", (ROOT / "docs" / "site" / "mkdocs.yml").read_text("utf-8"))
    assert sorted(menu) == sorted(["index.md", *(page.name for page in PAGES[1:])])


def anchors(page):
    """As GitHub makes them from the headings. The site uses the same rule."""
    prose = re.sub(r"```(?s:.*?)```", "", page.read_text("utf-8"))
    headings = re.findall(r"^#+ (.+)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_to_headings_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text("utf-8"))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [(file.name, anchor) for file, anchor in targets if anchor not in anchors(file)] == []


def test_the_pages_that_the_source_names_exist():
    files = [
        file for folder in ("tinygrad_nlp", "examples") for file in ROOT.glob(f"{folder}/**/*.py")
    ]
    named = {
        name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))
    }
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@every_page
def test_links_and_file_names_lead_somewhere(page):
    text = page.read_text("utf-8")
    links = re.findall(r"\]\(([^)#:]+)[#)]", text)
    scripts = re.findall(r"\b(?:examples|tests)/[\w/]+\.py", text)
    missing = [link for link in links if not (page.parent / link).exists()]
    assert missing + [script for script in scripts if not (ROOT / script).exists()] == []
