"""Post-training of a chat model: LoRA, instruction tuning, and then DPO on preferences.

python examples/post_training.py [--model HuggingFaceTB/SmolLM2-135M-Instruct] [--out FILE]

The model reads a sentence and a question. We want it to answer in JSON, and to answer "unknown" if
the sentence does not contain the answer. Code can check both, so we can measure the effect of each
stage. The data is made from templates that were written by a model. Without --model, this runs
offline, and first pretrains a tiny Llama.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import tokenizers

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import hub, nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import Llama
from tinygrad_nlp.recipes.language import LanguageModel

# 1. THE TASK. A sentence gives two of three facts. Half of the questions ask for the missing fact.
NAMES = ["Ada", "Ben", "Cleo", "Dev", "Eve", "Finn", "Gina", "Hugo", "Iris", "Jon", "Kim", "Leo"]
ASKS = {"lives in": "Where does # live?", "eats": "What does # eat?", "plays": "What does # play?"}
WORDS = {
    "lives in": "Paris Rome Tokyo Cairo Lima Oslo Delhi Berlin Madrid Seoul",
    "eats": "rice bread soup fish beans pasta cheese eggs apples salad",
    "plays": "chess tennis golf piano drums soccer cards violin hockey flute",
}
# Each split has its own words. So the model must read the sentence, and cannot recall the answer.
SPLITS = {"train": slice(0, 6), "validation": slice(6, 8), "test": slice(8, 10), "all": slice(10)}
FORMAT = re.compile(r'\{"answer": "[^"]+"\}')


class Question(NamedTuple):
    text: str
    truth: str | None  # None if the sentence does not contain the answer
    guess: str  # an answer that ignores the sentence: the first word in its list in WORDS


def made_up(split: str, count: int) -> list[Question]:
    rng, questions = random.Random(split), {}
    while len(questions) < count:
        name, verbs = rng.choice(NAMES), rng.sample(list(WORDS), 3)
        words = [rng.choice(WORDS[verb].split()[SPLITS[split]]) for verb in verbs]
        at = [0, 2, 1, 2][len(questions) % 4]  # 2 is the fact that is left out
        text = f"# {verbs[0]} {words[0]} and {verbs[1]} {words[1]}. {ASKS[verbs[at]]}"
        text, truth = text.replace("#", name), words[at] if at < 2 else None
        questions.setdefault(text, Question(text, truth, WORDS[verbs[at]].split()[0]))
    return list(questions.values())


def as_json(word: str | None) -> str:
    return json.dumps({"answer": word or "unknown"})


# 2. CHATS. A chat model only continues text. Its chat template turns the messages into one text,
# with special tokens that say who speaks. An answer ends with a special token too. The model must
# learn to generate that token, or it would never stop.
class Chat(NamedTuple):
    prompt: list[int]
    answer: list[int]


def encode(tokenizer: hub.HubTokenizer, question: str, answer: str = "") -> Chat:
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    prompt = tokenizer.encode_chat(messages)
    whole = tokenizer.encode_chat([*messages, {"role": "assistant", "content": answer}])
    if tokenizer.decode(
        whole[-1:]
    ).isspace():  # some templates put a line break after the end token
        whole.pop()
    return Chat(prompt, whole[len(prompt) :])


@torch.no_grad()
def reply(model: Llama, tokenizer: hub.HubTokenizer, question: str) -> str:
    """Greedy decoding: take the most likely token each time, until the token that ends answers."""
    ids, (*_, end) = encode(tokenizer, question)
    said, cache = [], None
    while len(said) < 16:
        vectors, cache = model.encode(torch.tensor([ids]), cache)
        ids = [model.scores(vectors[0, -1]).argmax().item()]
        if ids == [end]:
            break
        said += ids
    return tokenizer.decode(said)


def evaluate(stage: str, model: Llama, tokenizer: hub.HubTokenizer, questions: list[Question]):
    replies = [(each, reply(model, tokenizer, each.text)) for each in questions]
    checks = {
        "in the format": [bool(FORMAT.fullmatch(said)) for _, said in replies],
        "names the fact": [q.truth in said for q, said in replies if q.truth],  # in any format
        "exactly the fact": [said == as_json(q.truth) for q, said in replies if q.truth],
        "unknown if not told": [said == as_json(None) for q, said in replies if not q.truth],
    }
    print(stage, *(f"{q.text:<68}{said!r}" for q, said in replies[:4]), sep="\n  ")
    print(", ".join(f"{name} {sum(ok)}/{len(ok)}" for name, ok in checks.items()), end="\n\n")


# 3. LORA (Hu et al., 2021). Training with Adam needs three more numbers for each weight: its
# gradient and two running means. Low-rank adaptation (LoRA) saves most of that memory. We freeze
# each matrix W, and learn only a change to it: W + up @ down. Both new matrices are thin, so their
# product has a low rank. That is enough, because the change that we need is simple.
class LoRA(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int = 8) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))  # so we start from W itself

    def forward(self, x):
        return self.frozen(x) + F.linear(F.linear(x, self.down), self.up)

    def merged(self) -> nn.Linear:
        """One plain layer with the same outputs. So LoRA costs no extra time after training."""
        self.frozen.weight = nn.Parameter(self.frozen.weight + self.up @ self.down)
        return self.frozen


def replace_layers(model: Llama, change) -> None:
    for block in model.blocks:
        for name in "query", "key", "value", "output":
            setattr(block.attention, name, change(getattr(block.attention, name)))


# 4. INSTRUCTION TUNING, also called supervised fine-tuning (SFT). We use the usual next-token loss,
# but only on the answers. We do not want the model to learn to write questions.
def log_probabilities(model: Llama, chats: list[Chat]) -> torch.Tensor:
    """log p(answer | prompt) for each chat: the sum over the answer's tokens."""
    rows = [torch.tensor(chat.prompt + chat.answer) for chat in chats]
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True)  # no token sees the padding after it
    is_answer = torch.zeros(ids.shape, dtype=torch.bool)
    for row, (prompt, answer) in enumerate(chats):
        is_answer[row, len(prompt) : len(prompt) + len(answer)] = True
    # The vector at each position predicts the next token. We need logits only for the answers.
    vectors, _ = model.encode(ids[:, :-1])
    scores = model.scores(vectors[is_answer[:, 1:]])
    losses = F.cross_entropy(scores, ids[is_answer], reduction="none")
    return -torch.stack([part.sum() for part in losses.split([len(c.answer) for c in chats])])


