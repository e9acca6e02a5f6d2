"""A small autograd framework for NLP, with PyTorch's API: `import tinygrad_nlp as torch`."""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from tinygrad_nlp import autograd, nn, optim
from tinygrad_nlp.api.creation import (
    arange,
    as_tensor,
    bernoulli,
    empty,
    empty_like,
    eye,
    from_numpy,
    full,
    full_like,
    linspace,
    ones,
    ones_like,
    rand,
    rand_like,
    randint,
    randn,
    randn_like,
    randperm,
    tensor,
    zeros,
    zeros_like,
)
from tinygrad_nlp.api.einsum import einsum
from tinygrad_nlp.api.functions import cat, is_tensor, stack, where
from tinygrad_nlp.api.serialization import load, save
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from tinygrad_nlp.moved import keep_old_paths as _keep_old_paths
from tinygrad_nlp.random import Generator, manual_seed
from tinygrad_nlp.support.devices import device
from tinygrad_nlp.support.dtypes import bool_ as bool
from tinygrad_nlp.support.dtypes import float16, float32, float64, int8, int16, int32, int64, uint8

if _TYPE_CHECKING:
    from tinygrad_nlp import utils

__version__ = "0.1.0"

_keep_old_paths()

concat, cosine_similarity = cat, nn.functional.cosine_similarity
float, double, int, long = float32, float64, int32, int64

# `tanh(x)` is `x.tanh()`: the same function, so there is one place to read and to break in.
add = Tensor.add
sub = Tensor.sub
mul = Tensor.mul
div = Tensor.div
pow = Tensor.pow
neg = Tensor.neg
matmul = Tensor.matmul
exp = Tensor.exp
log = Tensor.log
sqrt = Tensor.sqrt
sin = Tensor.sin
cos = Tensor.cos
abs = Tensor.abs
square = Tensor.square
maximum = Tensor.maximum
minimum = Tensor.minimum
clamp = Tensor.clamp
relu = Tensor.relu
sigmoid = Tensor.sigmoid
tanh = Tensor.tanh
erf = Tensor.erf
softmax = Tensor.softmax
log_softmax = Tensor.log_softmax
sum = Tensor.sum
mean = Tensor.mean
var = Tensor.var
std = Tensor.std
norm = Tensor.norm
logsumexp = Tensor.logsumexp
amax = Tensor.amax
amin = Tensor.amin
max = Tensor.max
min = Tensor.min
sort = Tensor.sort
topk = Tensor.topk
reshape = Tensor.reshape
transpose = Tensor.transpose
t = Tensor.t
permute = Tensor.permute
squeeze = Tensor.squeeze
unsqueeze = Tensor.unsqueeze
flatten = Tensor.flatten
narrow = Tensor.narrow
split = Tensor.split
chunk = Tensor.chunk
clone = Tensor.clone
gather = Tensor.gather
masked_fill = Tensor.masked_fill
eq = Tensor.eq
ne = Tensor.ne
lt = Tensor.lt
le = Tensor.le
gt = Tensor.gt
ge = Tensor.ge
isnan = Tensor.isnan
isinf = Tensor.isinf
isfinite = Tensor.isfinite
any = Tensor.any
all = Tensor.all
argmax = Tensor.argmax
argmin = Tensor.argmin
argsort = Tensor.argsort
numel = Tensor.numel
cumsum = Tensor.cumsum
rsqrt = Tensor.rsqrt
log2 = Tensor.log2
log10 = Tensor.log10
clip = Tensor.clip
dot = Tensor.dot
mm = Tensor.mm
bmm = Tensor.bmm
mv = Tensor.mv
diag = Tensor.diag
outer = Tensor.outer
unbind = Tensor.unbind
index_select = Tensor.index_select
index_add = Tensor.index_add
masked_select = Tensor.masked_select
tril = Tensor.tril
triu = Tensor.triu
flip = Tensor.flip
roll = Tensor.roll
repeat_interleave = Tensor.repeat_interleave
scatter = Tensor.scatter
equal = Tensor.equal
isclose = Tensor.isclose
allclose = Tensor.allclose
logical_and = Tensor.logical_and
logical_or = Tensor.logical_or
logical_not = Tensor.logical_not
floor = Tensor.floor
ceil = Tensor.ceil
round = Tensor.round
sign = Tensor.sign
floor_divide = Tensor.floor_divide
remainder = Tensor.remainder
nonzero = Tensor.nonzero
multinomial = Tensor.multinomial
is_floating_point = Tensor.is_floating_point


def __getattr__(name: str) -> _Any:
    """The higher floors and the old spellings load on first use, so importing stays quick."""
    if name in (
        "compat",
        "data",
        "explain",
        "metrics",
        "models",
        "recipes",
        "testing",
        "text",
        "utils",
    ):
        return _importlib.import_module(f"{__name__}.{name}")
    if not name.startswith("_"):
        legacy = _importlib.import_module(f"{__name__}.compat.legacy")
        if name in legacy.__all__:
            return getattr(legacy, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    # The engine
    "Tensor", "autograd", "nn", "optim", "utils", "Generator", "manual_seed", "enable_grad",
    "inference_mode", "is_grad_enabled", "no_grad", "set_grad_enabled", "device", "load", "save",
    # Dtypes
    "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool", "float",
    "double", "int", "long",
    # New tensors
    "arange", "as_tensor", "bernoulli", "empty", "empty_like", "eye", "from_numpy", "full",
    "full_like", "linspace", "ones", "ones_like", "rand", "rand_like", "randint", "randn",
    "randn_like", "randperm", "tensor", "zeros", "zeros_like",
    # Functions
    "cat", "einsum", "is_tensor", "stack", "where", "add", "sub", "mul", "div", "pow", "neg",
    "matmul", "exp", "log", "sqrt", "sin", "cos", "abs", "square", "maximum", "minimum", "clamp",
    "relu", "sigmoid", "tanh", "erf", "softmax", "log_softmax", "sum", "mean", "var", "std", "norm",
    "logsumexp", "amax", "amin", "max", "min", "sort", "topk", "reshape", "transpose", "t",
    "permute", "squeeze", "unsqueeze", "flatten", "narrow", "split", "chunk", "clone", "gather",
    "masked_fill", "eq", "ne", "lt", "le", "gt", "ge", "isnan", "isinf", "isfinite", "any", "all",
    "argmax", "argmin", "argsort", "numel", "cumsum", "rsqrt", "log2", "log10", "clip", "dot", "mm",
    "bmm", "mv", "outer", "unbind", "index_select", "index_add", "masked_select", "tril", "triu",
    "flip", "roll", "repeat_interleave", "scatter", "equal", "isclose", "allclose", "logical_and",
    "logical_or", "logical_not", "floor", "ceil", "round", "sign", "floor_divide", "remainder",
    "nonzero", "multinomial", "is_floating_point",
    "concat", "cosine_similarity", "diag",
]  # fmt: skip
