"""Extractive question answering: find the span of a passage that answers a question.

python examples/answer_questions.py --data questions.jsonl [--model HUB_ID_OR_FOLDER]

The model predicts two things: the token where the answer starts, and the token where it ends.

Each line of the data has a "question" and a "context". For evaluation it also needs "answers":
a list of texts, or {"text": [...]} as on the Hugging Face Hub. Files in SQuAD's .json format work
too, such as examples/questions.json. Without --data and --model, this runs offline: it first trains
a tiny BERT on synthetic passages.
"""

import argparse
import json
import random
import re
import string
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import tokenizers
from rich.progress import track

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import hub, nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import Bert

parser = argparse.ArgumentParser(description="Answer questions, and report exact match and F1.")
parser.add_argument("--data", type=Path, help="a .jsonl or .json file of questions")
parser.add_argument(
    "--model", help="with --data, the default is distilbert/distilbert-base-cased-distilled-squad"
)
parser.add_argument("--json", action="store_true", help="print every answer, with its position")
args = parser.parse_args()
torch.manual_seed(0)
rng = random.Random(0)
WINDOW, OVERLAP, LONGEST_ANSWER = 384, 128, 30  # in tokens, the usual values for SQuAD models


class Question(NamedTuple):
    text: str
    passage: str
    answers: list[str]


def read(path: Path) -> list[Question]:
    text = path.read_text("utf-8-sig")
    if path.suffix == ".jsonl":
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
    elif isinstance(rows := json.loads(text), dict):
        parts = [part for article in rows["data"] for part in article["paragraphs"]]
        rows = [{**row, "context": part["context"]} for part in parts for row in part["qas"]]
    questions = []
    for row in rows:
        given = row.get("answers", [])
        given = given["text"] if isinstance(given, dict) else given
        given = [each["text"] if isinstance(each, dict) else each for each in given]
        questions.append(Question(row["question"].strip(), row["context"], given))
    return questions


def made_up() -> Question:
    facts = {
        "who": ("{} found it .", ["Ada", "Ben", "Cleo", "old Dev", "young Eve"]),
        "where": ("It lay {} .", ["at home", "in the park", "under a bridge", "upstairs"]),
        "when": ("That was {} .", ["today", "last week", "at noon", "long ago"]),
    }
    answers = {ask: rng.choice(choices) for ask, (_, choices) in facts.items()}
    sentences = [facts[ask][0].format(answers[ask]) for ask in rng.sample(list(facts), 3)]
    ask = rng.choice(list(facts))
    return Question(f"{ask} ?", " ".join(sentences), [answers[ask]])


def scores_of(pairs: list[tokenizers.Encoding]) -> torch.Tensor:
    """The logits (2, pairs, tokens) for each token to be the answer's start, and to be its end."""
    ids, is_real, segments = (
        nn.utils.rnn.pad_sequence([torch.tensor(getattr(pair, part)) for pair in pairs], True)
        for part in ("ids", "attention_mask", "type_ids")
    )
    return output(bert(ids, is_real, segments)).permute(2, 0, 1)


def train_tiny_model() -> None:
    optimizer = torch.optim.AdamW([*bert.parameters(), *output.parameters()], 1e-3)
    for _ in track(range(300), "Training", transient=True, disable=args.json):
        pairs, spans = [], []
        for text, passage, (truth,) in (made_up() for _ in range(16)):
            pairs.append(pair := tokenizer.encode(text, passage))
            first = passage.index(truth)
            spans.append([pair.char_to_token(at, 1) for at in (first, first + len(truth) - 1)])
        optimizer.zero_grad()
        F.cross_entropy(scores_of(pairs).flatten(0, 1), torch.tensor(spans).T.flatten()).backward()
        optimizer.step()


@torch.no_grad()
def answer(question: Question) -> dict:
    """A long passage is read in overlapping windows. The most likely span of all is the answer."""
    asked, passage = (tokenizer.encode(text, add_special_tokens=False) for text in question[:2])
    room = min(WINDOW, bert.context) - tokenizer.num_special_tokens_to_add(True) - len(asked)
    if room < 2 or not passage:
        sys.exit(f"Error: the question {question.text!r:.80} is too long, or its passage is empty")
    passage.truncate(room, stride=min(OVERLAP, room // 2))
    spans = []
    for window in [passage, *passage.overflowing]:
        pair = tokenizer.post_process(asked, window)
        first = pair.sequence_ids.index(1)
        # In training, the first token meant "no answer in this window". So the softmax includes it.
        candidates = [0, *range(first, first + len(window))]
        starts, ends = scores_of([pair])[:, 0, candidates].softmax(-1)[:, 1:]
        both = (starts[:, None] * ends).triu().tril(LONGEST_ANSWER - 1)
        start, end = divmod(both.argmax().item(), len(window))
        spans.append((both.max().item(), window.word_ids[start], window.word_ids[end]))
    score, first_word, last_word = max(spans)
    words = tokenizer.encode(question.passage, add_special_tokens=False)  # to answer in whole words
    start, end = words.word_to_chars(first_word)[0], words.word_to_chars(last_word)[1]
    return {"answer": question.passage[start:end], "start": start, "end": end, "score": score}


def words_of(text: str) -> list[str]:
    """The words to compare. SQuAD's metrics ignore letter case, punctuation and articles."""
    bare = "".join(c for c in text.lower() if c not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def f1(guess: list[str], truth: list[str]) -> float:
    return 2 * (Counter(guess) & Counter(truth)).total() / max(len(guess) + len(truth), 1)


try:
    questions = read(args.data) if args.data else [made_up() for _ in range(50)]
except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
    sys.exit(f"Error: {args.data} must be UTF-8 JSON with question and context: {error!r:.200}")

if args.data or args.model:
    source = args.model or "distilbert/distilbert-base-cased-distilled-squad"
    try:
        bert, output = hub.load_model(source), hub.load_linear(source, "qa_outputs")
        tokenizer = hub.load_tokenizer(source).backend
    except InputError as error:
        sys.exit(f"Error: {error}")
else:
    tokenizer = tokenizers.BertWordPieceTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2})
    tokenizer.train_from_iterator(
        (" ".join(made_up()[:2]) for _ in range(200)), show_progress=False
    )
    bert, output = Bert(tokenizer.get_vocab_size(), 64, context=64, dropout=0), nn.Linear(64, 2)
    train_tiny_model()
bert.eval()

found = [answer(each) for each in track(questions, "Answering", transient=True, disable=args.json)]
if args.json:
    print(json.dumps(found))
    sys.exit()
for question, each in zip(questions[:10], found):
    print(f"{question.text!r} in {question.passage!r:.70}")
    print(f"  {each['answer']!r}, with a probability of {each['score']:.0%}")
scored = [
    (words_of(each["answer"]), list(map(words_of, question.answers)))
    for question, each in zip(questions, found)
    if question.answers
]
if scored:
    exact = sum(guess in truths for guess, truths in scored) / len(scored)
    f1s = [max(f1(guess, truth) for truth in truths) for guess, truths in scored]
    print(f"On {len(scored)} questions: exact match {exact:.2%}, F1 {sum(f1s) / len(f1s):.2%}")
