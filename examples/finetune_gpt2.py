"""Fine-tune GPT-2 into a text classifier, with this package's own autograd.

python examples/finetune_gpt2.py [--data DATA] [--model GPT2_ID_OR_FOLDER]

One epoch on the reviews takes minutes, and about 2 GB of memory. This file shows the training loop.
`tinygrad-nlp train DATA --model distilbert/distilgpt2` does the same, and saves the result.
"""

import argparse
import math
import sys

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import hub, nn
from tinygrad_nlp.data import Split, load_dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer import has_tokenizer
from tinygrad_nlp.recipes.language import load_gpt2
from tinygrad_nlp.text import SubwordTokenizer

parser = argparse.ArgumentParser(description="Fine-tune GPT-2 as a classifier.")
parser.add_argument("--data", default="cornell-movie-review-data/rotten_tomatoes")
parser.add_argument("--model", default="distilbert/distilgpt2")
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--lr", type=float, default=1e-4)
args = parser.parse_args()
torch.manual_seed(0)
BATCH, MAX_TOKENS = 32, 64

try:
    data, gpt2 = load_dataset(args.data), load_gpt2(args.model)
    has_its_own = has_tokenizer(Repository(args.model))
    tokenizer = hub.load_tokenizer(args.model) if has_its_own else SubwordTokenizer("gpt2")
except InputError as error:
    sys.exit(f"Error: {error}")
class_ids = {label: id for id, label in enumerate(data.labels)}


def batches(split: Split):
    """Ids, lengths and targets. A batch has texts of similar length, to reduce padding."""
    texts = [tokenizer.encode(" " + text)[: min(MAX_TOKENS, gpt2.context)] for text in split.texts]
    order = sorted(torch.randperm(len(texts)).tolist(), key=lambda row: len(texts[row]))
    for batch in torch.randperm(math.ceil(len(order) / BATCH)).tolist():
        rows = order[batch * BATCH : (batch + 1) * BATCH]
        ids = nn.utils.rnn.pad_sequence([torch.tensor(texts[r]) for r in rows], batch_first=True)
        targets = [class_ids.get(split.labels[row], -1) for row in rows]
        yield ids, torch.tensor([len(texts[row]) for row in rows]), torch.tensor(targets)


class Classifier(nn.Module):
    """GPT-2, then the mean of its token vectors, then a new output layer."""

    def __init__(self) -> None:
        super().__init__()
        self.gpt2 = gpt2
        self.gpt2.tokens.requires_grad_(False)  # freeze the embeddings, half of all weights
        self.output = nn.Linear(gpt2.tokens.embedding_dim, len(class_ids))
        nn.init.zeros_(self.output.weight)  # random logits would damage GPT-2's weights

    def forward(self, ids: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        # A token sees only those before it, so padding at the end affects no real token.
        vectors, _ = self.gpt2.encode(ids)
        is_real = torch.arange(ids.shape[1]) < lengths[:, None]
        return self.output((vectors * is_real[..., None]).sum(1) / lengths[:, None])


@torch.no_grad()
def accuracy(split: Split) -> float:
    model.eval()
    right = (
        (model(ids, lengths).argmax(1) == y).sum().item() for ids, lengths, y in batches(split)
    )
    return sum(right) / len(split)


model = Classifier()
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], args.lr)
steps = args.epochs * math.ceil(len(data.train) / BATCH)
schedule = torch.optim.lr_scheduler.WarmupDecayLR(optimizer, steps // 10, steps)

for epoch in range(1, args.epochs + 1):
    model.train()
    losses = []
    for ids, lengths, targets in batches(data.train):
        loss = F.cross_entropy(model(ids, lengths), targets)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if len(losses) % 25 == 0:
            print(
                f"step {schedule.last_epoch}/{steps}: loss {sum(losses[-25:]) / 25:.3f}", flush=True
            )
    print(f"epoch {epoch}: validation accuracy {accuracy(data.validation):.2%}")
if data.test:
    print(f"test accuracy {accuracy(data.test):.2%}")
