"""Writes down the dtype and the values that many calls give, for comparing two platforms."""

import functools
import json
import re
import warnings

from tinygrad_nlp import compat, testing

compat.install()
warnings.simplefilter("ignore")

import torch  # noqa: E402
from torch import nn  # noqa: E402

# Every method and function is tried with each of these. Most of the calls are errors.
ARGUMENTS = ["x", "x, 0", "x, 1", "x, 2, 0", "x, x", "x, 0, x.long() % 2"]
INPUTS = [[3, 0, 2, 2], [[True, False], [True, True]], [[0.5, 2.0], [1.0, 0.25]], 2]
# These change the process, or depend on the machine. PyTorch refuses relu of booleans.
NOT_TRIED = re.compile(r"_.*|set_.*|.*seed|save|load|data_ptr|exponential_|relu")

# Here x is the first of the inputs.
EXPRESSIONS = """
torch.tensor([[1, 2], [3, 2**31 - 1]]) * 4
torch.tensor([1, 2**40, True])
torch.tensor(range(3))
torch.tensor([torch.tensor(1), 2])
torch.tensor([x.int()[0], x.int()[1]])
torch.tensor(x.int().numpy())
torch.as_tensor((1, 2))
torch.arange(2**31 - 2, 2**31 + 2)
torch.arange(-(2**31) + 1, 2**31 - 1, 2**30)
torch.full((2,), 7)
torch.randint(2**40, (3,))
torch.randint(5, (3,))
torch.randperm(5)
torch.tril_indices(3, 3)
(x > 1) + 1
(x > 1) * 2**40
torch.where(x > 1, 1, 0)
x.unique(return_inverse=True, return_counts=True)
x.nonzero(as_tuple=True)
x.repeat_interleave(x)
x.sort(descending=True)
x[x]
x[torch.tensor([2**32 + 1])]
x[[2**32 + 1]]
x[torch.tensor([-(2**32)])]
nn.functional.one_hot(x)
nn.functional.max_pool1d(x.float()[None], 2, return_indices=True)
nn.utils.rnn.pack_sequence([x[:2], x], enforce_sorted=False)
nn.utils.rnn.pad_packed_sequence(nn.utils.rnn.pack_sequence([x, x[:2]]))
nn.BatchNorm1d(2).num_batches_tracked
torch.distributions.Categorical(x.float()).sample((5,))
torch.distributions.Multinomial(5, x.float()).sample()
list(torch.utils.data.DataLoader([(1, 0.5, True), (2, 1.5, False)] * 2, 2, shuffle=True))
list(torch.utils.data.WeightedRandomSampler([1, 2, 3], 5))
[part.indices for part in torch.utils.data.random_split(range(6), [4, 2])]
nn.functional.gelu(torch.randn(2000).double()).sum()
nn.EmbeddingBag(4, 600)(x[None]).sum()
nn.init.trunc_normal_(torch.empty(20_000)).std()
""".strip().splitlines()


def plain(value):
    if isinstance(value, torch.Tensor):
        return {"dtype": str(value.dtype), "values": value.tolist()}
    if isinstance(value, tuple | list):
        return [plain(part) for part in value]
    return value if isinstance(value, int | float) else None


@functools.cache
def function_of(source):
    return eval(f"lambda x: {source}")


def outcome(source, data):
    try:
        return plain(function_of(source)(torch.tensor(data)))
    except Exception:
        return "an error"


torch.manual_seed(0)
results = {line: outcome(line, INPUTS[0]) for line in EXPRESSIONS}
OWNERS = {"torch": torch, "torch.Tensor": torch.Tensor, "nn.functional": nn.functional}
for owner, value in OWNERS.items():
    for name in dir(value):
        if NOT_TRIED.fullmatch(name):
            continue
        for arguments in ARGUMENTS:
            for data in INPUTS:
                call = f"{owner}.{name}({arguments})"
                results[f"{call} for {data}"] = outcome(call, data)
for number, row in enumerate(testing.OP_TABLE):
    function, inputs = row.bind(torch, 0, "float32")
    results[f"row {number}, {row.name}"] = plain(function(*inputs))

with open("results.json", "w") as file:
    json.dump(results, file)
