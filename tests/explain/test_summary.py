"""The summary, by what a student reads off it, against numbers that are computed directly."""

import math
import re

import numpy as np
import pytest
from selenium.webdriver.support.wait import WebDriverWait

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.models import Transformer
from tinygrad_nlp.recipes.language import LanguageModel
from tinygrad_nlp.text import SubwordTokenizer

WORDS = ["<pad>", "the", "cat", "sat", "on", "mat", "<b>dog", "ran", "far"]
TAGS = ["DET", "NOUN", "VERB"]
IDS = [[1, 2, 3, 4], [1, 6, 7, 0]]


def near(found, wanted):
    found, wanted = np.array(found, float), np.array(wanted.tolist())
    np.testing.assert_allclose(found, wanted.reshape(found.shape), rtol=1e-2, atol=1e-9)


def column(page, name):
    return page.texts(f"#predictions td.{name}")


def targets(page):
    return page.texts("#predictions .target .token")


def percents(page, name):
    return [float(text[:-1]) / 100 for text in page.texts(f"#predictions .{name} .p")]


def words_of(ids):
    return [WORDS[id] for id in ids]


# Predictions


def test_a_language_model_shows_each_target_its_loss_and_the_likeliest_words(read):
    model, ids = Transformer(9, 8, layers=1, heads=2, dropout=0), torch.tensor([1, 6, 3, 4, 5])
    with explain.recording():
        scores = model(ids[None, :-1])[0][0]
        loss = F.cross_entropy(scores, ids[1:])
    page = read(loss, tokens=WORDS)
    losses, best = F.cross_entropy(scores, ids[1:], reduction="none"), scores.softmax(1).topk(5)
    assert column(page, "input") == ["the", "<b>dog", "sat", "on"]
    assert targets(page) == ["<b>dog", "sat", "on", "mat"]
    assert page.texts(".likeliest .token") == words_of(best.indices.flatten().tolist())
    assert not page.all("b")
    near(column(page, "loss"), losses)
    near(percents(page, "target"), (-losses).exp())
    near(percents(page, "likeliest"), best.values)

    page.click("#predictions .place a")
    headings, _, numbers = page.map("#gives")
    assert headings == ["the → <b>dog", "<b>dog → sat", "sat → on", "on → mat"]
    near(numbers, losses)
    page.click("#given .link", "targets")
    assert page.texts("#value td") == ["<b>dog", "sat", "on", "mat"]


def masked_by_hand(scores, tags):
    picked = scores.log_softmax(-1).gather(-1, tags.clamp(min=0)[..., None])[..., 0]
    return -(picked * (tags >= 0)).sum()


WAYS_TO_IGNORE = {
    "flat": lambda x, y: F.cross_entropy(x.reshape(-1, 3), y.flatten()),
    "classes second": lambda x, y: F.cross_entropy(x.transpose(1, 2), y),
    "smoothed": lambda x, y: F.cross_entropy(x.reshape(-1, 3), y.flatten(), label_smoothing=0.1),
    "weighted": lambda x, y: F.cross_entropy(x.mT, y, torch.tensor([1.0, 2.0, 3.0])),
    "nll": lambda x, y: F.nll_loss(x.log_softmax(-1).reshape(-1, 3), y.flatten()),
    "by hand": masked_by_hand,
}


@pytest.mark.parametrize("way", WAYS_TO_IGNORE)
def test_an_ignored_target_has_no_word_and_no_loss(read, way):
    tagger = nn.Sequential(nn.Embedding(9, 5), nn.Linear(5, 3))
    tags = torch.tensor([[0, 1, 2, -100], [0, 1, 2, -100]])
    with explain.recording():
        scores = tagger(torch.tensor(IDS))
        loss = WAYS_TO_IGNORE[way](scores, tags)
    page = read(loss, tokens=WORDS, labels=TAGS)
    losses = F.cross_entropy(scores[:, :3].mT, tags[:, :3], reduction="none")
    assert column(page, "input") == words_of(IDS[0] + IDS[1])
    assert targets(page) == TAGS * 2
    assert column(page, "target")[3::4] == ["(ignored)"] * 2
    assert column(page, "loss")[3::4] == [""] * 2
    near([text for text in column(page, "loss") if text], losses)
    assert f"6 targets is {losses.mean().item():.4g}" in page.text("#predictions")
    page.click("#predictions .place a")
    assert page.texts("#gives td")[3] == "(ignored)"


