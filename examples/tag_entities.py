"""Named entity recognition: find the people, places and organisations in sentences.

python examples/tag_entities.py [--data FOLDER] [--model HUB_ID_OR_FOLDER]

The model predicts a tag for each word. B-PER begins a person's name, I-PER continues the name, and
O marks a word outside any entity.

FOLDER has train.txt, valid.txt and test.txt. Each line has a word first and its tag last, and a
blank line follows each sentence. Without --model, a BiLSTM is trained from scratch. Without --data,
the sentences are synthetic.
"""

import argparse
import math
import random
import re
import sys
from pathlib import Path

from rich.progress import track

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import hub, nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from tinygrad_nlp.text import Vocabulary

parser = argparse.ArgumentParser(description="Tag named entities, and report the F1 score.")
parser.add_argument("--data", type=Path, help="a folder with train.txt, valid.txt and test.txt")
parser.add_argument(
    "--model", help="a pretrained encoder, such as sentence-transformers/all-MiniLM-L6-v2"
)
parser.add_argument("--epochs", type=int, help="by default 2 with --model, and 8 without")
parser.add_argument("--lr", type=float, help="by default 2e-4 with --model, and 1e-2 without")
args = parser.parse_args()
epochs, lr = args.epochs or (2 if args.model else 8), args.lr or (2e-4 if args.model else 1e-2)
torch.manual_seed(0)
rng = random.Random(0)
BATCH, NO_TAG = 32, -100
MAX_WORDS, MAX_PIECES = 125, 4  # so that a sentence fits in BERT's 512 tokens

Sentence = list[tuple[str, str]]  # each word with its tag


def read(path: Path) -> list[Sentence]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        sys.exit(f"Error: cannot read {path} as UTF-8 text: {error}")
    sentences = [[]]
    for number, fields in enumerate(map(str.split, lines), 1):
        if not fields or fields[0] == "-DOCSTART-":
            sentences.append([])
        elif len(fields) > 1 and re.fullmatch("O|[BIESLU]-.+", fields[-1]):
            sentences[-1].append((fields[0], fields[-1]))
        else:
            sys.exit(f"Error: {path}, line {number}: expected a word and a tag, such as O or B-PER")
    parts = [
        whole[at : at + MAX_WORDS] for whole in sentences for at in range(0, len(whole), MAX_WORDS)
    ]
    return parts or sys.exit(f"Error: {path} has no sentences")


def made_up() -> Sentence:
    """The names are random syllables, so only the context shows what kind of entity one is."""
    templates = ["PER flew to LOC", "in LOC , PER met PER", "ORG hired PER", "PER left ORG for ORG"]
    sentence = []
    for word in rng.choice(templates).split():
        if not word.isupper():
            sentence.append((word, "O"))
            continue
        for prefix in rng.choice(["B", "BI"]):
            name = "".join(rng.choices(["ba", "do", "ki", "lu", "me", "ra", "so", "vi"], k=3))
            sentence.append((name.title(), f"{prefix}-{word}"))
    return sentence


if args.data:
    train, valid, test = (read(args.data / f"{name}.txt") for name in ("train", "valid", "test"))
else:
    train, valid, test = ([made_up() for _ in range(count)] for count in (400, 100, 100))
tags = sorted({tag for sentence in train for _, tag in sentence})


def padded(rows: list[list[int]], filler: int = 0) -> torch.Tensor:
    return pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=filler)


