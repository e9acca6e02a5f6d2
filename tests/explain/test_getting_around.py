"""Moving through the page: its address, the choice of sentence and head, search and focus."""

import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import tinygrad_nlp as torch
from tinygrad_nlp import explain, nn
from tinygrad_nlp.models import Transformer

WORDS = ["the", "cat", "sat", "a", "dog", "ran", "my", "fox", "hid"]
IDS = torch.arange(9).reshape(3, 3)  # as many sentences as words and heads, so no shape can tell


class Attention(nn.Module):
    """One layer of attention, with its dimensions in the order that `layout` names."""

    def __init__(self, layout):
        super().__init__()
        self.layout = layout
        self.table = nn.Embedding(9, 6)
        self.project = nn.Linear(6, 6)

    def forward(self, ids):
        x = self.project(self.table(ids.T if self.layout == "batch second, merged" else ids))
        if self.layout == "batch second, merged":
            queries = x.reshape(3, 9, 2).transpose(0, 1)
        elif self.layout == "heads first, merged":
            queries = x.reshape(3, 3, 3, 2).permute(2, 0, 1, 3).reshape(9, 3, 2)
        else:
            queries = x.reshape(3, 3, 3, 2).transpose(1, 2)
        weights = (queries @ queries.transpose(-1, -2)).softmax(-1)
        mixed = weights @ queries
        explain.name(projected=x, queries=queries, weights=weights, mixed=mixed)
        return mixed.square().sum()


@pytest.fixture
def batch():
    model = Transformer(9, 6, layers=2, heads=3, context=3, dropout=0)
    with explain.recording():
        scores, _ = model(IDS)
        return nn.functional.cross_entropy(scores.reshape(9, 9), IDS.flip(1).reshape(9))


def menus(page, within):
    labels = page.all(f"{within} .slices label")
    return {x.text.split("\n")[0].strip(): x.find_element("tag name", "select") for x in labels}


def choose(page, **choices):
    for name, index in choices.items():
        Select(menus(page, "#value")[name]).select_by_visible_text(str(index))


def chosen(page, within):
    return {name: menu.get_property("value") for name, menu in menus(page, within).items()}


def open_tensor(page, name):
    page.search(name)
    page.click("#panel .link", name)


def go_back(page, title):
    page.browser.back()
    script = "return document.querySelector('#title')?.textContent"
    page.wait_until(lambda: page.browser.execute_script(script) == title)


@pytest.mark.parametrize("layout", ["batch first", "batch second, merged", "heads first, merged"])
def test_the_sentence_and_head_apply_to_the_right_dimension(read, layout):
    model = Attention(layout)
    projected = model.project(model.table(IDS[1])).detach()
    queries = projected[:, 4:]
    weights = (queries @ queries.T).softmax(-1)
    page = read(model(IDS), tokens=WORDS.__getitem__)
    open_tensor(page, "weights")
    choose(page, sentence=1, head=2)
    assert chosen(page, "#gradient") == {"sentence": "1", "head": "2"}
    wanted = {"weights": weights, "queries": queries, "mixed": weights @ queries}
    for name, tensor in {**wanted, "projected": projected}.items():
        open_tensor(page, name)
        _, rows, numbers = page.map("#value")
        assert rows == ["a", "dog", "ran"]
        np.testing.assert_allclose(numbers, tensor.numpy(), rtol=6e-3)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_recurrent_layer_shows_which_dimension_is_the_batch(read, batch_first, is_recorded):
    table, lstm = nn.Embedding(9, 2), nn.LSTM(2, 4, batch_first=batch_first)

    def run():
        return lstm(table(IDS if batch_first else IDS.T))[0].tanh()

    states = explain.recording()(run)() if is_recorded else run()
    states.name = "all_states"
    page = read(states.sum())
    open_tensor(page, "all_states")
    choose(page, sentence=2)
    wanted = states[2] if batch_first else states[:, 2]
    np.testing.assert_allclose(page.map("#value")[2], wanted.tolist(), rtol=6e-3)


