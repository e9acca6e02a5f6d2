"""The page, in a real browser, by what a student would read off it."""

import contextlib
import re

import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import tinygrad_nlp as torch
from tinygrad_nlp import explain, nn
from tinygrad_nlp.models import CBOW, Transformer
from tinygrad_nlp.recipes.language import LanguageModel
from tinygrad_nlp.text import SubwordTokenizer

HOSTILE = "</script><b>"


def near(found, wanted):
    np.testing.assert_allclose(found, np.atleast_2d(wanted.tolist()), rtol=6e-3, atol=1e-12)


@pytest.fixture
def sentence():
    model, ids = (
        Transformer(9, 8, layers=2, heads=2, context=5, dropout=0),
        torch.tensor([[7, 2, 5, 2]]),
    )
    with explain.recording():
        scores, _ = model(ids)
        loss = nn.functional.cross_entropy(scores[0], torch.tensor([2, 5, 2, 1]))
    return model, loss, ["dogs", "see", HOSTILE, "see"]


def test_buttons_and_keys_step_through(read, worked):
    a, _, loss = worked
    a.name = HOSTILE
    page = read(loss, title=HOSTILE)
    assert (page.text("#where"), page.text("#title")) == ("Backward 1 of 3", "loss = ReLU(t2)")
    assert len(page.all(".node.waiting")) == 4
    page.click("#forward")
    assert page.texts(".node.receiving .name") == ["t1 = Mul"]  # and not the constant d
    page.press(Keys.RIGHT, Keys.RIGHT)
    assert "return grad * b, grad * a" in page.text("#source")
    assert page.texts("#sent p") == [f"To {HOSTILE}: 2", "To b: 3"]
    assert page.texts("#given th") == ["Argument", "Meaning", "Shape", "Values"]
    page.press(Keys.HOME)
    assert (page.text("#where"), page.texts("#gives p")) == ("Forward 1 of 3", ["t1: 6"])
    assert (page.all("b"), page.browser.title) == ([], HOSTILE)


def test_it_opens_on_modules_and_steps_over_and_into_them(read, sentence):
    page = read(sentence[1])
    parts = ["tokens", "positions", "blocks.0", "blocks.1", "final_norm"]
    assert page.texts(".node.folded .name") == [f"▸ {name}" for name in parts]
    page.click(".node", "blocks.1")
    page.press(Keys.RIGHT)
    assert page.text("#title") == "blocks.0"
    assert "from 2 uses" in page.text("#sent summary")  # the norm, and the path around it
    page.press("i")
    assert re.match(r"transformer.py:\d+: return x \+ self.dropout", page.text("#panel .line"))
    page.press("o")
    assert (page.text("#title"), len(page.all(".node.folded"))) == ("blocks.0", 5)
    page.click("#unfold")
    assert not page.all(".node.folded")


def test_an_attention_map_has_tokens_heads_and_a_link(read, sentence):
    _, loss, tokens = sentence
    (weights,) = [s.output for s in explain.backward_steps(loss, None, True) if s.op == "Softmax"][
        -1:
    ]
    page = read(loss, tokens=tokens)
    page.search("softmax")
    page.click("#given .link")
    page.browser.refresh()
    Select(page.all("#value select")[0]).select_by_index(1)
    columns, rows, numbers = page.map("#value")
    assert columns == rows == tokens
    assert "head" in page.text("#value label")
    near(numbers, weights[0, 1])


def test_a_tied_table_shows_its_used_rows_and_each_share(read, sentence):
    model, loss, tokens = sentence
    page = read(loss, tokens=tokens)
    page.click(".node.leaf", "tokens.weight")
    loss.backward()
    _, rows, total = page.map("#gradient")
    assert rows == tokens[:3]
    near(total, model.tokens.weight.grad[[7, 2, 5]])
    for closed in page.all("#shares details:not([open]) > summary"):
        closed.click()
    page.wait_until(lambda: len(page.all("#shares .map")) == 4)
    first, so_far, second, last = (page.map("#shares", number)[2] for number in range(4))
    assert np.array_equal(first, so_far)
    np.testing.assert_allclose([last, first + second], [total, total], atol=2e-3)
    assert "Contribution 2 of 2. The total" in page.text("#shares")


def test_a_bag_lists_its_words_in_the_order_of_the_sentence(read):
    model = CBOW(9, 2, 4)
    loss = model(torch.tensor([[7, 2, 5]])).sum()
    page = read(loss, tokens=["not", "so", "bad"])
    page.search("embedding.weight")
    assert page.map("#gradient")[1] == ["not", "so", "bad"]
    with pytest.raises(ValueError, match="got 2 tokens"):
        explain.page(loss, tokens=["not", "so"])


