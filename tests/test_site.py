"""The manual as a web site: its API reference, and its check of the links."""

import importlib
import re
import shutil

import pytest

from tests.conftest import ROOT
from tests.test_docstrings import MODULES
from tinygrad_nlp import Tensor

# Their names are also in a module that has a page.
DESCRIBED_ELSEWHERE = {"tinygrad_nlp.ops.base", "tinygrad_nlp.saving", "tinygrad_nlp.utils"}


@pytest.fixture
def reference(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs" / "site")
    return importlib.import_module("reference")


def headings(page):
    return set(re.findall(r"^#+ `(.+)`$", page, re.M))


def test_every_public_module_has_a_page(reference):
    """docs/pytorch.md has its own table for the modules of compat/ that GPU scripts import."""
    public = {path for path in MODULES if hasattr(importlib.import_module(path), "__all__")}
    missing = public - {*reference.documented(), *DESCRIBED_ELSEWHERE}
    assert [path for path in missing if not path.startswith("tinygrad_nlp.compat.")] == []


def test_every_public_name_has_an_entry(reference):
    for path in set(reference.documented()) - {"tinygrad_nlp.Tensor"}:
        page = reference.page(path)
        assert set(importlib.import_module(path).__all__) <= headings(page)
        assert " at 0x" not in page
        assert "<module" not in page
    methods = {f"Tensor.{name}" for name in dir(Tensor) if not name.startswith("_")}
    assert methods <= headings(reference.page("tinygrad_nlp.Tensor"))


def test_an_entry_has_the_arguments_the_example_and_the_source(reference):
    entry = reference.page("tinygrad_nlp.nn").split("## `Linear`")[1].split("\n## ")[0]
    assert "Linear(in_features, out_features, bias=True" in entry
    assert "```pycon\n>>> " in entry
    assert "(../../tinygrad_nlp/nn/linear.py)" in entry
    assert "### `Linear.forward`" in entry
    assert "tanh(input)" in reference.page("tinygrad_nlp")


def test_a_formula_is_not_read_as_markdown(reference):
    assert (
        reference.as_text("a*b*c, x[i](y), <unk>, `a*b`") == r"a\*b\*c, x\[i\](y), &lt;unk>, `a*b`"
    )


@pytest.mark.parametrize(
    ("link", "builds"),
    [
        ("[a](docs/other.md#a-heading) [b](LICENSE) ![c](docs/images/graph.png)", True),
        ("[a](docs/missing.md)", False),
        ("[a](docs/other.md#missing)", False),
        ("[a](examples/missing.py)", False),
        ("![a](docs/images/missing.png)", False),
    ],
)
def test_a_broken_link_stops_the_build(link, builds, python, write, tmp_path, unavailable):
    if not importlib.util.find_spec("zensical"):
        unavailable("Zensical is not installed: pip install '.[site]'")
    for folder in ("site", "images"):
        shutil.copytree(ROOT / "docs" / folder, tmp_path / "docs" / folder)
    write("README.md", f"# Start\n\n{link}")
    write("LICENSE", "MIT")
    write("docs/other.md", "# A heading")
    write("docs/reference.md", "# API reference")
    done = python(tmp_path / "docs" / "site" / "build.py", "out", check=False)
    assert (done.status == 0) == builds, done.err
    assert (tmp_path / "out" / "index.html").exists() == builds