def test_a_dimension_of_unknown_meaning_is_a_plain_index(read):
    looked_up = nn.Embedding(9, 2)(IDS)  # nothing mixes the words, so either could be the batch
    looked_up.name = "looked_up"
    page = read(looked_up.sum())
    open_tensor(page, "looked_up")
    choose(page, **{"index in dimension 0": 2})
    page.browser.refresh()
    assert chosen(page, "#value") == {"index in dimension 0": "2"}
    np.testing.assert_allclose(page.map("#value")[2], looked_up[2].tolist(), rtol=6e-3)


def test_a_copied_link_shows_the_same_in_a_new_tab(read, batch):
    def seen():
        return page.text("#step-name"), page.text("#panel"), page.texts(".fold")

    page = read(batch, tokens=WORDS.__getitem__)
    page.search("blocks.0 softmax")
    page.search("blocks.1 softmax")
    page.click("#given .link")
    choose(page, sentence=2, head=1)
    page.click("#close")
    assert chosen(page, "#panel") == {"sentence": "2", "head": "1"}
    link = page.all("#given .link")[0].get_attribute("href")
    page.click("#given .link")
    assert page.browser.current_url == link
    before, first_tab = seen(), page.browser.current_window_handle
    assert {"▾ blocks.0", "▾ blocks.1"} < set(before[2])
    page.browser.switch_to.new_window("tab")
    page.browser.get(link)
    after = seen()
    page.browser.close()
    page.browser.switch_to.window(first_tab)
    assert after == before


@pytest.mark.parametrize(
    ("address", "where", "title"),
    [
        ("#forward/t2", "Forward 1 of 3", "t1 = Mul(a, b)"),  # as a release wrote them
        ("#backward/t4/t1", "Backward 2 of 3", "b"),
        ("#backward/t99/x?head=-1&open=7-a&sentence=<b>", "Backward 1 of 3", "loss = ReLU(t2)"),
    ],
)
def test_old_and_broken_addresses_open(read, worked, address, where, title):
    page = read(worked[2])
    page.browser.get(page.browser.current_url.split("#")[0] + address)
    page.browser.refresh()
    assert (page.text("#where"), page.text("#title")) == (where, title)


def test_back_returns_from_a_tensor_to_its_step(read, worked):
    page = read(worked[2])
    page.press(Keys.END)
    page.click("#sent .link", "b")
    page.click(".node.leaf", "a")
    assert page.text("#title") == "a"
    go_back(page, "b")
    go_back(page, "t1 = Mul(a, b)")
    assert page.text("#where") == "Backward 3 of 3"


def test_the_choice_lasts_from_the_summary_through_the_steps_and_back(read, batch):
    page = read(batch, tokens=WORDS.__getitem__)
    Select(menus(page, "#attention")["sentence"]).select_by_visible_text("2")
    page.all("#glance a")[-2].click()
    heading = page.text("#head h4")
    assert heading == "blocks.1.attention, head 1, sentence 2"
    page.click("#their-gradient .link")
    for _ in range(2):
        assert chosen(page, "#sent") == {"sentence": "2", "head": "1"}
        assert page.map("#sent")[1] == ["my", "fox", "hid"]
        page.press(Keys.RIGHT)
    page.browser.back()
    page.wait_until(lambda: page.texts("#head h4") == [heading])


@pytest.mark.parametrize("is_on_a_step", [True, False])
def test_clicking_a_weight_leaves_the_graph_where_it_is(read, batch, is_on_a_step):
    page = read(batch)
    if is_on_a_step:
        page.click("#unfold")
        page.press(Keys.HOME)
    weight = page.all(".node.leaf")[-1]  # in the summary, the table that the first step uses too
    page.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", weight)
    before = weight.rect["y"]
    weight.click()
    assert page.text("#title") == weight.text.split("\n")[0]
    scroll_bar = 0 if is_on_a_step else 20  # it goes when the summary gives the graph its room back
    assert abs(weight.rect["y"] - before) <= scroll_bar


