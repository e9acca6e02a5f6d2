"""What transformers saves gives the same numbers here, or is refused by name."""

import json
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tests.repositories import SIZES, edited
from tinygrad_nlp import hub
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.loading import ARCHITECTURES
from tinygrad_nlp.hub.weights import _plain

TINY = {
    "bert": SIZES,
    "roberta": SIZES,
    "distilbert": {"dim": 32, "hidden_dim": 48, "n_layers": 2, "n_heads": 4},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "bos_token_id": 0, "eos_token_id": 0},
    "llama": SIZES | {"num_key_value_heads": 2},
}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 16}
LLAMA3 |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 50.0}
SETTINGS = [
    *((kind, {}) for kind in TINY),
    *(("bert", {"hidden_act": name}) for name in ("relu", "gelu_new", "silu")),
    ("bert", {"layer_norm_eps": 0.1, "type_vocab_size": 3}),
    ("roberta", {"pad_token_id": 3, "type_vocab_size": 1}),
    ("distilbert", {"activation": "relu", "sinusoidal_pos_embds": True}),
    ("gpt2", {"layer_norm_epsilon": 0.1, "reorder_and_upcast_attn": True}),
    ("llama", {"tie_word_embeddings": True, "rms_norm_eps": 0.1, "num_key_value_heads": 4}),
    ("llama", {"attention_bias": True, "head_dim": 6, "num_key_value_heads": 1}),
    ("llama", {"mlp_bias": True, "rope_parameters": {"rope_type": "default", "rope_theta": 7.0}}),
    ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 3.0, "rope_theta": 50.0}}),
    ("llama", {"rope_parameters": LLAMA3}),
]
IDS = np.random.default_rng(0).integers(4, 50, (3, 9))
IS_REAL = np.arange(9) < np.array([[9], [4], [1]])


@pytest.fixture
def saved(peer, pytorch, tmp_path):
    """Saves a random model, with weights large enough that every one of them tells."""

    def save(kind, task=None, dtype="float32", shard="1GB", **settings):
        library = peer("transformers")
        config = library.AutoConfig.for_model(kind, vocab_size=50, **TINY[kind] | settings)
        task = task or ("ForCausalLM" if ARCHITECTURES[kind].predicts_next_token else "")
        auto = getattr(library, f"AutoModel{task}")
        pytorch.manual_seed(0)
        model = auto.from_config(config)
        for weight in model.parameters():
            weight.data += 0.2 * pytorch.randn_like(weight)
        model.to(getattr(pytorch, dtype)).save_pretrained(tmp_path, max_shard_size=shard)
        return auto.from_pretrained(tmp_path).float().eval()

    return save


def check_against(theirs, source, pytorch, ids=IDS, is_real=IS_REAL):
    """The outputs at the real tokens, and the gradient of each weight."""
    ours, architecture = hub.load_model(source), ARCHITECTURES[theirs.config.model_type]
    ids = np.where(is_real, ids, theirs.config.pad_token_id or 0)
    expected = theirs(pytorch.tensor(ids), attention_mask=pytorch.tensor(is_real))[0][is_real]
    if architecture.predicts_next_token:
        found = ours(torch.tensor(ids))[0][is_real]
    else:
        found = ours(torch.tensor(ids), torch.tensor(is_real))[is_real]
    np.testing.assert_allclose(found.detach(), expected.detach(), atol=1e-3, rtol=0)

    upstream = np.random.default_rng(1).standard_normal(found.shape, np.float32)
    upstream /= np.linalg.norm(upstream)
    found.backward(torch.tensor(upstream))
    expected.backward(pytorch.tensor(upstream))
    gradients = {_plain(name): weight.grad for name, weight in theirs.named_parameters()}
    for name, weight in ours.named_parameters():
        gradient = gradients[_plain(architecture.stored_name(name))].numpy()
        gradient = gradient.T if architecture.transposed and "blocks" in name else gradient
        assert np.abs(weight.grad.numpy() - gradient).max() < 1e-3, name


@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
def test_outputs_and_gradients_match(saved, pytorch, tmp_path, kind, settings):
    theirs = saved(kind, **settings)
    check_against(theirs, tmp_path, pytorch)
    theirs.zero_grad()
    check_against(theirs, tmp_path, pytorch, is_real=np.ones_like(IS_REAL))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_half_precision_in_shards(saved, pytorch, tmp_path, kind, dtype):
    theirs = saved(kind, dtype=dtype, shard="10KB")
    if kind == "llama":  # transformers keeps its angles in float32, unless the model is cast
        theirs.model.rotary_emb = type(theirs.model.rotary_emb)(theirs.config)
    shards = sorted(tmp_path.glob("*.safetensors"))
    assert len(shards) > 2
    check_against(theirs, tmp_path, pytorch)
    shards[1].unlink()
    with pytest.raises(InputError, match=f"it has no {shards[1].name}"):
        hub.load_model(tmp_path)


