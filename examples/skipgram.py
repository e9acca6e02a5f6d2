"""Learn word vectors with skip-gram, pair by pair, and print some neighbours.

python examples/skipgram.py [--corpus FILE] [--loss negative|softmax] [--words for lambda]

`tinygrad-nlp vectors train` minimizes the same loss, but is many times faster.
"""

import argparse
import sys

import tinygrad_nlp as torch
from tinygrad_nlp.data import load_corpus
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.recipes.vectors import WordVectors, read_words
from tinygrad_nlp.text.windows import context_pairs, draw_noise, keep_probabilities, subsample

parser = argparse.ArgumentParser(description="Train skip-gram word vectors, pair by pair.")
parser.add_argument("--corpus", help="by default, Python's own manual")
parser.add_argument("--loss", choices=["negative", "softmax"], default="negative")
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--words", nargs="+", default=["integer", "exception", "loop", "tuple"])
args = parser.parse_args()
torch.manual_seed(0)
WINDOW, NEGATIVES, BATCH, RATE = 5, 5, 256, 0.05

# 1. The data: documents of word ids. No labels are needed, since the targets are words too.
try:
    documents, words = read_words(load_corpus(args.corpus), min_count=5)
except InputError as error:
    sys.exit(f"Error: {error}")
counts = documents.counts(len(words))
print(f"{len(documents.ids):,} words, vocabulary size {len(words):,}")

# 2. The model: a centre vector and a context vector for each word.
model = SkipGram(len(words), dim=50)
optimizer = torch.optim.SGD(model.parameters(), lr=RATE)

# 3. Training: make each centre word predict the words around it.
for epoch in range(args.epochs):
    thinned = subsample(documents, keep_probabilities(counts))  # drop many frequent words
    centres, contexts = map(torch.tensor, context_pairs(thinned, WINDOW))
    noise = torch.tensor(draw_noise(counts, len(centres), NEGATIVES))
    batches, total = torch.randperm(len(centres)).split(BATCH), 0.0
    for step, rows in enumerate(batches):
        done = (epoch + step / len(batches)) / args.epochs
        optimizer.param_groups[0]["lr"] = RATE * (1 - done)
        if args.loss == "softmax":
            loss = model.softmax_loss(centres[rows], contexts[rows])
        else:
            loss = model.negative_sampling_loss(centres[rows], contexts[rows], noise[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(f"epoch {epoch + 1}: loss {total / max(len(centres), 1):.3f} for each pair")

# 4. The result: words that occur in similar contexts have similar vectors.
vectors = WordVectors(words, model.centre.weight.detach())
for word in [word for word in args.words if word in vectors] or words[len(words) // 20 :][:4]:
    print(f"near {word}:", ", ".join(neighbour.word for neighbour in vectors.similar(word, 6)))
