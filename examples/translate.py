"""Machine translation with an encoder-decoder transformer, which predicts one word at a time.

python examples/translate.py [--data FOLDER] [--plot attention.png]

FOLDER has train.de, train.en, valid.de, valid.en, test.de and test.en. Each line is a tokenized
sentence, and its translation is on the same line of the other file. Without --data, the sentences
are synthetic. This needs the extra `examples`, for sacrebleu and matplotlib.
"""

import argparse
import math
import random
import sys
from pathlib import Path

import sacrebleu
from matplotlib.figure import Figure
from rich.progress import track

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.text import Vocabulary

parser = argparse.ArgumentParser(description="Train a translator, and report its BLEU score.")
parser.add_argument("--data", type=Path, help="a folder with train.de, train.en and so on")
parser.add_argument("--source", default="de", help="the file extension of the source language")
parser.add_argument("--target", default="en", help="the file extension of the target language")
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--lr", type=float, default=2e-3)
parser.add_argument("--beam", type=int, default=5, help="the beam width of the search")
parser.add_argument("--plot", type=Path, default="attention.png")
args = parser.parse_args()
if args.beam < 1 or not args.plot.parent.is_dir():
    sys.exit("Error: --beam must be 1 or more, and --plot a file in a folder that exists")
torch.manual_seed(0)
rng = random.Random(0)
DIM, BATCH, MAX_WORDS = 128, 64, 100  # training leaves longer sentences out
START, END = "<start of text>", "<end of text>"  # no real token has a space in it

Pair = tuple[list[str], list[str]]


def read(split: str) -> list[Pair]:
    paths, sides = [args.data / f"{split}.{ending}" for ending in (args.source, args.target)], []
    for path in paths:
        try:
            sides.append(
                [line.split() for line in path.read_text("utf-8-sig").rstrip().split("\n")]
            )
        except (OSError, UnicodeError) as error:
            sys.exit(f"Error: cannot read {path} as UTF-8 text: {error}")
    if len(sides[0]) != len(sides[1]):
        sys.exit(f"Error: {paths[0]} has {len(sides[0])} lines, but {paths[1]} has {len(sides[1])}")
    return [pair for pair in zip(*sides) if all(pair)] or sys.exit(f"Error: {paths[0]} is empty")


def made_up() -> Pair:
    """German puts this verb last, so the translator has to look ahead for it."""
    who = {"die katze": "the cat", "der hund": "the dog", "das kind": "the child", "er": "he"}
    when = {"heute": "today", "gestern": "yesterday", "oft": "often", "wieder": "again"}
    what = {"brot": "bread", "den kuchen": "the cake", "fisch": "fish", "eine nuss": "a nut"}
    done = {"gesehen": "seen", "gegessen": "eaten", "gefunden": "found", "gekauft": "bought"}
    a, b, c, d = (rng.choice(list(each)) for each in (who, when, what, done))
    return f"{a} hat {b} {c} {d} .".split(), f"{who[a]} has {done[d]} {what[c]} {when[b]} .".split()


if args.data:
    train, valid, test = map(read, ("train", "valid", "test"))
else:
    pairs = [made_up() for _ in range(1500)]
    valid, test = pairs[:20], pairs[20:40]
    train = [pair for pair in pairs if pair not in valid + test]
train = [pair for pair in train if max(map(len, pair)) <= MAX_WORDS]
sources, targets = (Vocabulary.build([[START, END] * 2, *side], min_freq=2) for side in zip(*train))


def as_ids(vocabulary: Vocabulary, sentences: list[list[str]]) -> torch.Tensor:
    rows = [torch.tensor(vocabulary.encode([START, *words, END])) for words in sentences]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True)


class Translator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.source_table = nn.Embedding(len(sources), DIM)
        self.target_table = nn.Embedding(len(targets), DIM)  # the output layer too
        for table in (self.source_table, self.target_table):
            nn.init.normal_(table.weight, std=DIM**-0.5)
        self.transformer = nn.Transformer(DIM, 4, 2, 2, 4 * DIM, batch_first=True, norm_first=True)

    def embed(self, table: nn.Embedding, ids: torch.Tensor) -> torch.Tensor:
        """Each word's embedding, plus a sinusoidal position encoding."""
        angles = torch.arange(ids.shape[1])[:, None] / 10_000 ** (torch.arange(0, DIM, 2) / DIM)
        waves = torch.cat([angles.sin(), angles.cos()], -1)
        return F.dropout(table(ids) * math.sqrt(DIM) + waves, 0.1, self.training)

    def encode(self, source: torch.Tensor) -> torch.Tensor:
        x = self.embed(self.source_table, source)
        return self.transformer.encoder(x, src_key_padding_mask=source == sources.pad_id)

    def decode(
        self, so_far: torch.Tensor, memory: torch.Tensor, source: torch.Tensor
    ) -> torch.Tensor:
        """A vector for each target word. It sees the whole source, but no later target word."""
        return self.transformer.decoder(
            self.embed(self.target_table, so_far),
            memory,
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(so_far.shape[1]),
            memory_key_padding_mask=source == sources.pad_id,
        )

    def scores(self, vectors: torch.Tensor) -> torch.Tensor:
        return F.linear(vectors, self.target_table.weight)