@pytest.mark.parametrize("batch_first", [True, False])
def test_a_classifier_shows_each_whole_text(read, batch_first):
    table, lstm, ids = nn.Embedding(9, 5), nn.LSTM(5, 3, batch_first=batch_first), torch.tensor(IDS)
    with explain.recording():
        _, (last, _) = lstm(table(ids if batch_first else ids.T))
        loss = F.cross_entropy(last[0], torch.tensor([2, 0]))
    page = read(loss, tokens=WORDS, labels=["bad", "fair", "good"])
    assert column(page, "input") == ["the cat sat on", "the <b>dog ran <pad>"]
    assert targets(page) == ["good", "bad"]
    with pytest.raises(ValueError, match="got 2 labels, but the loss has 3 classes"):
        explain.page(loss, labels=["bad", "good"])


def test_a_square_batch_shows_its_rows_and_not_its_columns(read):
    table, ids = nn.Embedding(9, 4), torch.tensor([[1, 2], [6, 7]])
    vectors = table(ids)
    pooled = ((vectors @ vectors.mT).softmax(-1) @ vectors).mean(1)
    page = read(F.cross_entropy(pooled, torch.tensor([3, 0])), tokens=WORDS)
    assert column(page, "input") == ["the cat", "<b>dog ran"]


def test_a_bag_is_not_shown_as_a_sentence(read):
    scores = nn.EmbeddingBag(9, 3)(torch.tensor([6, 3, 1, 2]), torch.tensor([0, 3]))
    page = read(F.cross_entropy(scores, torch.tensor([1, 0])), tokens=WORDS)
    assert column(page, "input") == ["A bag of: <b>dog, sat, the", "A bag of: cat"]


def test_the_scores_of_one_class_are_not_headed_by_all_classes(read):
    with explain.recording():
        margin = torch.ones(2, requires_grad=True).tanh()
        scores = torch.stack([margin, -margin], 1)
        loss = F.cross_entropy(scores, torch.tensor([1, 0]))
    page = read(loss, labels=["bad", "good"])
    page.click(".node", "margin")
    page.click("#given .link", "margin")
    assert page.map("#value")[0] == ["0", "1"]


def test_a_target_of_probabilities_says_how_large_its_share_is(read):
    scores = torch.randn(2, 3, requires_grad=True)
    losses = F.cross_entropy(scores, torch.tensor([[0.25, 0.75, 0], [0, 0, 1]]), reduction="none")
    page = read(losses.sum(), labels=TAGS)
    assert targets(page) == ["NOUN", "VERB"]
    assert "(75% of the target)" in column(page, "target")[0]
    near(column(page, "loss"), losses)


def test_a_pass_that_gave_nan_names_no_likeliest_class(read):
    scores = torch.tensor([[math.nan, 1.0], [0.0, 1.0]], requires_grad=True)
    page = read(F.cross_entropy(scores, torch.tensor([1, 0])), labels=["bad", "good"])
    assert column(page, "loss") == ["NaN", "1.313"]
    assert column(page, "likeliest") == ["", "good 73.1%bad 26.9%"]


def test_chosen_positions_are_not_taken_for_whole_texts(read):
    tagger, ids = nn.Sequential(nn.Embedding(9, 5), nn.Linear(5, 3)), torch.tensor(IDS)
    chosen = torch.tensor([[False, True, True, False], [False, True, True, False]])
    page = read(F.cross_entropy(tagger(ids)[chosen], torch.tensor([1, 2, 1, 2])), tokens=WORDS)
    assert column(page, "input") == ["cat", "sat", "<b>dog", "ran"]
    assert targets(page) == ["id 1", "id 2"] * 2  # classes that have no names get no words


