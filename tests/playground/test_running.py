"""Running programs: output, errors, Stop, the watcher, files, and what a program cannot do."""

import runpy

import pytest
from selenium.webdriver import Keys

from tests.conftest import ROOT

pytestmark = pytest.mark.slow

EXAMPLES = runpy.run_path(str(ROOT / "docs/playground/catalog.py"))["EXAMPLES"]
# Each example's title, something that it prints, and whether it has a pass to step through.
EXPECTED = {
    "One neuron learns": ("step 5: loss", True),
    "The chain rule": ("backward(): 28.0 and 48.0", True),
    "Autograd in one file": ("DeepCBOW: last training loss", False),
    "An embedding is a product": ("holds only the rows [0, 2]", True),
    "CBOW classifies reviews": ("a very good film: positive", True),
    "Why a nonlinearity?": ("with tanh", True),
    "An RNN's gradient vanishes": ("RNN, small weights", True),
    "Attention learns where to look": ("\ndog ", True),
    "A silent mistake": ("step 100: loss", True),
}


def load_example(page, title):
    page.write(" ")  # so that nothing is there to ask about
    page.choose_example(title)
    assert page.saved()["main.py"] == (ROOT / EXAMPLES[title]).read_text("utf-8")


@pytest.mark.parametrize("title", EXAMPLES)
def test_each_example_runs(page, title):
    printed, has_stepper = EXPECTED[title]
    load_example(page, title)
    assert printed in page.run()
    assert page.state("#status") == "finished"
    assert bool(page.all("#frame iframe")) == has_stepper


def test_the_watcher_names_a_mistake_at_its_line(page):
    load_example(page, "A silent mistake")
    page.click("#watch")
    page.run()
    page.click("#watch")
    assert "squashed-twice" in page.text(".problem")
    assert "scores" in page.text(".line-finding")


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("    return torch.ones(2, 3) @ torch.ones(2, 3)", "ShapeError: "),
        ("    1 +", "SyntaxError"),
    ],
)
def test_an_error_points_at_the_users_line(page, line, error):
    output = page.run(f"import torch\ndef f():\n{line}\nf()\n")
    assert 'File "main.py", line 3' in output
    assert "bridge" not in output
    assert error in page.text(".problem")
    assert page.texts(".line-error") == [line]
    page.click(".problem button", "Line 3")
    assert page.text("#editor .cm-activeLineGutter") == "3"


def test_output_streams_and_stop_ends_a_loop_but_keeps_the_stepper(page):
    page.write(
        "import torch\ntorch.ones(1, requires_grad=True).sum().backward()\n"
        "print('so far')\nwhile True: pass"
    )
    page.with_control(Keys.ENTER)
    page.wait_until(lambda: page.output() == "so far\n")
    page.click("#stop")
    assert page.text("#status") == "Stopped"
    assert page.all("#frame iframe")


def test_a_long_graph_is_freed_and_endless_recursion_is_explained(page):
    output = page.run("""import torch
x = total = torch.ones(1, requires_grad=True)
x.sum().backward()
for _ in range(5000): total = total + x
total.backward()
del total
print(x.grad.item())
class Endless(torch.nn.Module):
    def forward(self): return self()
Endless()()""")
    assert output.startswith("5002.0\n")
    assert "call itself without end" in page.text(".problem")


def test_endless_printing_keeps_only_the_end(page):
    page.write("import itertools\nfor i in itertools.count(): print(i)")
    page.click("#run")
    page.wait_until(lambda: len("".join(page.output().split()[-1:])) > 4)
    page.click("#stop")
    note, *numbers = page.result().splitlines()
    assert note == "(Earlier output is left out.)"
    assert len(numbers) <= 2001
    assert int(numbers[-2]) - int(numbers[0]) == len(numbers) - 2


def test_a_run_reads_an_added_file_and_leaves_nothing_for_the_next(page, write):
    page.give("#file-chooser", write("<i>été.txt", "süß"), write("photo.png", b"\x89PNG\0"))
    page.notice("photo.png was not added")
    assert page.texts("#files span") == ["<i>été.txt"]
    changes = "import torch\ntorch.left = 1\nopen('left.txt', 'w')\n"
    assert page.run(changes + "print(open('<i>été.txt').read(), end='')") == "süß"
    page.click("#files button")
    looks = "import os, torch\nprint(os.listdir(), hasattr(torch, 'left'))\nimport pandas"
    assert page.run(looks).startswith("['main.py'] False\n")
    assert "The playground has only Python, NumPy" in page.output()


def test_a_program_reaches_neither_the_saved_work_nor_another_host(page, other_server):
    html = f"""<p id=forged>forged</p><img src="{other_server.url}/picture">
        <script>parent.localStorage.clear(); forged.remove()</script>"""
    code = f"""
import js, json
print("<b>bold</b>", hasattr(js, "localStorage"), hasattr(js, "document"))
request = js.XMLHttpRequest.new()
try:
    request.open("GET", "{other_server.url}/request", False)
    request.send()
except Exception:
    print("refused")
for message in [
    None,
    {{"kind": "mark", "name": "Add", "status": "passed"}},
    {{"kind": "finding", "name": "<b>a</b>", "message": ["<b>"], "line": 1e9}},
    {{"kind": "stepper", "html": {html!r}}},
]:
    js.postMessage(json.dumps(message))
"""
    page.write(code)
    before = page.saved()
    assert page.run() == "<b>bold</b> False False\nrefused\n"
    assert page.all("main b") == []
    assert page.all("#frame iframe")[0].get_attribute("sandbox") == "allow-scripts"
    with page.in_stepper():
        page.wait_until(lambda: page.texts("#forged") == ["forged"])
    assert page.saved() == before
    assert other_server.asked == []


def test_a_flood_of_messages_ends_the_run(page):
    page.run("import js\nwhile True: js.postMessage('{}')")
    assert "too many messages" in page.text(".problem")
