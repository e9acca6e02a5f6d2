"""The classifiers' defaults against TF-IDF and a linear SVM, on whole data sets and on samples.

python examples/benchmarks/accuracy.py --data FOLDER [--split validation] [NAME ...]

Both sides get the same training rows. Ours holds a tenth of them out, unless the data set has
validation rows of its own. Use --split validation when you are choosing defaults.
"""

import argparse
import json
import logging
import statistics
from pathlib import Path

import joblib
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from tinygrad_nlp.data import Dataset, Split, load_dataset
from tinygrad_nlp.data.dataset import hold_out
from tinygrad_nlp.recipes.classification import train

NAMES = ["banking77", "sst5", "rotten_tomatoes", "imdb/train.csv.gz"]


def cut(data: Dataset, size: int, seed: int, split: str) -> Dataset:
    """`size` training rows, or all for 0, and as its test split the rows to score."""
    if not size and split == "test":
        return data
    rows = np.random.default_rng(seed).permutation(len(data.train))[: size or None]
    kept, validation = hold_out(data.train.take(rows.tolist()), 1, seed, data.name)
    return Dataset(data.name, kept, validation, data.splits[split], held_out=True)


def accuracy(data: Dataset, model: str, seed: int, settings: dict) -> float:
    logging.disable(logging.WARNING)
    if model == "majority":
        return max(map(data.test.labels.count, set(data.test.labels))) / len(data.test)
    if model != "peer":
        return train(data, model=model, seed=seed, **settings).test.accuracy
    extra = data.validation if data.held_out else Split([], [])
    peer = make_pipeline(TfidfVectorizer(), LinearSVC())
    peer.fit(data.train.texts + extra.texts, data.train.labels + extra.labels)
    return peer.score(data.test.texts, data.test.labels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--models", default="cbow,deep-cbow,dan,lstm")
    parser.add_argument("--sizes", default="200,800,3000,0", help="0 stands for all rows")
    parser.add_argument("--seeds", type=int, default=3, help="each draws its own sample")
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"lr": 0.1}')
    args = parser.parse_args()
    models = ["majority", "peer", *args.models.split(",")]

    logging.disable(logging.WARNING)
    print("| Data | Rows |", " | ".join(models), "|\n" + "|---" * (2 + len(models)) + "|")
    for name in args.names:
        data = load_dataset(args.data / name)
        for size in map(int, args.sizes.split(",")):
            samples = [cut(data, size, seed, args.split) for seed in range(args.seeds)]
            scores = joblib.Parallel(-1)(
                joblib.delayed(accuracy)(sample, model, seed, args.settings)
                for model in models
                for seed, sample in enumerate(samples)
            )
            means = [statistics.mean(part) for part in np.split(np.array(scores), len(models))]
            cells = [name.partition("/")[0], f"{size:,}" if size else "all"]
            print(
                "|", " | ".join([*cells, *(f"{100 * mean:.1f}" for mean in means)]), "|", flush=True
            )
