"""Time this package against its peers, and print our time divided by theirs.

python examples/benchmarks/run.py [--rounds N] [--data FOLDER] [NAME ...]

Each measurement is a process of its own, so that peak memory is its own too. In each round the
contenders take turns, so that a busy spell on the machine falls on all of them. It needs Linux or
macOS. This file imports nothing large, since a child's peak memory starts from its parent's.
"""

import argparse
import compileall
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Contender(NamedTuple):
    label: str
    args: list[str]
    needs: str = "tinygrad_nlp"
    agreement: float = 1e-3  # how close its result must be to ours
    compare_memory: bool = False


class Work(NamedTuple):
    title: str
    ours: list[str]
    peers: list[Contender]
    data: str = ""


def worker(function: str, **options) -> list[str]:
    return [str(HERE / "worker.py"), function, json.dumps(options)]


def step(name: str, count: int, engine: str = "tinygrad_nlp", **options) -> list[str]:
    return worker("time_steps", name=name, count=count, engine=engine, **options)


def against_pytorch(title: str, name: str, count: int) -> Work:
    default = Contender("PyTorch", step(name, count, "torch"), "torch")
    fused = Contender("PyTorch, fused optimizer", step(name, count, "torch", fused=True), "torch")
    return Work(title, step(name, count), [default] if name == "small_ops" else [default, fused])


def pretrained(name: str, engine: str, *arguments: str) -> list[str]:
    return worker("time_pretrained", name=name, engine=engine, arguments=arguments)


def against_transformers(title: str, name: str, model: str, *data: str, **options) -> Work:
    peer_args = pretrained(name, "torch", model, *data)
    peer = Contender("transformers", peer_args, "transformers", **options)
    return Work(title, pretrained(name, "tinygrad_nlp", model, *data), [peer], *data)


def all_work(data: Path) -> dict[str, Work]:
    reviews, imdb = str(data / "rotten_tomatoes"), str(data / "imdb" / "train.csv.gz")
    sparse = step("cbow", 400, sparse=True)
    fasttext = str(HERE / "fasttext_reviews.py")
    numpy = Contender("import numpy", ["-c", "import numpy"])
    corpus = {"corpus": imdb, "questions": str(data / "word_eval" / "questions-words.txt")}
    fused_cbow = step("cbow", 400, "torch", fused=True)
    fused_encoder = step("encoder", 12, "torch", fused=True)
    return {
        "cbow": against_pytorch("CBOW step, dense AdamW", "cbow", 400),
        "sparse": Work(
            "CBOW step, row-sparse",
            sparse,
            [
                Contender("PyTorch SparseAdam", step("cbow", 400, "torch", sparse=True), "torch"),
                # Another update rule, so its loss is another number.
                Contender("PyTorch, fused dense", fused_cbow, "torch", agreement=math.inf),
            ],
        ),
        "vocabulary": Work(
            "The same, with a 10 times larger vocabulary",
            step("cbow", 400, sparse=True, vocab_size=88_450),
            [Contender("our own step", sparse, agreement=math.inf)],
        ),
        "one-example": against_pytorch("CBOW step, one example", "one_example", 500),
        "small-ops": against_pytorch("300 small ops", "small_ops", 200),
        "lstm": against_pytorch("LSTM language model step", "lstm", 24),
        "transformer": against_pytorch("Transformer step", "transformer", 40),
        "encoder": Work(
            "Encoder step, 6 x 384",
            step("encoder", 12),
            [Contender("PyTorch, fused optimizer", fused_encoder, "torch")],
        ),
        "fine-tuning": against_transformers(
            "Fine-tuning step, MiniLM",
            "fine_tune",
            MINILM,
            reviews,
            agreement=0.02,  # each draws its own dropout
            compare_memory=True,
        ),
        "encoding": against_transformers(
            "Encoding 1,000 sentences, MiniLM", "encode", MINILM, reviews
        ),
        "gpt2": against_transformers("A token from distilgpt2", "generate", GPT2),
        "llama": against_transformers("A token from SmolLM2-135M", "generate", SMOL),
        "skipgram": Work(
            "Skip-gram on IMDb, 3 epochs",
            worker("our_skipgram", **corpus),
            [Contender("gensim, 2 workers", worker("their_skipgram", **corpus), "gensim", 0.02)],
            imdb,
        ),
        "import": Work("import tinygrad_nlp", ["-c", "import tinygrad_nlp"], [numpy]),
        "help": Work("tinygrad-nlp --help", ["-m", "tinygrad_nlp", "--help"], [numpy]),
        "train": Work(
            "train on the reviews, whole process",
            ["-m", "tinygrad_nlp", "train", reviews, "--json"],
            [
                Contender(
                    f"fastText, {epochs} epochs", [fasttext, reviews, epochs], "fasttext", 0.03
                )
                for epochs in ("10", "25")
            ],
            reviews,
        ),
    }


