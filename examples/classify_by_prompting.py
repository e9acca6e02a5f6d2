"""Classify texts by prompting a language model, and compare that with CBOW and fine-tuning.

python examples/classify_by_prompting.py [--data DATA] [--words terrible,great]

Prompting changes no weights. The model reads a few labelled examples (few-shot) or none
(zero-shot), and then a text. Each label has a word, such as "great". The prediction is the label
whose word is most likely to come next.

With --data, this downloads two models and takes some minutes. Without --data, it pretrains one
small model, and uses that for both prompting and fine-tuning.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from rich.progress import track

import tinygrad_nlp as torch
from tinygrad_nlp.data import Corpus, Dataset, load_dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes import classification, language

parser = argparse.ArgumentParser(description="Compare prompting with CBOW and fine-tuning.")
parser.add_argument("--data", help="a file, a folder or a Hub id. By default, synthetic reviews")
parser.add_argument(
    "--model",
    help="the model to prompt. With --data, the default is HuggingFaceTB/SmolLM2-135M-Instruct",
)
parser.add_argument(
    "--fine-tune",
    help="the model to fine-tune, or none. With --data, the default is intfloat/e5-small-v2",
)
parser.add_argument(
    "--words", default="terrible,great", help="a word for each label, in the labels' sorted order"
)
parser.add_argument("--template", default="Review: {}\nAll in all, it was")
parser.add_argument("--shots", type=int, nargs="+", default=[0, 8], help="examples in the prompt")
parser.add_argument("--split", default="test", choices=["validation", "test"])
args = parser.parse_args()
rng = random.Random(0)


def prompt(text: str) -> str:
    return args.template.replace("{}", text.strip())


def solved(text: str, label: str) -> str:
    return f"{prompt(text)}{word_of[label]}.\n\n"


def pretrain(data: Dataset, out: Path) -> Path:
    """Pretrain on reviews that end in a label's word. A real model saw such text on the web."""
    text = "".join(map(solved, data.train.texts, data.train.labels))
    corpus = Corpus("made-up reviews", {"train": lambda: iter([text])})
    small = {"dim": 32, "layers": 2, "context": 32, "dropout": 0, "lr": 5e-3, "epochs": 4}
    language.train(corpus, model="transformer", out=out, **small)
    return out


def accuracies_by_prompting(model: language.LanguageModel, shots: int) -> list[float]:
    rows = rng.sample(range(len(data.train)), len(data.train))
    by_label = [[row for row in rows if data.train.labels[row] == label] for label in data.labels]
    chosen = [row for one_of_each in zip(*by_label) for row in one_of_each][:shots]
    rng.shuffle(chosen)
    examples = "".join(solved(data.train.texts[row], data.train.labels[row]) for row in chosen)
    others = [data.train.texts[row] for row in rows[-100:]]
    prompts = [examples + prompt(text) for text in [*others, *split.texts]]

    answers = model.score_each(prompts, list(word_of.values()))
    answers = track(answers, f"With {shots} examples", total=len(prompts), transient=True)
    scores = torch.tensor([[each.log_probability for each in answer] for answer in answers])
    # Calibration: a model prefers some words whatever the text is. We measure that bias on other
    # texts, whose labels we do not need, and subtract it.
    bias, scores = scores[: len(others)].mean(0), scores[len(others) :]
    guesses = [
        [data.labels[id] for id in each.argmax(1).tolist()] for each in (scores, scores - bias)
    ]
    for text, guess in zip(split.texts[:2], guesses[1]):
        print(f"With {shots} examples, {word_of[guess].strip()!r}: {text!r:.80}", flush=True)
    return [sum(map(str.__eq__, each, split.labels)) / len(split) for each in guesses]


def accuracy_by_training(model: str | Path) -> float:
    return getattr(classification.train(data, model=model, progress=True), args.split).accuracy


try:
    data, words = load_dataset(args.data), [f" {word.strip()}" for word in args.words.split(",")]
    if data.multi_label or len(words) != len(data.labels) or args.split not in data.splits:
        raise InputError(
            f"this needs a {args.split} split with one label per text, and a word in --words for "
            f"each of these labels: {data.labels!r:.300}"
        )
    split, word_of, results = data.splits[args.split], dict(zip(data.labels, words)), {}
    print("The labels' words:", word_of)
    with tempfile.TemporaryDirectory() as folder:
        small = None if args.data else pretrain(data, Path(folder) / "small.safetensors")
        asked = language.LanguageModel.load(
            args.model or small or "HuggingFaceTB/SmolLM2-135M-Instruct"
        )
        for shots in args.shots:
            plain, fair = accuracies_by_prompting(asked, shots)
            results[f"prompting with {shots} examples"] = plain
            results[f"prompting with {shots} examples, calibrated"] = fair
        del asked
        results["CBOW"] = accuracy_by_training("cbow")
        if args.fine_tune != "none":
            results["fine-tuning"] = accuracy_by_training(
                args.fine_tune or small or "intfloat/e5-small-v2"
            )
except InputError as error:
    sys.exit(f"Error: {error}")

print(f"\nAccuracy on {len(split):,} {args.split} texts")
for method, accuracy in results.items():
    print(f"{accuracy:7.2%}  {method}")