def test_the_sum_over_a_broadcast_is_part_of_the_step(read):
    with explain.recording():
        bias, rows = torch.ones(2, requires_grad=True), torch.ones(3, 2)
        shifted = rows + bias
    upstream = torch.arange(6.0).reshape(3, 2)
    page = read(shifted, gradient=upstream)
    assert page.text("#title") == "shifted = Add(rows, bias)"
    assert "shifted = rows + bias" in page.text("#panel .line")
    assert "sum over its 3 copies" in page.text("#sent")
    near(page.map("#sent", 0)[2], upstream.sum(0))
    near(page.map("#sent", 1)[2], upstream)
    assert "bias was broadcast" in str(*explain.backward_steps(shifted, upstream))


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_module_that_is_called_again_says_which_call_it_is(read, is_recorded):
    cell, state = nn.GRUCell(2, 3), None
    with explain.recording() if is_recorded else contextlib.nullcontext():
        for _ in range(3):
            state = cell(torch.ones(1, 2), state)
    page = read(state.sum())
    assert page.texts(".node.folded .name") == [f"▸ GRUCell, call {n} of 3" for n in (1, 2, 3)]
    assert ("inferred" in page.text("#notices")) != is_recorded


def test_on_a_dark_phone_the_result_is_in_view_and_keys_reach_the_graph(read, sentence):
    page = read(sentence[1], phone=True)
    page.click("#forward")
    cell, side, run = (
        page.all("#sent td")[0].rect,
        page.all("#side")[0].rect,
        page.browser.execute_script,
    )
    assert cell["y"] + cell["height"] < side["y"] + side["height"]
    assert run("return document.documentElement.scrollWidth <= innerWidth")
    is_dark = run("return getComputedStyle(document.body).backgroundColor") == "rgb(23, 25, 28)"
    assert is_dark == (page.browser.name == "chrome")
    page.all(".node.folded")[0].send_keys(Keys.ENTER)
    assert page.text("#title") == "tokens"
    page.press(Keys.RIGHT, Keys.LEFT, Keys.LEFT)  # in the graph, these scroll
    assert page.text("#title") == "tokens"


def test_a_notebook_shows_it_in_a_frame(read, worked, tmp_path):
    frame = explain.page(worked[2], title='"<b>')._repr_html_()
    (tmp_path / "page.html").write_text(f"<meta charset=utf-8>{frame}", "utf-8")
    page = read()
    page.browser.switch_to.frame(0)
    page.click("#forward")
    assert (page.text("h1"), page.text("#where")) == ('"<b>', "Backward 2 of 3")


SCRIPT = """
import torch
torch.autograd.set_detect_anomaly(False)
itos = dict(enumerate("abc"))
C = torch.randn(3, 2, requires_grad=True)
C.register_hook(lambda grad: print("hook"))
for step in range(2):
    emb = C[torch.tensor([2, 0])]
    loss = emb.tanh().sum()
    loss.backward()
    print(C.grad[2, 0].item(), torch.rand(1).item())
    C.data -= C.grad
"""


def test_any_script_gets_a_page_and_runs_as_before(read, python, tmp_path):
    (tmp_path / "s.py").write_text("import torch; torch.manual_seed(0)" + SCRIPT)
    plain = python("-m", "tinygrad_nlp", "run", "s.py").out
    assert python("-m", "tinygrad_nlp", "run", "--html", "page.html", "s.py").out == plain
    page = read()
    page.press(Keys.END)
    assert page.text("#panel .line") == "s.py:8: emb = C[torch.tensor([2, 0])]"
    assert page.text("#title").startswith("emb = Index(C")
    _, rows, numbers = page.map("#sent")
    assert (rows, numbers[0, 0]) == (["c", "a"], pytest.approx(float(plain.split()[1]), 1e-3))
    (tmp_path / "s.py").write_text("print(1)")
    assert "was not written" in python("-m", "tinygrad_nlp", "run", "--html", "x.html", "s.py").err


def test_a_real_model_fits_in_a_small_file_that_says_what_it_left_out(
    read, distilgpt2, subwords, tmp_path
):
    model, tokenizer = LanguageModel.load(distilgpt2).model, SubwordTokenizer("gpt2")
    ids = torch.tensor([tokenizer.encode("The cat sat on the mat because it was tired.")])
    with explain.recording():
        loss = nn.functional.cross_entropy(model(ids[:, :-1])[0][0], ids[0, 1:])
    page = read(loss, tokens=tokenizer.token)
    assert (tmp_path / "page.html").stat().st_size < 10**7
    assert "shown only in part" in page.text("#notices")
    page.search("softmax")
    page.click("#given .link")
    columns, _, numbers = page.map("#value")
    assert "".join(columns) == "The cat sat on the mat because it was tired"
    np.testing.assert_allclose(numbers.sum(1), 1, atol=1e-3)


def test_the_page_loads_nothing_and_leaves_the_graph_usable(worked, tmp_path):
    a, _, loss = worked
    explain.save_html(loss, tmp_path / "page.html")
    assert not re.search(r"(src|href)=|url\(|@import", (tmp_path / "page.html").read_text("utf-8"))
    loss.backward()
    assert a.grad == 2
    with pytest.raises(RuntimeError, match="before backward"):
        explain.save_html(loss, tmp_path / "page.html")
