"""Uses the teaching tools and files, and prints the error for each thing that a browser lacks."""

import pickle
import sys
from collections import Counter
from pathlib import Path

from tinygrad_nlp import compat, exercises, explain, hub, metrics, models, text
from tinygrad_nlp.explain.first_pass import saving_first_pass

compat.install()

import torch  # noqa: E402
from torch import nn  # noqa: E402

model = nn.Sequential(nn.EmbeddingBag(500, 64), nn.GELU(), nn.Linear(64, 2))
optimizer = torch.optim.Adam(model.parameters())
ids = torch.randint(500, (40, 20))
with explain.watch(), saving_first_pass("page.html", Path(sys.argv[0])):
    nn.functional.cross_entropy(model(ids), ids[:, 0] % 2).backward()
    optimizer.step()
assert "GELU" in str(explain.graph(model(ids)))

totals = Counter(word=model[2].bias)
with explain.recording():
    totals.update(word=model[2].bias)  # Python's own files are in a zip here
    loss = totals["word"].sum()
assert "totals.update" in list(explain.backward_steps(loss))[1].line

checkpoint = torch.load("native.pt")
torch.save(checkpoint | {"optimizer": optimizer.state_dict()}, "browser.pt")
torch.save(checkpoint, "old.pt", _use_new_zipfile_serialization=False)
assert torch.equal(torch.load("old.pt")["ids"], checkpoint["ids"])
torch.save({"path": Path("anything")}, "unsafe.pt")
try:
    torch.load("unsafe.pt")
except pickle.UnpicklingError:
    assert torch.load("unsafe.pt", weights_only=False) == {"path": Path("anything")}
else:
    raise AssertionError("it built an object from a file that is not trusted")

torch.set_num_threads(4)
assert torch.get_num_threads() == 1

total = weight = torch.ones(1, requires_grad=True)
for _ in range(10_000):
    total = total + weight
total.backward()
del total  # the whole chain is freed here
assert weight.grad.item() == 10_001

for call in [
    lambda: torch.save(model, "whole.pt"),
    lambda: torch.load("page.html"),
    lambda: text.WordTokenizer().tokenize("café"),
    lambda: text.SubwordTokenizer(),
    lambda: models.TfidfBag(500, 8).fit(ids),
    lambda: metrics.confidence_interval([0.5, 0.6]),
    lambda: explain.graph(model(ids)).save("graph.svg"),
    lambda: hub.load_model("owner/model"),
    lambda: torch.multiprocessing.spawn(print),
    lambda: exercises.grade_class("."),
]:
    try:
        call()
    except (ImportError, NotImplementedError, ValueError) as error:
        print(error)
