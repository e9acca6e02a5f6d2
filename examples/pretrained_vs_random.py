"""Extrinsic evaluation of word vectors: is a classifier better if it starts from them?

python examples/pretrained_vs_random.py [--data DATA] [--vectors FILE_OR_GPT2_ID]
"""

import argparse
import statistics
import sys

from tinygrad_nlp.data import load_dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.metrics import welch_p_value
from tinygrad_nlp.recipes.classification import train

parser = argparse.ArgumentParser(description="Compare random and pretrained embeddings.")
parser.add_argument("--data", default="cornell-movie-review-data/rotten_tomatoes")
parser.add_argument("--vectors", default="distilbert/distilgpt2")
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()

accuracies = {"pretrained": [], "random": []}
try:
    data = load_dataset(args.data)
    for seed in (7, 13, 21):
        shared = {"model": "dan", "pooling": "mean", "seed": seed, "epochs": args.epochs}
        pretrained = train(data, vectors=args.vectors, **shared)
        # The same tokenizer and embedding size, so that only the initial values differ.
        tokenizer = pretrained.classifier.settings.tokenizer
        dim = pretrained.classifier.model.embedding.embedding_dim
        random = train(data, tokenizer=tokenizer, dim=dim, **shared)
        for name, result in {"pretrained": pretrained, "random": random}.items():
            accuracies[name].append((result.test or result.validation).accuracy)
            print(f"seed {seed:>2}, {name:<10} {accuracies[name][-1]:.2%}", flush=True)
except InputError as error:
    sys.exit(f"Error: {error}")

print(f"\nMean {'test' if data.test else 'validation'} accuracy on {data.name}:")
for name, scores in accuracies.items():
    print(f"  {name:<10} {statistics.mean(scores):.2%}")
print(f"Welch's t-test gives p = {welch_p_value(*accuracies.values()):.2g}.")