@pytest.mark.parametrize("with_logits", [True, False])
def test_a_yes_or_no_answer(read, with_logits):
    scores, wanted = torch.tensor([2.0, -1.0, 0.5], requires_grad=True), torch.tensor([1.0, 1, 0])
    if with_logits:
        losses = F.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
    else:
        losses = F.binary_cross_entropy(scores.sigmoid(), wanted, reduction="none")
    page = read(losses.mean(), labels=["ham", "spam"])
    assert targets(page) == ["spam", "spam", "ham"]
    near(column(page, "loss"), losses)
    near(percents(page, "target"), (-losses).exp())


def test_many_labels_to_a_text_are_one_question_each(read):
    scores, wanted = torch.randn(1, 3, requires_grad=True), torch.tensor([[1.0, 0, 1]])
    loss = F.binary_cross_entropy_with_logits(scores, wanted, pos_weight=torch.full((3,), 4.0))
    page = read(loss, labels=["joy", "fear", "love"])
    assert targets(page) == ["joy", "not fear", "love"]
    near(percents(page, "target"), (scores * (2 * wanted - 1)).sigmoid())


def test_cut_scores_keep_the_targets_and_the_likeliest_words(read):
    model = nn.Sequential(nn.Embedding(5000, 4), nn.Linear(4, 5000))
    with explain.recording():
        scores = model(torch.tensor([4000, 17]))
        loss = F.cross_entropy(scores, torch.tensor([4999, 3000]))
    page = read(loss, tokens=lambda id: f"w{id}")
    page.click("#predictions .place a")
    page.click("#given .link", "scores")
    columns, rows, numbers = page.map("#value")
    ids = [int(word[1:]) for word in columns]
    assert rows == ["w4000", "w17"]
    assert ids[:4] == [4999, 3000, *scores.argmax(1).tolist()]
    near(numbers, scores[:, ids])
    near(page.map("#gradient")[2], torch.autograd.grad(loss, scores)[0][:, ids])


def test_words_that_count_up_are_not_taken_for_positions(read):
    model, ids = Transformer(9, 8, layers=1, heads=2, context=20), torch.arange(1, 6)
    page = read(F.cross_entropy(model(ids[None, :-1])[0][0], ids[1:]), tokens=WORDS)
    assert (column(page, "input"), targets(page)) == (WORDS[1:5], WORDS[2:6])


# Attention


class ByHand(nn.Module):
    """Each kind of attention has the same weights, so one direct computation checks them all."""

    def __init__(self):
        super().__init__()
        self.inner = nn.MultiheadAttention(6, 3, bias=False)

    def split(self, x):
        parts = F.linear(x, self.inner.in_proj_weight).chunk(3, -1)
        return [part.unflatten(-1, (3, 2)).transpose(1, 2) for part in parts]

    def forward(self, x):
        return self.inner.out_proj(self.attend(*self.split(x)).transpose(1, 2).flatten(2))

    def attend(self, q, k, v):
        self.weights = (q @ k.mT / math.sqrt(2)).softmax(-1)
        return self.weights @ v


class Fused(ByHand):
    def attend(self, q, k, v):
        return F.scaled_dot_product_attention(q, k, v)


class Einsum(ByHand):
    def attend(self, q, k, v):
        weights = (torch.einsum("bhqd,bhkd->bhqk", q, k) / math.sqrt(2)).softmax(-1)
        return torch.einsum("bhqk,bhkd->bhqd", weights, v)


class HeadByHead(ByHand):
    def attend(self, q, k, v):
        heads = [(q[:, h] @ k[:, h].mT / math.sqrt(2)).softmax(-1) @ v[:, h] for h in range(3)]
        return torch.stack(heads, 1)


class HeadsInTheBatch(ByHand):
    def attend(self, q, k, v):
        q, k, v = (x.flatten(0, 1) for x in (q, k, v))
        return torch.bmm((torch.bmm(q, k.mT) / math.sqrt(2)).softmax(-1), v).unflatten(0, (-1, 3))