def test_the_rotary_settings_of_older_files(saved, pytorch, tmp_path):
    theirs = saved("llama", rope_parameters=LLAMA3)
    config = json.loads((tmp_path / "config.json").read_text())
    config["rope_theta"] = (rope := config.pop("rope_parameters")).pop("rope_theta")
    (tmp_path / "config.json").write_text(json.dumps(config | {"rope_scaling": rope}))
    check_against(theirs, tmp_path, pytorch)


def test_a_pair_of_texts_and_a_head_of_the_repositorys_own(saved, pytorch, tmp_path):
    theirs, segments = saved("bert", "ForQuestionAnswering"), (~IS_REAL).astype(int)
    expected = theirs(pytorch.tensor(IDS), token_type_ids=pytorch.tensor(segments)).end_logits
    vectors = hub.load_model(tmp_path)(torch.tensor(IDS), segments=torch.tensor(segments))
    found = hub.load_linear(tmp_path, "qa_outputs")(vectors)[..., 1]
    np.testing.assert_allclose(found.detach(), expected.detach(), atol=1e-3)


def test_one_stored_weight(saved, tmp_path):
    expected = saved("bert", "ForMaskedLM").cls.predictions.bias.detach()
    np.testing.assert_array_equal(hub.load_weight(tmp_path, "cls.predictions.bias"), expected)
    with pytest.raises(InputError, match=r"lack cls\.bias"):
        hub.load_weight(tmp_path, "cls.bias")


@pytest.mark.parametrize("kind", TINY)
def test_a_classifier_keeps_its_head_and_labels(saved, pytorch, tmp_path, kind):
    names = {id: f"label {11 - id}" for id in range(12)}
    theirs = saved(kind, "ForSequenceClassification", id2label=names, pad_token_id=1)
    ids, mask = pytorch.tensor(np.where(IS_REAL, IDS, 1)), pytorch.tensor(IS_REAL)
    expected = theirs(ids, attention_mask=mask)
    ours, labels = hub.load_classifier(tmp_path)
    found = ours(torch.tensor(IDS[IS_REAL]), torch.tensor([0, 9, 13]))
    np.testing.assert_allclose(found.detach(), expected.logits.detach(), atol=1e-3)
    assert labels == list(names.values())


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "FacebookAI/roberta-base",
        "distilbert/distilgpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
    ],
)
def test_real_models_and_their_tokenizers(real_model, peer, pytorch, name):
    library, tokenizer = peer("transformers"), hub.load_tokenizer(real_model(name))
    text = "Naïve café-goers didn't pay $3.50 —  東京 🙂\nOK?"
    ids = tokenizer.before + tokenizer.encode(text) + tokenizer.after
    assert ids == library.AutoTokenizer.from_pretrained(name)(text).input_ids
    auto = library.AutoModelForCausalLM if "gpt" in name or "Smol" in name else library.AutoModel
    theirs = auto.from_pretrained(name, dtype=pytorch.float32).eval()
    is_real = np.arange(len(ids)) < np.array([[len(ids)], [5]])
    check_against(theirs, name, pytorch, np.array([ids, ids]), is_real)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("tiny_bert", "model_type", "t5"),
        ("tiny_bert", "hidden_act", "mish"),
        ("tiny_bert", "position_embedding_type", "relative_key"),
        ("tiny_bert", "is_decoder", True),
        ("tiny_bert", "pruned_heads", {"0": [1]}),
        ("tiny_bert", "auto_map", {"AutoModel": "modeling.Model"}),
        ("tiny_gpt2", "scale_attn_weights", False),
        ("tiny_gpt2", "scale_attn_by_inverse_layer_idx", True),
        ("tiny_gpt2", "n_inner", 7),
        ("tiny_gpt2", "is_causal", False),
        ("tiny_gpt2", "num_attention_heads", 4),
        ("tiny_llama", "is_causal", False),
        ("tiny_bert", "is_causal", True),
        ("tiny_llama", "hidden_act", "gelu"),
        ("tiny_llama", "quantization_config", {"bits": 4}),
        ("tiny_llama", "partial_rotary_factor", 0.5),
    ],
)
def test_what_would_compute_something_else_is_refused(request, tmp_path, model, name, value):
    with pytest.raises(InputError, match=name):
        hub.load_model(edited(request.getfixturevalue(model), tmp_path, **{name: value}))


def test_an_unknown_way_to_stretch_positions_is_refused(tiny_llama, tmp_path):
    with pytest.raises(InputError, match="rope_type is 'yarn'"):
        hub.load_model(edited(tiny_llama, tmp_path, rope_scaling={"type": "yarn", "factor": 2}))


