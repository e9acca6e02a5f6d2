"""Training steps and small ops. One definition runs on both engines, from the same numbers.

Each function takes the engine as `torch`, and returns a function that does one unit of work and
returns a number, such as the loss, by which the two sides can be compared.
"""

import itertools

import numpy as np


def same_start(torch, model):
    rng = np.random.default_rng(0)
    for name, parameter in sorted(model.named_parameters()):
        is_gain = "norm" in name and name.endswith("weight")
        values = rng.uniform(-0.1, 0.1, tuple(parameter.shape)) + is_gain
        parameter.data = torch.tensor(values.astype(np.float32))
    return model


def word_ids(rng, vocab_size, *shape):
    """Ids whose frequencies follow Zipf's law, as those of real words do."""
    shares = 1 / np.arange(1, vocab_size + 1)
    return rng.choice(vocab_size, shape, p=shares / shares.sum())


def training_step(torch, loss_of, batches, optimizers, clip=None):
    batches = itertools.cycle(batches)

    def step():
        loss = loss_of(*next(batches))
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(optimizers[0].param_groups[0]["params"], clip)
        for optimizer in optimizers:
            optimizer.step()
        return loss.item()

    return step


def cbow(torch, vocab_size=8845, sparse=False, **options):
    """64 texts of 21 words, whose label is told by their first word."""
    nn, rng = torch.nn, np.random.default_rng(0)
    bag = nn.EmbeddingBag(vocab_size, 128, mode="mean", sparse=sparse)
    model = same_start(torch, nn.Sequential(bag, nn.Linear(128, 2)))
    batches = [
        (torch.tensor(ids), torch.tensor(ids[:, 0] % 2))
        for ids in word_ids(rng, vocab_size, 133, 64, 21)
    ]
    if sparse:
        optimizers = [
            torch.optim.SparseAdam(list(bag.parameters()), 2e-3),
            torch.optim.Adam(model[1].parameters(), 2e-3),
        ]
    else:
        optimizers = [torch.optim.AdamW(model.parameters(), 2e-3, **options)]
    return training_step(
        torch, lambda ids, y: nn.functional.cross_entropy(model(ids), y), batches, optimizers
    )


def one_example(torch, **options):
    """As courses write it: one sentence a step, a dense table, and Adam."""
    nn, rng = torch.nn, np.random.default_rng(0)
    embedding, output = model = same_start(
        torch, nn.ModuleList([nn.Embedding(8845, 64), nn.Linear(64, 5)])
    )
    criterion, sentences = nn.CrossEntropyLoss(), word_ids(rng, 8845, 1000, 21).tolist()

    def loss_of(words, label):
        pooled = torch.sum(embedding(torch.tensor(words)), dim=0).view(1, -1)
        return criterion(output(pooled), torch.tensor([label]))

    examples = [(words, words[0] % 5) for words in sentences]
    return training_step(
        torch, loss_of, examples, [torch.optim.Adam(model.parameters(), **options)]
    )


def small_ops(torch):
    """300 ops on 16 elements, forward and backward."""
    x, w, b = (
        torch.tensor(row, requires_grad=True)
        for row in np.random.default_rng(0).random((3, 16), np.float32)
    )

    def step():
        x.grad = w.grad = b.grad = None
        y = x
        for _ in range(100):
            y = (y * w + b).tanh()
        y.sum().backward()
        return w.grad.sum().item()

    return step


def language_model_step(torch, model, scores_of, vocab_size, batch, length, clip, **options):
    windows = word_ids(np.random.default_rng(0), vocab_size, 10, batch, length + 1)
    batches = [(torch.tensor(ids[:, :-1]), torch.tensor(ids[:, 1:]).flatten()) for ids in windows]
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, **options)

    def loss_of(ids, targets):
        return torch.nn.functional.cross_entropy(scores_of(ids).flatten(0, 1), targets)

    return training_step(torch, loss_of, batches, [optimizer], clip)


def lstm(torch, **options):
    """2 x 200, 10,000 words, tied, batch 20 x 35. No dropout, so that the losses can agree."""
    nn = torch.nn
    layers = [
        nn.Embedding(10_000, 200),
        nn.LSTM(200, 200, 2, batch_first=True),
        nn.Linear(200, 10_000),
    ]
    layers[2].weight = layers[0].weight
    embedding, recurrent, output = model = same_start(torch, nn.ModuleList(layers))
    return language_model_step(
        torch,
        model,
        lambda ids: output(recurrent(embedding(ids))[0]),
        10_000,
        20,
        35,
        0.25,
        **options,
    )


def transformer(torch, **options):
    """4 layers of 128 with 4 heads, 65 characters, batch 16 x 64."""
    nn, F, dim, heads = torch.nn, torch.nn.functional, 128, 4

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.first_norm, self.second_norm = nn.LayerNorm(dim), nn.LayerNorm(dim)
            self.split, self.join = nn.Linear(dim, 3 * dim), nn.Linear(dim, dim)
            self.widen, self.narrow = nn.Linear(dim, 4 * dim), nn.Linear(4 * dim, dim)

        def forward(self, x):
            parts = self.split(self.first_norm(x)).view(*x.shape[:2], 3, heads, dim // heads)
            gathered = F.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4), is_causal=True)
            x = x + self.join(gathered.transpose(1, 2).reshape(x.shape))
            return x + self.narrow(F.gelu(self.widen(self.second_norm(x)), approximate="tanh"))

    body = nn.Sequential(*(Block() for _ in range(4)), nn.LayerNorm(dim), nn.Linear(dim, 65))
    tokens, positions, _ = model = same_start(
        torch, nn.ModuleList([nn.Embedding(65, dim), nn.Embedding(64, dim), body])
    )
    return language_model_step(
        torch, model, lambda ids: body(tokens(ids) + positions.weight), 65, 16, 64, 1.0, **options
    )


def encoder(torch, **options):
    """MiniLM's shape: 6 layers of 384 with 12 heads, batch 32 x 26. No dropout, as above."""
    nn, rng = torch.nn, np.random.default_rng(0)
    layers = (
        nn.TransformerEncoderLayer(384, 12, 1536, 0.0, "gelu", batch_first=True) for _ in range(6)
    )
    parts = [nn.Embedding(1000, 384), nn.Sequential(*layers), nn.Linear(384, 2)]
    tokens, body, output = model = same_start(torch, nn.ModuleList(parts))
    batches = [
        (torch.tensor(ids), torch.tensor(ids[:, 0] % 2)) for ids in word_ids(rng, 1000, 4, 32, 26)
    ]

    def loss_of(ids, targets):
        return nn.functional.cross_entropy(output(body(tokens(ids)).mean(1)), targets)

    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, **options)
    return training_step(torch, loss_of, batches, [optimizer], 1.0)