def batches(pairs: list[Pair]) -> list[list[Pair]]:
    """Each batch has sentences of similar length, to reduce padding."""
    ordered = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]) + 4 * rng.random())
    starts = range(0, len(ordered), BATCH)
    return [ordered[at : at + BATCH] for at in rng.sample(starts, len(starts))]


def loss_of(batch: list[Pair], smoothing: float = 0.0) -> torch.Tensor:
    """Teacher forcing: each word is predicted from the true words before it, all at once."""
    source, target = map(as_ids, (sources, targets), zip(*batch))
    vectors = model.decode(target[:, :-1], model.encode(source), source)
    is_word = target[:, 1:] != targets.pad_id
    scores = model.scores(vectors[is_word])
    return F.cross_entropy(scores, target[:, 1:][is_word], label_smoothing=smoothing)


@torch.no_grad()
def translate(words: list[str], width: int) -> list[str]:
    """Beam search: keep the `width` most likely partial translations. Width 1 is greedy search."""
    source, (start, end) = as_ids(sources, [words]), targets.encode([START, END])
    memory, finished = model.encode(source), []
    beam, totals = torch.tensor([[start]]), torch.zeros(1)
    while len(beam):
        rows = len(beam)
        vectors = model.decode(beam, memory.expand(rows, -1, -1), source.expand(rows, -1))
        next_words = model.scores(vectors[:, -1]).log_softmax(-1)
        next_words[:, [targets.pad_id, targets.unk_id, start]] = -math.inf
        room = min(width - len(finished), len(targets) - 3)
        totals, best = (totals[:, None] + next_words).flatten().topk(room)
        beam = torch.cat([beam[best // len(targets)], best[:, None] % len(targets)], 1)
        is_done = (beam[:, -1] == end) | (beam.shape[1] > 2 * len(words) + 10)
        # Divide by the length. Every word lowers the total, so short translations would always win.
        finished += zip((totals[is_done] / (beam.shape[1] - 1)).tolist(), beam[is_done].tolist())
        beam, totals = beam[~is_done], totals[~is_done]
    return targets.decode(id for id in max(finished)[1] if id not in (start, end))


def bleu(pairs: list[Pair], width: int) -> float:
    guesses = [
        translate(source, width) for source, _ in track(pairs, "Translating", transient=True)
    ]
    truths = [" ".join(target) for _, target in pairs]
    metric = sacrebleu.BLEU(tokenize="none", force=True)  # the text is tokenized already
    return metric.corpus_score(list(map(" ".join, guesses)), [truths]).score


@torch.no_grad()
def draw_attention(words: list[str], translation: list[str]) -> None:
    """Draw the last decoder layer's attention to the source words, averaged over its heads."""
    attention, calls = model.transformer.decoder.layers[-1].multihead_attn, []
    source, target = as_ids(sources, [words]), as_ids(targets, [translation])
    with attention.register_forward_pre_hook(lambda _, inputs: calls.append(inputs)):
        model.decode(target[:, :-1], model.encode(source), source)
    _, weights = attention(*calls[0][:3])
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(weights[0].tolist(), cmap="Blues", vmin=0), label="attention")
    axes.set_xticks(range(len(words) + 2), [START, *words, END], rotation=90, parse_math=False)
    axes.set_yticks(range(len(translation) + 1), [*translation, END], parse_math=False)
    figure.savefig(args.plot)


model = Translator()
steps = args.epochs * math.ceil(len(train) / BATCH)
optimizer = torch.optim.AdamW(model.parameters(), args.lr, betas=(0.9, 0.98))
schedule = torch.optim.lr_scheduler.WarmupDecayLR(optimizer, steps // 10, steps)

for epoch in range(1, args.epochs + 1):
    model.train()
    for batch in track(batches(train), f"Epoch {epoch}/{args.epochs}", transient=True):
        optimizer.zero_grad()
        loss_of(batch, smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        losses = [loss_of(batch).item() for batch in batches(valid)]
    print(f"epoch {epoch}: validation loss {sum(losses) / len(losses):.3f}", flush=True)

for source, target in test[:3]:
    shown = {"source": source, "true": target, "greedy": translate(source, 1)}
    shown["beam"] = translate(source, args.beam)
    print("", *(f"{name:>6}: {' '.join(words)!r}" for name, words in shown.items()), sep="\n")
draw_attention(test[0][0], translate(test[0][0], args.beam))
print(f"\nWrote {args.plot}")
print(f"test BLEU with greedy search: {bleu(test, 1):.1f}", flush=True)
print(f"test BLEU with a beam of {args.beam}: {bleu(test, args.beam):.1f}")
