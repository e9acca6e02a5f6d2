"""Processor time to import the package, and for a training step of three small models.

Natively:   OPENBLAS_NUM_THREADS=1 python examples/benchmarks/browser.py
In Pyodide: make build/browser/.fetched
            node tests/pyodide/python.mjs examples/benchmarks/browser.py
"""

import statistics
import sys
import time

VOCABULARY, WIDTH, BATCH, LENGTH = 1000, 64, 16, 32
ROUNDS, STEPS = 7, 10


def seconds() -> float:
    if sys.platform == "emscripten":  # Python's own clock counts waiting too, so ask Node
        from js import process

        used = process.cpuUsage()
        return (used.user + used.system) / 1e6
    return time.process_time()


def timed(label: str, statement: str) -> None:
    start = seconds()
    exec(statement)
    print(f"{label:20} {seconds() - start:7.2f} s")


print(f"{'start':20} {seconds():7.2f} s")
timed("import numpy", "import numpy")
timed("import the package", "from tinygrad_nlp import compat; compat.install()")

import torch  # noqa: E402
from torch import nn  # noqa: E402


class States(nn.RNN):
    def forward(self, x):
        return super().forward(x)[0]


def main() -> None:
    torch.manual_seed(0)
    ids = torch.randint(VOCABULARY, (BATCH, LENGTH))
    block = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.0, batch_first=True)
    bodies = {
        "CBOW": [nn.EmbeddingBag(VOCABULARY, WIDTH)],
        "RNN": [nn.Embedding(VOCABULARY, WIDTH), States(WIDTH, WIDTH, batch_first=True)],
        "transformer": [nn.Embedding(VOCABULARY, WIDTH), nn.TransformerEncoder(block, 2)],
    }
    for name, body in bodies.items():
        model = nn.Sequential(*body, nn.Linear(WIDTH, 2))
        optimizer = torch.optim.Adam(model.parameters())
        labels = (ids[:, 0] if name == "CBOW" else ids.flatten()) % 2
        rounds = []
        for _ in range(1 + ROUNDS):  # the first one warms up
            start = seconds()
            for _ in range(STEPS):
                optimizer.zero_grad()
                loss = nn.functional.cross_entropy(model(ids).flatten(0, -2), labels)
                loss.backward()
                optimizer.step()
            rounds.append((seconds() - start) / STEPS)
        step = 1000 * statistics.median(rounds[1:])
        print(f"{name:20} {step:7.2f} ms a step, last loss {loss.item():.4f}")


main()
