"""Classify texts by asking a language model, and set that beside CBOW and fine-tuning.

python examples/classify_by_prompting.py [--data DATA] [--words terrible,great]

No weight changes in prompting. The model reads a few examples, or none, and then a text. The label
whose word is likeliest to come next wins. With --data this downloads two models and takes some
minutes. Without, a small model that is pretrained here stands in for both.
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

parser = argparse.ArgumentParser(description="Prompting against CBOW and fine-tuning.")
parser.add_argument("--data")
parser.add_argument("--model", help="with --data, HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--fine-tune", help="with --data, intfloat/e5-small-v2. none skips it")
parser.add_argument("--words", default="terrible,great", help="one for each label, in sorted order")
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
    """A real model met such verdicts on the web. This one needs them in its text."""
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
    # A model favours some words whatever it reads. Other texts, without labels, show by how much.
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
            f"this needs a {args.split} split with one label to a text, and one of --words for "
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
            results[f"prompting with {shots} examples, less its bias"] = fair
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
