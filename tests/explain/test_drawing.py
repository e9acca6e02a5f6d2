"""What the page draws: the colours of its maps, its arrows, and the norms on its boxes."""

import re

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain, nn

# For each arrow that shows: the boxes at its two ends, and whether it goes behind any box.
ARROWS = """
const boxes = [...document.querySelectorAll(".node")];
const origin = document.querySelector("#edges").getBoundingClientRect();
function boxAt({ x, y }, margin) {
  const box = boxes.find((each) => {
    const { left, right, top, bottom } = each.getBoundingClientRect();
    const [across, down] = [x + origin.left, y + origin.top];
    return Math.max(left - across, across - right, top - down, down - bottom) < margin;
  });
  return box?.querySelector(".name").textContent;
}
const paths = [...document.querySelectorAll("#edges path")].filter((x) => x.checkVisibility());
return paths.map((path) => {
  const at = (part) => path.getPointAtLength(part * path.getTotalLength());
  const isHidden = [...Array(100).keys()].some((n) => boxAt(at(n / 100), -2));
  const barb = Math.hypot(5, 9); // a path ends with one side of its arrowhead
  const tip = path.getPointAtLength(path.getTotalLength() - barb);
  return [boxAt(at(0), 2), boxAt(tip, 2), isHidden];
});
"""


def arrows(page):
    found = page.browser.execute_script(ARROWS)
    assert not any(is_hidden for *_, is_hidden in found)
    return {(start.split(" = ")[0], end.split(" = ")[0]) for start, end, _ in found}


def number_after(word, text):
    return float(re.search(rf"{word} ([-+.e\d]+)", text)[1])


def test_every_input_has_an_arrow(read):
    a, b, d = (torch.tensor(value, requires_grad=True) for value in (3.0, 2.0, 1.0))
    ab = a * b
    first = ab + d
    square = a * a
    total = first + square
    explain.name(a=a, b=b, d=d, ab=ab, first=first, square=square, total=total)
    inputs = {"ab": "a b", "first": "ab d", "square": "a", "total": "first square"}
    assert arrows(read(total)) == {(x, to) for to, names in inputs.items() for x in names.split()}


def test_an_arrow_from_far_away_goes_round_the_box_that_is_in_its_way(read):
    a, b = (torch.tensor(value, requires_grad=True) for value in (3.0, 2.0))
    first, second = a.exp(), a * b
    total = first + second
    explain.name(a=a, b=b, first=first, second=second, total=total)
    assert {("a", "second"), ("b", "second")} < arrows(read(total))


def test_a_folded_module_has_arrows_from_what_it_is_given(read):
    layer = nn.Linear(2, 2)
    start = torch.ones(1, 2, requires_grad=True)
    with explain.recording():
        first = layer(start)
        second = layer(start)
        total = first + second
    page = read(total, gradient=torch.ones(1, 2))
    calls = [f"▸ Linear, call {number} of 2" for number in (1, 2)]
    assert arrows(page) == {pair for call in calls for pair in [("start", call), (call, "total")]}


def test_the_shares_of_a_gradient_have_one_scale_and_show_their_norms(read):
    weight = (0.3 * torch.eye(2)).requires_grad_()
    copies = [weight.detach().clone().requires_grad_() for _ in range(4)]

    def run(weights):
        state = torch.zeros(1, 2)
        for each in weights:
            state = (state @ each + torch.tensor([0.5, -0.2])).tanh()
        return state.sum()

    run(copies).backward()
    shares = [each.grad.numpy() for each in reversed(copies)]
    weight.name = "recurrent"
    page = read(run([weight] * 4))
    page.click(".node.leaf", "recurrent")
    captions = page.texts("#shares .sent > details:first-child > summary")
    norms = [number_after("norm", caption) for caption in captions]
    assert norms == pytest.approx([np.linalg.norm(share) for share in shares], rel=1e-3)
    total = sum(shares)
    assert number_after("norm", page.text("#gradient summary")) == pytest.approx(
        np.linalg.norm(total), rel=1e-3
    )
    assert len(page.all(".legend")) == len(page.all(".map")) == 6
    (legend,) = set(page.texts("#gradient .legend, #shares .legend"))
    assert "one colour scale" in legend
    darkest = page.all("#gradient .swatch")[-1]
    assert float(darkest.text) == pytest.approx(total.max(), rel=1e-3)

    def strength(element):
        return float(element.value_of_css_property("background-color").split(",")[-1][:-1])

    corners = page.all("#shares .sent > details:first-child tr:nth-child(2) td:nth-child(2)")
    shades = [strength(cell) / strength(darkest) for cell in corners]
    assert shades == pytest.approx([share[0, 0] / total.max() for share in shares], abs=0.02)


def test_a_sum_of_shares_that_were_cut_does_not_claim_the_whole_norm(read):
    wide = torch.ones(5000, requires_grad=True)
    wide.name = "wide"
    page = read(wide.sum() + wide.sum() + wide.sum())
    page.search("wide")
    _, so_far, total = page.texts("#shares .sent > details:last-child .norm")
    assert (so_far, total) == ("norm of the part that is kept 128", "norm 212.1")


def test_a_folded_box_has_the_norm_of_its_weights_gradient(read):
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))
    with explain.recording():
        loss = model(torch.ones(4, 2)).sum()
    page = read(loss)
    loss.backward()
    first, between, last = (box.text for box in page.all(".node.folded"))
    for text, layer in [(first, model[0]), (last, model[2])]:
        wanted = torch.cat([layer.weight.grad.flatten(), layer.bias.grad]).norm().item()
        assert number_after("norm", text) == pytest.approx(wanted, rel=1e-3)
    assert "norm" not in between
