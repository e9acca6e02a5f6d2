"""One measurement, for run.py: `python worker.py FUNCTION JSON_ARGUMENTS` prints it as JSON."""

import gc
import importlib.util
import json
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

START = time.perf_counter()
SKIPGRAM = {"window": 5, "min_count": 5, "epochs": 3}


def best_of_thread_counts(torch, measure) -> dict:
    """PyTorch gets one thread or its default, whichever is faster. NumPy keeps its default."""
    if torch.__name__ != "torch":
        return measure()
    results = []
    for threads in {1, torch.get_num_threads()}:
        torch.set_num_threads(threads)
        results.append(measure())
    return min(results, key=lambda result: result["seconds"])


def time_steps(name: str, count: int, engine: str, **options) -> dict:
    import steps

    def measure() -> dict:
        step, times, results = getattr(steps, name)(torch, **options), [], []
        for _ in range(count):
            start = time.perf_counter()
            results.append(step())
            times.append(time.perf_counter() - start)
        warm = count // 4
        return {
            "seconds": statistics.mean(times[warm:]),
            "result": statistics.mean(results[-warm:]),
        }

    torch = importlib.import_module(engine)
    return best_of_thread_counts(torch, measure)


def memory_growth() -> dict:
    import steps

    gc.disable()
    step, peaks = steps.cbow(importlib.import_module("tinygrad_nlp"), sparse=True), []
    for count in (1000, 9000):
        for _ in range(count):
            step()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return {"result": peaks[1] / peaks[0] - 1}


def time_pretrained(name: str, engine: str, arguments: list[str]) -> dict:
    import pretrained

    torch = importlib.import_module(engine)
    return best_of_thread_counts(torch, getattr(pretrained, name)(torch, *arguments))


def kernel() -> dict:
    importlib.import_module("numpy")
    if not importlib.util.find_spec("threadpoolctl"):
        return {"result": "unknown: install threadpoolctl"}
    form = "{internal_api} {version}, kernel {architecture}, {num_threads} threads"
    found = importlib.import_module("threadpoolctl").threadpool_info()
    return {
        "result": "; ".join(form.format(**{"architecture": "unknown", **each}) for each in found)
    }


def skipgram_result(seconds: float, save, questions: str) -> dict:
    """The result is the accuracy on analogies among the 10,000 commonest words."""
    with tempfile.TemporaryDirectory() as folder:
        save(path := str(Path(folder, "vectors.txt")))
        whole = time.perf_counter() - START
        from tinygrad_nlp.recipes.vectors import WordVectors, evaluate_analogies

        accuracy = evaluate_analogies(WordVectors.load(path), questions, 10_000).accuracy
    return {"seconds": seconds, "whole": whole, "result": accuracy}


def our_skipgram(corpus: str, questions: str) -> dict:
    from tinygrad_nlp.recipes import vectors

    result = vectors.train(corpus, dim=100, negatives=5, **SKIPGRAM)
    return skipgram_result(result.seconds, result.vectors.save, questions)


def their_skipgram(corpus: str, questions: str) -> dict:
    import csv
    import gzip
    import re

    from gensim.models import Word2Vec

    with gzip.open(corpus, "rt", encoding="utf-8", newline="") as file:
        texts = [re.findall(r"\w+(?:'\w+)*", row["text"].lower()) for row in csv.DictReader(file)]
    model = Word2Vec(sg=1, vector_size=100, negative=5, workers=2, **SKIPGRAM)
    model.build_vocab(texts)
    start = time.perf_counter()
    model.train(texts, total_examples=len(texts), epochs=model.epochs)
    return skipgram_result(time.perf_counter() - start, model.wv.save_word2vec_format, questions)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
