"""Each notebook runs in a real kernel, offline, and what its text claims is so."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "examples" / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# The kernel's own sockets are ZeroMQ's, which this hook does not see.
OFFLINE = """
import sys

def refuse(event, args):
    assert event not in ("socket.connect", "socket.getaddrinfo"), "a notebook must run offline"

sys.addaudithook(refuse)
"""

# Run as a last cell, among the notebook's variables.
CLAIMS = {
    "01_tokens_to_cbow": """
kinds = cbow.test.accuracy_by_kind
assert 0.67 < cbow.test.accuracy < 0.73
assert kinds["single words"] == 1 and 0.4 < kinds["combinations"] < 0.6
assert kinds["word order"] == deep.test.accuracy_by_kind["word order"] == 0.5
assert all(max(each.probabilities.values()) < 0.7 for each in cbow.classifier.predict(four))
labels = [each.label for each in deep.classifier.predict(four)]
assert labels == ["positive", "negative", "negative", "positive"]
assert not any("not superb" in text for text in data.train.texts)
""",
    "02_graphs_and_gradients": """
assert w.grad == 12
assert torch.allclose(parts["their sum"], W.grad, atol=1e-6)
assert before > 1000 and abs(after - 1) < 1e-3
assert 0.1 < sequence.grad[0].norm() / sequence.grad[-1].norm() < 10  # the LSTM's
""",
    "03_language_models_and_attention": """
bits = dict(zip(results, bits))
assert bits["5-gram"] < bits["LSTM"] < bits["3-gram"]
for row in (-5, -2):
    assert by_trigram[row] < 0.2 and by_transformer[row] > 0.9
    assert weights[row].argmax() == example.index(example[row])
""",
    "04_word_vectors": """
assert torch.allclose(by_hand, loss) and abs(by_hand - np.log(2)) < 0.02
loss.backward()
for table, ids in ((untrained.centre, centres), (untrained.context, candidates)):
    assert set(table.weight.grad.any(1).nonzero().flatten().tolist()) == set(ids.flatten().tolist())
assert 0.3 < np.mean(losses[-100:]) < 0.5
assert not any("castle" in sentence and "palace" in sentence for sentence in corpus)
assert [vectors.similar(word)[0].word for word in ("castle", "palace")] == ["palace", "castle"]
assert all(direction(vectors, [pair]) @ axes[0] > 0.9 for pair in male_female)
assert by_baseline < 45 and by_arithmetic == len(questions) == 60
as_stereotyped = {number: np.array(leanings(trained[number])) * ([-1, 1] * 3) for number in trained}
assert min(as_stereotyped[0.9]) > 0.15 and max(as_stereotyped[0.1]) < -0.15
assert max(abs(as_stereotyped[0.5])) < 0.1
assert unit(trained[0.5]["doctor"]) @ unit(trained[0.5]["nurse"]) > 0.95
changed = {a for pair in zip(corpus, make_corpus(0.5)) for a, b in zip(*pair) if a != b}
assert changed == {"his", "her"}
for number in (0.9, 0.5):
    assert trained[number].analogy("man", "doctor", "woman")[0].word == "nurse"
""",
}

# The result of training word vectors shows as a table alone.
WITHOUT_LEARNING_CURVES = {"04_word_vectors"}


@every_notebook
@pytest.mark.slow
def test_it_runs_and_shows_pictures_and_the_stepper(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    first, last = map(nbformat.v4.new_code_cell, (OFFLINE, CLAIMS[path.stem]))
    notebook.cells = [first, *notebook.cells, last]
    env = {**os.environ, "PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path / ".ipython")}
    env.pop("MPLBACKEND", None)  # or pictures would not go to the notebook
    NotebookClient(notebook).execute(cwd=tmp_path, env=env)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data") or {"text/plain": output.text} for output in outputs]
    pages = [each.get("text/html", "") for each in shown]
    assert sum("image/png" in each for each in shown) >= 3
    tables = [page for page in pages if "<table" in page]
    assert tables
    assert any("<img" in page for page in tables) or path.stem in WITHOUT_LEARNING_CURVES
    assert sum(page.startswith("<iframe") for page in pages) == 1
    assert max(len(each["text/plain"]) for each in shown) < 3000
    assert [file.name for file in tmp_path.iterdir()] == [".ipython"]


@every_notebook
def test_it_is_stored_without_outputs_and_ends_with_things_to_try(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert notebook.cells[-1].source.startswith("## Things to try")