def test_dropout_follows_the_config(tiny_bert, tmp_path):
    ids, off = torch.tensor(IDS), {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    for settings in (off, *(off | {name: 0.5} for name in off)):
        model = hub.load_model(edited(tiny_bert, tmp_path, **settings))
        assert torch.equal(model(ids), model.train()(ids)) == (settings == off)


def test_damaged_files_are_named(tiny_bert, tmp_path):
    with pytest.raises(InputError, match=r"widen.weight the shape \(7, 32\)"):
        hub.load_model(edited(tiny_bert, tmp_path, intermediate_size=7))
    with pytest.raises(InputError, match=r"lack encoder\.layer\.2"):
        hub.load_model(edited(tiny_bert, tmp_path, num_hidden_layers=3))
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="cannot read its weights"):
        hub.load_model(tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="Only safetensors"):
        hub.load_model(tmp_path)
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(InputError, match=r"cannot read config\.json"):
        hub.load_model(tmp_path)


def test_gated_missing_and_unsupported_each_have_their_message(hub, tiny_llama):
    for name in ("open", "gated"):
        shutil.copytree(tiny_llama, hub.root / "org" / name)
    edited(tiny_llama, hub.root / "org" / "other", model_type="mamba")
    said = {
        "gated": "it is gated",
        "typo": "not found on the Hugging Face Hub",
        "other": "'mamba', which is not",
    }
    for name, message in said.items():
        assert message in hub.run("lm", "next", f"org/{name}", "the").error
    online = hub.run("lm", "next", "org/open", "the", "--json").json
    assert online == hub.run("lm", "next", tiny_llama, "the", "--json").json
    hub.shutdown()
    hub.server_close()
    assert online == hub.run("lm", "next", "org/open", "the", "--json").json


def with_weights(folder, change):
    path = folder / "model.safetensors"
    weights = safetensors.numpy.load_file(path)
    change(weights, next(name for name in weights if re.search("wte|embed_tokens", name)))
    safetensors.numpy.save_file(weights, folder / "changed", {"format": "pt"})
    (folder / "changed").replace(path)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_tied_weights_under_either_name_or_both(saved, peer, pytorch, tmp_path, kind):
    def check():
        theirs = peer("transformers").AutoModelForCausalLM.from_pretrained(tmp_path)
        found = hub.load_model(tmp_path)(torch.tensor(IDS))[0].detach()
        np.testing.assert_allclose(found, theirs(pytorch.tensor(IDS))[0].detach(), atol=1e-3)

    saved(kind, tie_word_embeddings=True)
    with_weights(tmp_path, lambda all, table: all.update({"lm_head.weight": all[table].copy()}))
    check()
    with_weights(tmp_path, lambda all, table: all.update({"lm_head.weight": -all[table]}))
    if kind == "llama":
        check()
    else:
        with pytest.raises(InputError, match="tie_word_embeddings"):
            hub.load_model(tmp_path)
    with_weights(tmp_path, lambda all, table: all.pop(table))
    check()


def test_a_classifier_that_only_counts_its_labels(saved, tmp_path):
    saved("bert", "ForSequenceClassification", num_labels=3)
    config = json.loads((tmp_path / "config.json").read_text())
    config = {k: v for k, v in config.items() if k not in ("id2label", "label2id", "architectures")}
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_labels": 3}))
    assert hub.load_classifier(tmp_path)[1] == ["LABEL_0", "LABEL_1", "LABEL_2"]


@pytest.mark.parametrize("model", ["tiny_bert", "tiny_gpt2", "tiny_llama"])
def test_each_wrong_type_or_absurd_size_is_named(request, tmp_path, model):
    folder = shutil.copytree(request.getfixturevalue(model), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for name in ARCHITECTURES[config["model_type"]].kinds:
        for value in ("x", [1], -3, float("nan"), 10**9):
            if value == 10**9 and model == "tiny_llama" and re.search("theta|max_position", name):
                continue  # these cost no memory
            (folder / "config.json").write_text(json.dumps(config | {name: value}))
            with pytest.raises(InputError, match=f"its {name} is|must be divisible by heads"):
                hub.load_model(folder)


def test_a_hub_that_is_busy_or_silent(hub, tiny_llama):
    shutil.copytree(tiny_llama, hub.root / "org" / "open")
    for hub.api in (429, 503):
        assert f"the Hub answered {hub.api}" in hub.run("lm", "next", "org/open", "the").error
    hub.api = None
    online = hub.run("lm", "next", "org/open", "the", "--json").json
    hub.api = "silent"
    assert online == hub.run("lm", "next", "org/open", "the", "--json").json


def test_offline_a_file_that_was_never_downloaded_is_not_taken_as_absent(hub, tiny_llama, tmp_path):
    shutil.copytree(tiny_llama, hub.root / "gpt2")  # an id with no owner
    (hub.root / "gpt2" / "generation_config.json").write_text('{"eos_token_id": 5}')
    assert hub.run("lm", "next", "gpt2", "the", "--json").json
    hub.shutdown()
    hub.server_close()
    next(tmp_path.glob("home/hub/*/snapshots/*/generation_config.json")).unlink()
    message = "generation_config.json has not been downloaded"
    assert message in hub.run("lm", "next", "gpt2", "the").error
    shutil.rmtree(tmp_path / "home" / "assets")  # the list of files
    assert message in hub.run("lm", "next", "gpt2", "the").error
