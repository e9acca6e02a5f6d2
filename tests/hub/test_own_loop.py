"""What a training loop of one's own needs: batches, pairs, markers, chats and single layers."""

import pickle
import re
import warnings

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tests.conftest import ROOT
from tinygrad_nlp import hub
from tinygrad_nlp.errors import InputError

FIRSTS = ["the plot was good and the acting was great", "bad", "a dull film", "", "a b c d e f"]
SECONDS = ["good", "the film was not good but it was fun", "a fine plot", "fine", "g h i j k l"]
REAL = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]


@pytest.fixture(params=["tiny_bert", "tiny_llama", *REAL])
def tokenizers(request, peer, real_model):
    name = request.param
    source = real_model(name) if "/" in name else request.getfixturevalue(name)
    ours = hub.load_tokenizer(source)
    theirs = peer("transformers").AutoTokenizer.from_pretrained(source, padding_side="right")
    theirs.pad_token = theirs.pad_token or theirs.convert_ids_to_tokens(ours.padding_id)
    return ours, theirs


def test_a_batch_is_that_of_transformers(tokenizers):
    ours, theirs = tokenizers
    for texts in ([FIRSTS], [FIRSTS, SECONDS]):
        for limit in (None, 6, 7, 10, 11):
            found = ours.batch(*texts, max_tokens=limit)
            cut = {"truncation": bool(limit), "max_length": limit}
            wanted = theirs(*texts, padding=True, return_token_type_ids=True, **cut)
            assert found.ids.tolist() == wanted["input_ids"], limit
            assert found.is_real.tolist() == wanted["attention_mask"]
            assert found.segments.tolist() == wanted["token_type_ids"]


def test_a_pair_can_keep_its_ends(tokenizers):
    ours, theirs = tokenizers
    theirs.truncation_side = "left"
    wanted = theirs(FIRSTS[0], SECONDS[1], truncation=True, max_length=11)["input_ids"]
    assert ours.encode_pair(FIRSTS[0], SECONDS[1], 11, keep_end=True)[0] == wanted


def test_markers_are_markers_only_when_asked(tokenizers):
    ours, theirs = tokenizers
    text = f"the film was {theirs.mask_token or theirs.eos_token} good"
    assert ours.batch([text], markers=True).ids.tolist() == theirs([text])["input_ids"]
    assert len(ours.encode(text)) > len(ours.encode(text, markers=True))


@pytest.mark.parametrize(
    "texts", [["one text"], [[]], [["a", None]], [["a", "b"], ["c"]], [["a", "b"], "cd"]]
)
def test_what_is_no_list_of_texts_is_refused(tiny_bert, texts):
    with pytest.raises(InputError, match="list of texts"):
        hub.load_tokenizer(tiny_bert).batch(*texts)


def test_padding_without_its_mask_gives_a_warning(tiny_bert):
    model, tokenizer = hub.load_model(tiny_bert), hub.load_tokenizer(tiny_bert)
    batch = tokenizer.batch(["a good film", "bad"])
    with pytest.warns(UserWarning, match="pass the mask"):
        model(batch.ids)
    with warnings.catch_warnings(action="error"):
        alone = model(tokenizer.batch(["bad"]).ids)
        torch.testing.assert_close(model(*batch)[1:, :3], alone)


def test_a_chat_ends_where_the_model_answers_or_after_its_answer(tiny_llama):
    tokenizer = pickle.loads(pickle.dumps(hub.load_tokenizer(tiny_llama)))
    chat = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "ho"}]
    asked = "<|start|>user\nhi<|end|>\n<|start|>assistant\n"
    assert tokenizer.encode_chat(chat[:1]) == tokenizer.encode(asked, markers=True)
    assert tokenizer.encode_chat(chat) == tokenizer.encode(f"{asked}ho<|end|>\n", markers=True)
    for wrong in ("hi", [], ["hi"], [{"role": "user"}]):
        with pytest.raises(InputError, match="list of messages"):
            tokenizer.encode_chat(wrong)


@pytest.mark.parametrize("key", ["bert.pooler.dense", "pooler.dense", "bert.pooler.dense.weight"])
def test_a_layer_is_found_by_its_key_in_the_file(tmp_path, key):
    stored = {"bert.pooler.dense.weight": np.eye(2, 3), "bert.pooler.dense.bias": np.ones(2)}
    safetensors.numpy.save_file(stored, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    assert hub.load_linear(tmp_path, key)(torch.tensor([1.0, 2, 3])).tolist() == [2, 3]


def test_the_manuals_vectors_states_and_attention_are_those_of_transformers(peer, real_model):
    page = (ROOT / "docs" / "pretrained.md").read_text("utf-8")
    found = {}
    name = real_model(REAL[0])
    exec(re.search(r"## In your own loop.*?```python\n(.*?)```", page, re.S)[1], found)
    transformers = peer("transformers")
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(["a warm and funny film", "dull"], padding=True, return_tensors="pt")
    wanted = model(**batch, output_hidden_states=True, output_attentions=True)
    pairs = [
        (found["sentences"][1], wanted.last_hidden_state[1, :3].mean(0)),
        (found["weights"], wanted.attentions[1]),
        *zip(found["states"], wanted.hidden_states[1:], strict=True),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-4)