class Multihead(ByHand):
    def forward(self, x):
        x = x.transpose(0, 1)
        return self.inner(x, x, x)[0].transpose(0, 1)


def model_and_loss(kind, ids):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(9, 6), kind(), kind(), nn.Linear(6, 3))
    with explain.recording():
        return model, F.cross_entropy(model(torch.tensor(ids)).mT, torch.tensor(ids) % 3)


@pytest.mark.parametrize("kind", [ByHand, Fused, Einsum, HeadByHead, HeadsInTheBatch, Multihead])
def test_attention_is_found_however_it_is_written(read, kind):
    model, loss = model_and_loss(ByHand, IDS)
    weights = model[2].weights
    (gradient,) = torch.autograd.grad(loss, weights)
    page = read(model_and_loss(kind, IDS)[1], tokens=WORDS)
    assert [name[0] for name in page.texts("#glance th[scope=row]")] == ["1", "2"]
    assert len(page.all("#glance canvas")) == 6
    page.all("#glance a")[5].click()
    page.all("#attention .slices option")[1].click()
    assert page.text("#head h4").endswith("head 2, sentence 1")
    columns, rows, numbers = page.map("#weights")
    assert columns == rows == words_of(IDS[1])
    near(numbers, weights[1, 2])
    near(page.map("#their-gradient")[2], gradient[1, 2])
    near(re.findall(r"norm (\S+)", page.text("#their-gradient")), gradient[1, 2].norm())
    page.click("#weights a")
    assert "Softmax" in page.text("#title")
    near(page.map("#gives")[2], weights[1, 2])


def test_a_decoder_s_steps_are_the_rows_of_one_map(read):
    source, target, rows = nn.Embedding(9, 4), nn.Embedding(3, 4), []
    with explain.recording():
        keys, loss = source(torch.tensor([[1, 2, 3, 4]])), 0
        for before, after in (0, 1), (1, 2):
            query = target(torch.tensor([[before]]))
            rows.append((query @ keys.mT).softmax(-1))
            loss += F.cross_entropy((rows[-1] @ keys)[0] @ target.weight.T, torch.tensor([after]))
    page = read(loss, tokens=WORDS, labels=["<s>", "die", "Katze"])
    keys, queries, numbers = page.map("#weights")
    assert (keys, queries) == (WORDS[1:5], ["<s>", "die"])
    assert targets(page) == ["die", "Katze"]
    near(numbers, torch.cat(rows, 1))


def test_pooling_by_attention_counts_but_a_choice_among_experts_does_not(read):
    table, scorer, gate = nn.Embedding(9, 5), nn.Linear(5, 1), nn.Linear(5, 3)
    with explain.recording():
        vectors = table(torch.tensor(IDS))
        weights = scorer(vectors).softmax(1)
        pooled = (weights * vectors).sum(1)
        experts = torch.stack([pooled, pooled.tanh(), pooled.sin()], 1)
        loss = (gate(pooled).softmax(-1)[..., None] * experts).sum(1).square().sum()
    page = read(loss, tokens=WORDS)
    assert len(page.all("#glance canvas")) == 1
    keys, _, numbers = page.map("#weights")
    assert keys == words_of(IDS[0])
    near(numbers, weights[0])


# Gradients by layer


def norms_on(page):
    return dict(zip(page.texts("#layers .name")[1:], page.texts("#layers .value")))


def test_each_module_has_the_norm_of_its_gradient_and_a_link(read):
    model, loss = model_and_loss(Multihead, IDS)
    page = read(loss)
    loss.backward()
    found = norms_on(page)
    for name in "0", "1", "2.inner", "3":
        gradients = [x.grad.flatten() for x in model.get_submodule(name).parameters()]
        near(found[name], torch.cat(gradients).norm())
    page.click("#layers a", "3")
    assert (page.text("#title"), page.text("#where")[:8]) == ("3", "Backward")