def shape(word: str) -> str:
    """The pattern of capitals, small letters and digits. For example, McCain-2 gives XxXx-0."""
    marks = (
        "X" if c.isupper() else "x" if c.islower() else "0" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


class BiLSTM(nn.Module):
    """Most names are new at test time, so it also reads each word's prefix, suffix and shape."""

    FEATURES = (str.lower, lambda word: word[:3], lambda word: word[-3:], shape)
    length = len

    def __init__(self) -> None:
        super().__init__()
        words = [word for sentence in train for word, _ in sentence]
        self.vocabularies = [Vocabulary.build([map(f, words)], min_freq=2) for f in self.FEATURES]
        self.tables = nn.ModuleList(nn.Embedding(len(each), 48) for each in self.vocabularies)
        for table in self.tables:
            nn.init.normal_(table.weight, std=0.1)
        self.lstm = nn.LSTM(4 * 48, 96, batch_first=True, bidirectional=True)
        self.dropout, self.dim = nn.Dropout(0.5), 2 * 96

    def forward(self, sentences: list[list[str]]) -> torch.Tensor:
        columns = [
            table(padded([vocabulary.encode(map(feature, words)) for words in sentences]))
            for feature, vocabulary, table in zip(self.FEATURES, self.vocabularies, self.tables)
        ]
        x, lengths = self.dropout(torch.cat(columns, -1)), list(map(len, sentences))
        # Packed, so that the backward direction starts at the last word, and not in the padding.
        states, _ = self.lstm(pack_padded_sequence(x, lengths, True, enforce_sorted=False))
        return self.dropout(pad_packed_sequence(states, batch_first=True)[0])


class Pretrained(nn.Module):
    """A pretrained encoder. It reads subwords, and each word gets its first subword's vector."""

    def __init__(self) -> None:
        super().__init__()
        self.body, self.tokenizer = hub.load_model(args.model), hub.load_tokenizer(args.model)
        self.dim = self.body.tokens.embedding_dim

    def pieces(self, word: str) -> list[int]:
        return self.tokenizer.encode(" " + word)[:MAX_PIECES] or self.tokenizer.encode("?")

    def length(self, sentence: Sentence) -> int:
        return sum(len(self.pieces(word)) for word, _ in sentence)

    def forward(self, sentences: list[list[str]]) -> torch.Tensor:
        rows, firsts = [], []
        for words in sentences:
            ids = list(self.tokenizer.before)
            firsts.append([])
            for word in words:
                firsts[-1].append(len(ids))
                ids += self.pieces(word)
            rows.append(ids + self.tokenizer.after)
        vectors = self.body.vectors(padded(rows), padded([[1] * len(ids) for ids in rows]))
        return vectors[torch.arange(len(rows))[:, None], padded(firsts)]


try:
    reader = Pretrained() if args.model else BiLSTM()
except InputError as error:
    sys.exit(f"Error: {error}")
model = nn.Sequential(reader, nn.Linear(reader.dim, len(tags)))  # logits (batch, words, tags)


def batches(sentences: list[Sentence]) -> list[list[Sentence]]:
    """Each batch has sentences of similar length, to reduce padding."""
    ordered = sorted(sentences, key=lambda sentence: reader.length(sentence) + 3 * rng.random())
    starts = range(0, len(ordered), BATCH)
    return [ordered[at : at + BATCH] for at in rng.sample(starts, len(starts))]


def scores_of(batch: list[Sentence]) -> torch.Tensor:
    return model([[word for word, _ in sentence] for sentence in batch])


@torch.no_grad()
def tagged(batch: list[Sentence]) -> list[Sentence]:
    model.eval()
    rows = zip(batch, scores_of(batch).argmax(-1).tolist())
    return [[(word, tags[id]) for (word, _), id in zip(sentence, ids)] for sentence, ids in rows]


def entities(sentence: Sentence) -> list[tuple[int, int, str]]:
    """The start, end and kind of each entity.

    An I- tag that does not continue an entity begins a new one, as in the CoNLL evaluation script.
    """
    found, unfinished = [], None
    for at, (_, tag) in enumerate(sentence):
        prefix, _, kind = tag.partition("-")
        if prefix in "IEL" and kind == unfinished:
            found[-1] = (found[-1][0], at + 1, kind)
        elif kind:
            found.append((at, at + 1, kind))
        unfinished = kind if prefix in "BI" else None
    return found


def entity_f1(sentences: list[Sentence]) -> float:
    """F1 over entities. An entity is correct only if its start, end and kind are all correct.

    Accuracy over words would look too good, because most words have the tag O.
    """
    right = guessed_or_true = 0
    for batch in batches(sentences):
        for truth, guess in zip(map(entities, batch), map(entities, tagged(batch))):
            right += len(set(truth) & set(guess))
            guessed_or_true += len(truth) + len(guess)
    return 2 * right / max(guessed_or_true, 1)


steps = epochs * math.ceil(len(train) / BATCH)
optimizer = torch.optim.AdamW(model.parameters(), lr)
schedule = torch.optim.lr_scheduler.WarmupDecayLR(optimizer, steps // 10, steps)

for epoch in range(1, epochs + 1):
    model.train()
    for batch in track(batches(train), f"Epoch {epoch}/{epochs}", transient=True):
        targets = padded([[tags.index(tag) for _, tag in sentence] for sentence in batch], NO_TAG)
        loss = F.cross_entropy(
            scores_of(batch).flatten(0, 1), targets.flatten(), ignore_index=NO_TAG
        )
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    print(f"epoch {epoch}: validation entity F1 {entity_f1(valid):.2%}", flush=True)

for sentence in tagged(rng.sample(test, min(len(test), 4))):
    words = [word for word, _ in sentence]
    print(f"\n{' '.join(words)!r}")
    for start, end, kind in entities(sentence):
        print(f"  {kind!r}: {' '.join(words[start:end])!r}")
print(f"\ntest entity F1 {entity_f1(test):.2%}")
