"""Train a bag-of-words classifier, and see the whole training loop: loss, backward, step.

python examples/train_cbow.py [--data FILE_OR_FOLDER_OR_HUB_ID]

This is the CBOW of micro.py, written with the package. It is how you would write it in PyTorch.
"""

import argparse
import copy
import sys

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.data import Split, load_dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn.utils.rnn import pad_sequence
from tinygrad_nlp.text import Vocabulary, WordTokenizer

parser = argparse.ArgumentParser(description="Train a CBOW classifier.")
parser.add_argument("--data", help="by default, the built-in synthetic reviews")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
torch.manual_seed(args.seed)

# 1. Texts and labels, in three splits.
try:
    data = load_dataset(args.data)
except InputError as error:
    sys.exit(f"Error: {error}")
print(f"{len(data.train):,} training texts from {data.name}", "(synthetic)" * data.synthetic)

# 2. Texts become tokens, and tokens become ids. Only the training split makes the vocabulary.
tokenizer = WordTokenizer()
vocabulary = Vocabulary.build(map(tokenizer.tokenize, data.train.texts))
class_ids = {label: id for id, label in enumerate(data.labels)}


def encode(split: Split) -> tuple[list[torch.Tensor], torch.Tensor]:
    ids = [vocabulary.encode(tokenizer.tokenize(text)) for text in split.texts]
    texts = [torch.tensor(text, dtype=torch.long) for text in ids]
    # A label that training never saw gets -1, which no prediction equals.
    return texts, torch.tensor([class_ids.get(label, -1) for label in split.labels])


# 3. The model: average the word vectors of a text, and compute a score (logit) for each class.
class CBOW(nn.Module):
    def __init__(self, vocab_size: int, width: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width, padding_idx=0)
        self.output = nn.Linear(width, classes)
        nn.init.normal_(self.embedding.weight, std=0.01)  # so rare words are not mostly noise

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        is_word = ids != 0  # id 0 is padding, which must not count in the mean
        shares = is_word / is_word.sum(1, keepdim=True).clamp(min=1)
        vectors = self.embedding(ids)  # (batch, length, width)
        return self.output((vectors * shares.unsqueeze(2)).sum(1))


model = CBOW(len(vocabulary), 32, len(data.labels))
optimizer = torch.optim.Adam(model.parameters(), lr=0.003)


def padded(texts: list[torch.Tensor], rows: torch.Tensor) -> torch.Tensor:
    """Some of the texts as one (batch, length) tensor, with zeros after the shorter ones."""
    return pad_sequence([texts[row] for row in rows.tolist()], batch_first=True)


@torch.no_grad()
def accuracy(texts: list[torch.Tensor], targets: torch.Tensor) -> float:
    scores = torch.cat([model(padded(texts, rows)) for rows in torch.arange(len(texts)).split(64)])
    return (scores.argmax(dim=1) == targets).float().mean().item()


# 4. Training.
texts, targets = encode(data.train)
validation = encode(data.validation)
best_accuracy = -1.0
best_weights = model.state_dict()
for epoch in range(1, args.epochs + 1):
    total_loss = 0.0
    for rows in torch.randperm(len(texts)).split(64):
        scores = model(padded(texts, rows))  # the forward pass records the graph
        loss = F.cross_entropy(scores, targets[rows])  # how wrong the scores are
        optimizer.zero_grad()  # clear the previous step's gradients
        loss.backward()  # compute the gradient of the loss for each weight
        optimizer.step()  # change each weight a little, to lower the loss
        total_loss += loss.item() * len(rows)

    score = accuracy(*validation)
    print(f"epoch {epoch}: loss {total_loss / len(texts):.4f}, validation accuracy {score:.2%}")
    if score > best_accuracy:
        best_accuracy = score
        best_weights = copy.deepcopy(model.state_dict())

# 5. The test split is evaluated once, with the weights that did best on validation.
model.load_state_dict(best_weights)
if data.test:
    print(f"test accuracy {accuracy(*encode(data.test)):.2%}")