def test_the_bars_fit_the_layers_that_are_unfolded(read):
    model = nn.Sequential(nn.Linear(1, 1), nn.Identity(), nn.Linear(1, 1))
    with explain.recording():
        loss = model(torch.full((1, 1), 2e-9)).sum()
    page = read(loss)
    assert float(page.texts("#layers .ends span")[0]) > 1e-4
    page.all("#layers summary .value")[1].click()
    low_end = "return Number(document.querySelector('#layers .ends span').textContent)"
    WebDriverWait(page.browser, 5).until(lambda browser: browser.execute_script(low_end) < 1e-8)


def test_modules_of_one_class_that_no_model_holds_are_told_apart(read):
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    with explain.recording():
        loss = second(first(torch.ones(1, 2))).sum()
    names = read(loss).texts("#layers > details > summary .name")
    assert len(set(names)) == 2


def test_a_frozen_module_has_no_norm(read):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2).requires_grad_(False))
    with explain.recording():
        loss = model(torch.ones(1, 2)).sum()
    assert norms_on(read(loss))["1"] == "none"


# Whole programs and real models

TAGGER = """
import torch
from torch import nn
words = ["<pad>", "the", "cat", "sat"]
sentences = ["the cat sat", "the cat", "cat sat"]  # as many as there are tags
{}
model = nn.Sequential(nn.Embedding(4, 5), nn.Linear(5, 3))
scores = model(torch.tensor([2, 3, 0]))
loss = nn.CrossEntropyLoss(ignore_index=-1)(scores, torch.tensor([1, 2, -1]))
loss.backward()
print(loss.item())
"""


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("to_id = {'VERB': 2, 'DET': 0, 'NOUN': 1}", ["NOUN", "VERB"]),
        ("TAGS = ['DET', 'NOUN', 'VERB']", ["NOUN", "VERB"]),
        ("", ["id 1", "id 2"]),
    ],
)
def test_a_script_s_own_words_and_tags_are_found(read, python, tmp_path, line, wanted):
    (tmp_path / "s.py").write_text(TAGGER.format(line))
    loss = python("-m", "tinygrad_nlp", "run", "--html", "page.html", "s.py").out
    page = read()
    assert (column(page, "input"), targets(page)) == (["cat", "sat", "<pad>"], wanted)
    assert f"2 targets is {float(loss):.4g}" in page.text("#predictions")


def test_on_a_phone_nothing_is_wider_than_the_screen(read):
    page = read(model_and_loss(Multihead, IDS)[1], phone=True, tokens=WORDS, labels=TAGS)
    overflow = "return arguments[0].scrollWidth - arguments[0].clientWidth"
    assert page.browser.execute_script(overflow, page.all("#side")[0]) == 0


def test_on_a_phone_the_chosen_head_stays_in_view(read):
    model = Transformer(9, 12, layers=1, heads=12)
    page = read(model(torch.tensor(IDS))[0].sum(), phone=True)
    page.all("#glance a")[11].click()
    assert "head 11" in page.text("#head h4")
    width = page.browser.execute_script("return innerWidth")  # Firefox's window has a least width
    head = page.all("#glance a")[11].rect
    assert head["x"] + head["width"] <= width < 600


def test_distilgpt2_says_what_it_predicted(read, distilgpt2, subwords):
    model, tokenizer = LanguageModel.load(distilgpt2).model, SubwordTokenizer("gpt2")
    ids = torch.tensor(tokenizer.encode("The cat sat on the mat"))
    with explain.recording():
        scores = model(ids[None, :-1])[0][0]
        loss = F.cross_entropy(scores, ids[1:])
    page = read(loss, tokens=tokenizer.token)
    assert (column(page, "input")[0], targets(page)[0]) == ("The", " cat")
    near(column(page, "loss"), F.cross_entropy(scores, ids[1:], reduction="none"))
    likeliest = [tokenizer.token(id) for id in scores.argmax(1).tolist()]
    assert page.texts(".likeliest .guess:first-child .token") == likeliest
    assert len(page.all("#glance canvas")) == 72
