"""Repeat a published PyTorch experiment: do hidden layers help a bag of words on film reviews?

python examples/cbow_vs_deep_cbow.py [--data FILE_OR_FOLDER_OR_HUB_ID] [--json]

This uses the settings of that experiment, not the defaults of `tinygrad-nlp train`.
"""

import argparse
import json
import sys

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import compare

REVIEWS = "cornell-movie-review-data/rotten_tomatoes"
PUBLISHED = {"cbow": (76.42, 77.58), "deep-cbow": (75.30, 75.58)}  # mean validation and test, in %

parser = argparse.ArgumentParser(description="Compare CBOW with Deep CBOW, on three seeds.")
parser.add_argument("--data", default=REVIEWS)
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--json", action="store_true")
args = parser.parse_args()

try:
    comparison = compare(
        args.data,
        models=["cbow", "deep-cbow"],
        seeds=[7, 13, 21],
        jobs=-1,
        progress=True,
        # Text
        token_pattern=r"[a-z0-9]+|[^\sa-z0-9]",
        min_freq=2,
        max_tokens=80,
        # Both models, with PyTorch's standard normal embeddings
        dim=128,
        pooling="mean",
        init_scale=1.0,
        # The deep model
        hidden_layers=3,
        hidden_dim=128,
        activation="relu",
        dropout=0.2,
        # Training. The batch size was not published.
        optimizer="adamw",
        sparse=False,
        lr=2e-3,
        weight_decay=0.01,
        schedule="constant",
        batch_size=64,
        epochs=args.epochs,
    )
except InputError as error:
    sys.exit(f"Error: {error}")

if args.json:
    print(json.dumps(comparison.to_dict(), indent=2))
else:
    print(f"{comparison}\n\nPublished means on {REVIEWS}:")
    for model, (validation, test) in PUBLISHED.items():
        print(f"{model:<10} validation {validation:.2f}%  test {test:.2f}%")