def answer_loss(model: Llama, chats: list[Chat]) -> torch.Tensor:
    return -log_probabilities(model, chats).sum() / sum(len(chat.answer) for chat in chats)


def train(model: Llama, loss_of, examples: list, batch_size: int, lr: float) -> None:
    """One pass over the examples, while the learning rate falls to 0."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, lr)
    for start in range(0, len(examples), batch_size):
        optimizer.param_groups[0]["lr"] = lr * (1 - start / len(examples))
        optimizer.zero_grad()
        loss_of(model, examples[start : start + batch_size]).backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()


def demonstration(question: Question, rng: random.Random) -> str:
    """Real training answers have flaws. So 70% of ours guess when they should say "unknown"."""
    return as_json(question.truth or (question.guess if rng.random() < 0.7 else None))


# 5. DPO, direct preference optimization (Rafailov et al., 2023). Instruction tuning copies the
# flaws of its data, and cannot show the model a bad answer. A preference can do that: it is a pair
# of a chosen answer and a rejected answer. The reward of an answer measures how much more likely it
# is now than under the reference model, which is the model before DPO. The loss is low if the
# chosen answer has a higher reward than the rejected answer.
class Preference(NamedTuple):
    chosen: Chat
    rejected: Chat
    reference: list[float]  # both log-probabilities before DPO, so we need no second model


@torch.no_grad()
def preference(model: Llama, tokenizer: hub.HubTokenizer, question: Question) -> Preference:
    """The correct fact is preferred to "unknown", and "unknown" is preferred to a guess.

    Without the first kind of preference, the model would learn to always answer "unknown".
    """
    words = question.truth, None if question.truth else question.guess
    chosen, rejected = (encode(tokenizer, question.text, as_json(word)) for word in words)
    # The loss falls if the rejected answer becomes unlikely, for any reason. The model could
    # simply forget the closing "}, which good answers need too. So we cut the rejected answer
    # after its first wrong token.
    at = next(at for at, id in enumerate(rejected.answer) if id != chosen.answer[at])
    rejected = Chat(rejected.prompt, rejected.answer[: at + 1])
    return Preference(chosen, rejected, log_probabilities(model, [chosen, rejected]).tolist())


def dpo_loss(model: Llama, batch: list[Preference], beta: float = 0.2) -> torch.Tensor:
    """A larger beta needs a smaller change, so the model stays closer to the reference model."""
    chats = [chat for each in batch for chat in (each.chosen, each.rejected)]
    now = log_probabilities(model, chats).view(-1, 2)
    rewards = beta * (now - torch.tensor([each.reference for each in batch]))
    return -F.logsigmoid(rewards[:, 0] - rewards[:, 1]).mean()


# 6. A TINY MODEL, so that this runs with no download. Like a real model, it has seen such JSON
# before, but it mostly answers in plain words.
def tiny_chat_model() -> tuple[Llama, hub.HubTokenizer]:
    rng, questions = random.Random(0), made_up("all", 4000)
    answers = [as_json(q.truth or rng.choice([None, q.guess])) for q in questions]
    for at in rng.sample(range(4000), 2400):
        answers[at] = f"It is {questions[at].truth or questions[at].guess}."
    pieces, texts = tokenizers.ByteLevelBPETokenizer(), [q.text for q in questions] + answers
    pieces.train_from_iterator(texts, special_tokens=["<end>"], show_progress=False)
    template = "{% for m in messages[1:] %}{{ m.content }}<end>{% endfor %}"
    with tempfile.TemporaryDirectory() as folder:
        pieces.save(f"{folder}/tokenizer.json")
        Path(folder, "config.json").write_text("{}")
        Path(folder, "chat_template.jinja").write_text(template)
        tokenizer = hub.load_tokenizer(folder)
    model = Llama(pieces.get_vocab_size(), 64)
    nn.init.normal_(model.tokens.weight, std=0.2)  # such a small model needs larger embeddings
    chats = [encode(tokenizer, q.text, answer) for q, answer in zip(questions, answers)]
    train(model, answer_loss, chats, batch_size=16, lr=3e-3)
    return model, tokenizer


# 7. TRY IT. Look at every score, not only the one that a stage should improve. DPO increases the
# difference between two answers, but both may become less likely. So DPO can damage what the model
# learned in instruction tuning.
if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="LoRA, instruction tuning, and DPO.")
    parser.add_argument("--model", help="the Hub id or folder of a Llama that can chat")
    parser.add_argument("--out", type=Path, help="save the fine-tuned --model to this file")
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    args = parser.parse_args()
    if args.out and not (args.model and args.out.parent.is_dir() and not args.out.is_dir()):
        parser.error("--out needs --model, and must name a file in a folder that exists")
    torch.manual_seed(0)
    rng, questions, held_out = random.Random(0), made_up("train", 240), made_up(args.split, 48)
    sft_lr, dpo_lr = (3e-3, 1e-3) if args.model else (1e-2, 3e-3)
    try:
        if args.model:
            loaded = LanguageModel.load(args.model)
            if not isinstance(model := loaded.model, Llama):
                raise InputError(
                    f"{args.model} is not a Llama. This example needs a Llama's layers."
                )
            tokenizer = hub.load_tokenizer(args.model)
        else:
            model, tokenizer = tiny_chat_model()
        evaluate("Before", model, tokenizer, held_out)
    except InputError as error:
        sys.exit(f"Error: {error}")

    model.requires_grad_(False)
    replace_layers(model, LoRA)
    tuned = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    print(f"LoRA trains {tuned:,} of {sum(w.numel() for w in model.parameters()):,} weights.\n")
    chats = [encode(tokenizer, q.text, demonstration(q, rng)) for q in questions[:144]]
    train(model, answer_loss, chats, batch_size=6, lr=sft_lr)
    evaluate("After instruction tuning", model, tokenizer, held_out)

    preferences = [preference(model, tokenizer, question) for question in questions[144:]]
    train(model, dpo_loss, preferences, batch_size=6, lr=dpo_lr)
    replace_layers(model, LoRA.merged)
    evaluate("After DPO", model, tokenizer, held_out)
    if args.out:
        loaded.save(args.out)
        print(f"Try: tinygrad-nlp lm generate {args.out} --chat --system 'Be brief.' --prompt ...")