def measure(args: list[str]) -> dict[str, float]:
    """A worker reports its own time and result. For any other command, the whole process counts."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(output.strip().splitlines()[-1])
    _, brace, rest = ("\n" + output).rpartition("\n{")
    reported = json.JSONDecoder().raw_decode("{" + rest)[0] if brace else {}
    if "test" in reported:
        reported = {"result": reported["test"]["accuracy"]}
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": seconds, "megabytes": megabytes, **reported}


def amount(runs: list[dict[str, float]], key: str) -> str:
    value = statistics.median(run[key] for run in runs)
    if key == "megabytes":
        return f"{value:.0f} MB"
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def compare(work: Work, rounds: int) -> bool:
    """Print a row for each peer. Returns whether their results agree with ours."""
    peers = [peer for peer in work.peers if importlib.util.find_spec(peer.needs)]
    for peer in work.peers:
        if peer not in peers:
            print(f"| {work.title} | {peer.label} | missing: install {peer.needs} |")
    if work.data and not Path(work.data).exists():
        print(f"| {work.title} | | missing: {work.data} |")
        return True
    contenders = [work.ours, *(peer.args for peer in peers)] if peers else []
    results = [[measure(args) for args in contenders] for _ in range(rounds)]
    all_agree = True
    for position, peer in enumerate(peers, start=1):
        ours, theirs = [each[0] for each in results], [each[position] for each in results]
        found = [runs[0]["result"] for runs in (ours, theirs) if "result" in runs[0]]
        agrees = not found or abs(found[0] - found[1]) <= peer.agreement
        all_agree &= agrees
        rows = [("seconds", work.title)]
        if "whole" in ours[0]:
            rows.append(("whole", "The same with reading and saving"))
        if peer.compare_memory:
            rows.append(("megabytes", "Its peak memory"))
        for key, title in rows:
            ratios = [a[key] / b[key] for a, b in zip(ours, theirs)]
            ratio = statistics.median(ratios)
            cells = [
                title,
                peer.label,
                f"{amount(ours, key)} / {amount(theirs, key)}",
                f"**{ratio:.2f}** ({min(ratios):.2f} to {max(ratios):.2f})",
                " / ".join(
                    f"{max(run['megabytes'] for run in runs):.0f}" for runs in (ours, theirs)
                ),
                " / ".join(f"{value:.4g}" for value in found) + " DIFFERENT" * (not agrees),
            ]
            print("|", " | ".join(cells), "|", flush=True)
    return all_agree


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmarks, as ratios to peers.")
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(all_work(HERE))}, memory")
    parser.add_argument("--rounds", type=int, default=3)
    default = os.environ.get("TINYGRAD_NLP_DATA", HERE.parents[2] / "shared" / "data")
    parser.add_argument(
        "--data", type=Path, default=default, help="laid out as docs/results.md says"
    )
    parser.add_argument("--kernel", help="the OpenBLAS kernel to use, such as Haswell for AVX2")
    args = parser.parse_args()
    # Some machines set these for the sake of old builds, and they hold NumPy to a slower kernel.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if args.kernel:
        os.environ["OPENBLAS_CORETYPE"] = args.kernel
    work = all_work(args.data)
    compileall.compile_dir(HERE.parents[1] / "tinygrad_nlp", quiet=1)  # as installing it would
    if unknown := set(args.names) - {*work, "memory"}:
        parser.error(f"there is no benchmark {min(unknown)}")

    print(f"NumPy's BLAS: {measure(worker('kernel'))['result']}\n")
    print("| Work | Peer | Ours / peer | Ratio (range) | Peak MB | Result |")
    print("|---|---|---|---|---|---|")
    failed = []
    for name in [name for name in work if name in args.names or not args.names]:
        try:
            failed += [] if compare(work[name], args.rounds) else [name]
        except RuntimeError as error:
            print(f"| {work[name].title} | | failed: {error} |")
            failed.append(name)
    if "memory" in args.names or not args.names:
        growth = measure(worker("memory_growth"))["result"]
        print(f"\nPeak memory from step 1,000 to 10,000, with the collector off: {growth:+.1%}")
    if failed:
        sys.exit(f"These failed, or gave other results than their peers: {', '.join(failed)}")


if __name__ == "__main__":
    main()
