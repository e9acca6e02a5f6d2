import sys
from xml.etree import ElementTree

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain
from tinygrad_nlp.errors import InputError


def test_the_text_shows_ops_values_and_gradients_and_changes_nothing(worked):
    a, _, loss = worked
    rows = [line.split() for line in str(explain.graph(loss)).splitlines()]
    assert ["a", "()", "3", "2"] in rows
    assert ["t1", "=", "Mul(a,", "b)", "()", "6", "1"] in rows
    assert ["d", "()", "-1"] in rows
    assert a.grad is None
    loss.backward()
    assert a.grad == 2


def test_after_backward_it_shows_what_is_left(worked):
    worked[2].backward()
    text = str(explain.graph(worked[2]))
    assert ["a", "()", "3", "2"] in [line.split() for line in text.splitlines()]
    assert "freed" in text


def test_a_leaf_and_a_vector_can_be_drawn():
    x = torch.ones(3, requires_grad=True)
    assert "[1, 1, 1]" in str(explain.graph(x))
    assert "No gradients" in str(explain.graph(x * 2))


@pytest.mark.parametrize("name", ["</b><i>", 'a"b\\N\\', "&lt;&", "x[0]>", "重み"])
def test_names_stay_text_in_a_picture(worked, name):
    worked[0].name = name
    svg = ElementTree.fromstring(explain.graph(worked[2])._repr_svg_())
    assert name in [element.text for element in svg.iter()]


def test_it_saves_svg_and_png(worked, tmp_path):
    picture = explain.graph(worked[2])
    picture.save(tmp_path / "graph.svg")
    picture.save(tmp_path / "graph.PNG")
    assert "grad 3" in (tmp_path / "graph.svg").read_text()
    assert (tmp_path / "graph.PNG").read_bytes().startswith(b"\x89PNG")


def test_without_the_extra_there_is_still_text(worked, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    picture = explain.graph(worked[2])
    assert picture._repr_svg_() is None
    assert "ReLU" in repr(picture)
    with pytest.raises(InputError, match=r"\.\[plot\]"):
        picture.save(tmp_path / "graph.svg")


@pytest.mark.parametrize("join", [sum, lambda parts: torch.stack(parts).sum()])
def test_a_large_graph_is_cut_off_with_a_notice(join):
    picture = explain.graph(join([torch.ones(1, requires_grad=True) for _ in range(3000)]))
    assert "Cut off" in str(picture)
    assert picture._repr_svg_().count('class="node"') == 80
