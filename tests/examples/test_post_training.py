import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_nlp as torch
from tests.repositories import edited
from tinygrad_nlp import hub
from tinygrad_nlp.recipes.language import LanguageModel

FILE = Path(__file__).parents[2] / "examples" / "post_training.py"


@pytest.fixture(scope="module")
def lesson():
    return SimpleNamespace(**runpy.run_path(str(FILE)))


@pytest.fixture
def chat_model(tiny_llama, tmp_path):
    return edited(tiny_llama, tmp_path / "llama", max_position_embeddings=256)


@pytest.fixture
def theirs(peer, pytorch, chat_model):
    return peer("transformers").AutoModelForCausalLM.from_pretrained(chat_model).eval()


def their_sum(model, chat, pytorch):
    """transformers' own loss, on one chat with no padding. It leaves out the labels of -100."""
    labels = pytorch.tensor([[-100] * len(chat.prompt) + chat.answer])
    return -model(pytorch.tensor([chat.prompt + chat.answer]), labels=labels).loss * len(
        chat.answer
    )


def add_adapters(lesson, model):
    model.requires_grad_(False)
    lesson.replace_layers(model, lesson.LoRA)


def move_adapters(model):
    for name, weight in model.named_parameters():
        if name.endswith(".up"):
            torch.nn.init.normal_(weight, std=1)


def test_the_loss_is_on_the_answers_alone(lesson, chat_model, theirs, pytorch):
    tokenizer = hub.load_tokenizer(chat_model)
    turns = [("Was it good?", "the plot was superb"), ("And the cast, was that bad?", "no")]
    chats = [lesson.encode(tokenizer, *turn) for turn in turns]
    assert tokenizer.decode(chats[1].prompt).endswith("bad?<|end|>\n<|start|>assistant\n")
    assert tokenizer.decode(chats[1].answer) == "no<|end|>"
    total = sum(their_sum(theirs, chat, pytorch) for chat in chats).item()
    found = lesson.answer_loss(hub.load_model(chat_model), chats).item()
    assert found == pytest.approx(-total / sum(len(chat.answer) for chat in chats), rel=1e-5)


def test_dpo_and_its_gradient_follow_the_formula(lesson, chat_model, theirs, pytorch):
    model, tokenizer = hub.load_model(chat_model), hub.load_tokenizer(chat_model)
    add_adapters(lesson, model)
    batch = [lesson.preference(model, tokenizer, each) for each in lesson.made_up("train", 4)]
    assert lesson.dpo_loss(model, batch).item() == pytest.approx(np.log(2), abs=1e-4)
    move_adapters(model)
    found = lesson.dpo_loss(model, batch, beta=2)
    found.backward()

    def gaps():
        sums = [[their_sum(theirs, chat, pytorch) for chat in each[:2]] for each in batch]
        return pytorch.stack([chosen - rejected for chosen, rejected in sums])

    reference = gaps().detach()
    for block, layer in zip(model.blocks, theirs.model.layers, strict=True):
        for name in "query", "key", "value", "output":
            lora = getattr(block.attention, name)
            change = pytorch.tensor((lora.up @ lora.down).detach().numpy())
            getattr(layer.self_attn, f"{name[0]}_proj").weight.data += change
    expected = pytorch.log(1 + pytorch.exp(-2 * (gaps() - reference))).mean()
    expected.backward()
    assert abs(expected.item() - np.log(2)) > 0.01
    assert found.item() == pytest.approx(expected.item(), abs=1e-4)
    lora, whole = model.blocks[0].attention.value, theirs.model.layers[0].self_attn.v_proj
    gradient = whole.weight.grad.numpy() @ lora.down.detach().numpy().T
    np.testing.assert_allclose(lora.up.grad, gradient, atol=1e-5)
    assert lora.frozen.weight.grad is None


def test_adapters_change_nothing_at_first_and_merge_exactly(lesson, chat_model):
    model, ids = hub.load_model(chat_model), torch.tensor([[5, 9, 200, 31]])
    names, before = list(model.state_dict()), model(ids)[0].detach()
    add_adapters(lesson, model)
    assert torch.equal(model(ids)[0], before)
    move_adapters(model)
    moved = model(ids)[0].detach()
    assert not torch.allclose(moved, before, atol=0.01)
    lesson.replace_layers(model, lesson.LoRA.merged)
    np.testing.assert_allclose(model(ids)[0].detach(), moved, atol=1e-5)
    assert list(model.state_dict()) == names


def test_no_answer_is_in_two_splits(lesson):
    splits = [lesson.made_up(name, 240) for name in ("train", "validation", "test")]
    answers = [{each.truth for each in split} - {None} for split in splits]
    assert len(set.union(*answers)) == sum(map(len, answers)) == 30


@pytest.mark.slow
def test_tuning_teaches_the_format_and_dpo_the_preference(run_here, capsys):
    run_here("post_training.py")
    out = capsys.readouterr().out
    formats, unknowns = (
        [int(count) for count in re.findall(rf"{check} (\d+)/", out)]
        for check in ("in the format", "unknown if not told")
    )
    assert formats[0] < 10 < 38 < min(formats[1:])
    assert unknowns[2] >= max(unknowns[:2]) + 6


@pytest.mark.slow
def test_the_tuned_model_is_kept(run_here, chat_model, tmp_path):
    tuned = run_here("post_training.py", "--model", chat_model, "--out", "tuned.safetensors")
    ids, kept = torch.tensor([[5, 9, 200]]), LanguageModel.load(tmp_path / "tuned.safetensors")
    assert torch.equal(kept.model(ids)[0], tuned["model"](ids)[0])
    assert not torch.allclose(kept.model(ids)[0], hub.load_model(chat_model)(ids)[0], atol=0.01)


def test_bad_input_gets_a_message_before_any_training(run_here, chat_model, tiny_bert, capsys):
    with pytest.raises(SystemExit, match="Use a GPT-2 or a Llama"):
        run_here("post_training.py", "--model", tiny_bert)
    for options in ["--out", "file"], ["--model", chat_model, "--out", "missing/file"]:
        with pytest.raises(SystemExit):
            run_here("post_training.py", *options)
        assert "--out needs" in capsys.readouterr().err
