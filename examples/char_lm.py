"""Train an LSTM language model on characters, and print samples of its text as it learns.

python examples/char_lm.py [--corpus FILE] [--steps N]
"""

import argparse
import math
import sys

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.data import load_corpus
from tinygrad_nlp.errors import InputError

parser = argparse.ArgumentParser(description="Train an LSTM language model on characters.")
parser.add_argument("--corpus", help="by default, Python's own manual")
parser.add_argument("--steps", type=int, default=1200)
args = parser.parse_args()
torch.manual_seed(0)
ROWS, WINDOW, WIDTH = 32, 48, 128

# 1. The text, cut into long rows. A batch has the next few characters of every row.
try:
    text = "".join(load_corpus(args.corpus).documents())
except InputError as error:
    sys.exit(f"Error: {error}")
if len(text) < 2 * ROWS:
    sys.exit(f"Error: the corpus needs at least {2 * ROWS} characters")
characters = sorted(set(text))
id_of = {character: id for id, character in enumerate(characters)}
rows = torch.tensor([id_of[c] for c in text[: len(text) // ROWS * ROWS]]).view(ROWS, -1)


# 2. The model is a classifier whose classes are the characters.
class CharModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(characters), 32)
        self.lstm = nn.LSTM(32, WIDTH, batch_first=True)
        self.output = nn.Linear(WIDTH, len(characters))

    def forward(self, ids, state):
        hidden, (h, c) = self.lstm(self.embedding(ids), state)
        # The next window continues from this state, but no gradient flows back through it.
        # This is truncated backpropagation through time.
        return self.output(hidden), (h.detach(), c.detach())


@torch.no_grad()
def sample(length: int = 120, temperature: float = 0.7) -> str:
    """Sample a character, use it as the next input, and repeat."""
    ids, state, drawn = rows[:1, :1], None, []
    for _ in range(length):
        scores, state = model(ids, state)
        ids = torch.multinomial((scores[:, -1] / temperature).softmax(-1), 1)
        drawn.append(characters[ids.item()])
    return "".join(drawn)


# 3. Training: at each position, the target is the next character.
model = CharModel()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps)
starts = range(0, rows.shape[1] - 1, WINDOW)
for step in range(args.steps + 1):
    start = starts[step % len(starts)]
    if start == 0:
        state = None
    window = rows[:, start : start + WINDOW + 1]
    scores, state = model(window[:, :-1], state)
    loss = F.cross_entropy(scores.flatten(0, 1), window[:, 1:].flatten())
    if step in (0, args.steps // 40, args.steps // 10, args.steps // 3, args.steps):
        print(f"step {step}: {loss.item() / math.log(2):.2f} bits per character")
        print(f"  {sample()!r}", flush=True)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    schedule.step()