def test_search_finds_words_and_dotted_paths(read, batch):
    page = read(batch, tokens=WORDS.__getitem__)
    page.search("Fox")
    assert page.map("#value")[1] == ["my", "fox", "hid"]
    assert page.texts("#value .found") == ["fox"]
    for path in ["blocks.1.attention", "model.blocks[1].attention"]:
        page.press(Keys.HOME)
        page.search(path)
        assert page.text("#title") == "blocks.1.attention"
    page.search("blocks.0.attention.softmax")
    assert "Softmax" in page.text("#title")
    assert "▾ blocks.0.attention" in page.texts(".fold")
    page.search("final_norm.weight")
    assert page.text("#title") == "final_norm.weight"
    page.search("zebra")
    assert page.text("#matches") == "No word or name matches."


def test_search_finds_a_weight_by_a_path_that_is_too_long_for_its_box(read):
    name = "the_first_layer_of_the_encoder_of_the_source_sentence"
    model = nn.Sequential(nn.Linear(2, 2))
    model.add_module(name, nn.Linear(2, 1))
    with explain.recording():
        loss = model(torch.ones(1, 2)).sum()
    page = read(loss)
    page.search(f"{name}.weight")
    np.testing.assert_allclose(page.map("#value")[2], model[1].weight.tolist(), rtol=6e-3)


def is_inside(page, inner, outer):
    script = """const [a, b] = [...arguments].map((x) => x.getBoundingClientRect());
        return a.top >= b.top && a.bottom <= b.bottom && a.left >= b.left && a.right <= b.right"""
    return page.browser.execute_script(script, inner, outer)


def test_fit_shows_all_of_a_small_graph_and_keeps_a_large_one_readable(read, worked, batch):
    page = read(worked[2])
    for _ in range(5):
        page.click("#larger")
    page.click("#fit")
    assert all(is_inside(page, node, page.all("#graph")[0]) for node in page.all(".node"))
    assert len(page.all("#edges .lit")) == 1
    page = read(batch)
    page.click("#unfold")
    page.press(Keys.END)
    page.click("#fit")
    name = page.all(".current .name")[0]
    height = page.browser.execute_script("return arguments[0].getBoundingClientRect().height", name)
    assert height >= 14
    assert is_inside(page, name, page.all("#graph")[0])


def test_the_keyboard_never_loses_its_focus(read, batch):
    def focused():
        element = page.browser.switch_to.active_element
        assert element.tag_name != "body"
        assert element.is_enabled()
        return element

    page = read(batch)
    page.search("blocks.1")
    for selector, key in [
        ("#into", Keys.ENTER),
        ("#out", Keys.ENTER),
        (".node.current", "i"),
        (".node.current", "o"),
        (".fold", Keys.ENTER),
        ("#panel .link", Keys.ENTER),
        ("#close", Keys.ENTER),
        ("#panel section > button", Keys.ENTER),  # "Show more"
        ("#back", Keys.HOME),  # each disables the button that has the focus
        ("#forward", Keys.END),
    ]:
        page.all(selector)[0].send_keys(key)
        focused()
    page.search("softmax")
    page.click("#given .link")
    menus(page, "#gradient")["head"].send_keys(Keys.DOWN)
    page.press(Keys.DOWN)
    assert focused() == menus(page, "#gradient")["head"]
    assert chosen(page, "#value")["head"] == "2"


def test_on_a_phone_the_name_of_the_step_is_whole(read):
    x = torch.ones(2, requires_grad=True).exp()
    x.name = "hidden_state_of_the_decoder_before_attention"
    page = read(x, gradient=torch.ones(2), phone=True)
    name = page.all("#step-name")[0]
    assert name.text == f"Backward 1 of 1: {x.name}"
    assert is_inside(page, name, page.all("#steps")[0])
    assert is_inside(page, name, page.all("body")[0])
