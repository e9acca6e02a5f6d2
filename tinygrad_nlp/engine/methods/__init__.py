"""The long list of Tensor's methods. They hold no new idea, so a first reading can skip them.

Each is a function of `self: Tensor` in the file of its family, where mypy can check it.
"""

from __future__ import annotations

import inspect

from tinygrad_nlp.engine import views
from tinygrad_nlp.engine.methods import (
    casts,
    elementwise,
    in_place,
    looking,
    ordering,
    parts,
    products,
    queries,
    shapes,
    sums,
)
from tinygrad_nlp.support.devices import CPU


class Methods:
    """Tensor's base class."""

    _origin: views.Origin | None = None  # for a view
    _edits = 0  # for a base: how many tracked edits it has had
    device = CPU
    is_cuda = False
    is_sparse = False

    __hash__ = object.__hash__  # by identity, so that a parameter can be a key
    __array_priority__ = 1000  # so that `np.float32(3) * x` comes to our __rmul__

    sub = __sub__ = elementwise.sub
    div = __truediv__ = elementwise.div
    pow = __pow__ = elementwise.pow
    neg = __neg__ = elementwise.neg
    __rsub__ = elementwise.rsub
    __rtruediv__ = elementwise.rdiv
    __rpow__ = elementwise.rpow
    square = elementwise.square
    sqrt = elementwise.sqrt
    rsqrt = elementwise.rsqrt
    exp = elementwise.exp
    log = elementwise.log
    log2 = elementwise.log2
    log10 = elementwise.log10
    sin = elementwise.sin
    cos = elementwise.cos
    abs = __abs__ = elementwise.abs
    maximum = elementwise.maximum
    minimum = elementwise.minimum
    clamp = clip = elementwise.clamp
    relu = elementwise.relu
    sigmoid = elementwise.sigmoid
    tanh = elementwise.tanh
    erf = elementwise.erf

    matmul = __matmul__ = products.matmul
    dot = products.dot
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    outer = products.outer

    sum = sums.sum
    mean = sums.mean
    var = sums.var
    std = sums.std
    norm = sums.norm
    logsumexp = sums.logsumexp
    cumsum = sums.cumsum
    softmax = sums.softmax
    log_softmax = sums.log_softmax

    amax = ordering.amax
    amin = ordering.amin
    argmax = ordering.argmax
    argmin = ordering.argmin
    max = ordering.max
    min = ordering.min
    argsort = ordering.argsort
    sort = ordering.sort
    topk = ordering.topk

    reshape = shapes.reshape
    view = shapes.view
    reshape_as = shapes.reshape_as
    view_as = shapes.view_as
    squeeze = shapes.squeeze
    unsqueeze = shapes.unsqueeze
    flatten = shapes.flatten
    transpose = shapes.transpose
    t = shapes.t
    permute = shapes.permute
    expand = shapes.expand
    expand_as = shapes.expand_as
    contiguous = shapes.contiguous
    repeat = shapes.repeat

    __getitem__ = parts.getitem
    __iter__ = parts.rows
    narrow = parts.narrow
    split = parts.split
    chunk = parts.chunk
    unbind = parts.unbind
    diag = parts.diag
    gather = parts.gather
    scatter = parts.scatter
    index_select = parts.index_select
    index_add = parts.index_add
    flip = parts.flip
    roll = parts.roll
    repeat_interleave = parts.repeat_interleave
    where = parts.where
    masked_fill = parts.masked_fill
    masked_select = parts.masked_select
    tril = parts.tril
    triu = parts.triu

    add_ = __iadd__ = in_place.add_
    sub_ = __isub__ = in_place.sub_
    mul_ = __imul__ = in_place.mul_
    div_ = __itruediv__ = in_place.div_
    pow_ = __ipow__ = in_place.pow_
    __ifloordiv__ = in_place.ifloordiv
    __imod__ = in_place.imod
    __iand__ = in_place.iand
    __ior__ = in_place.ior
    __ixor__ = in_place.ixor
    clamp_ = in_place.clamp_
    masked_fill_ = in_place.masked_fill_
    __setitem__ = in_place.setitem
    scatter_ = in_place.scatter_
    copy_ = fill_ = in_place.copy_
    zero_ = in_place.zero_
    uniform_ = in_place.uniform_
    normal_ = in_place.normal_
    bernoulli_ = in_place.bernoulli_
    detach_ = in_place.detach_
    squeeze_ = in_place.squeeze_
    unsqueeze_ = in_place.unsqueeze_

    eq = queries.eq
    ne = queries.ne
    lt = __lt__ = queries.lt
    le = __le__ = queries.le
    gt = __gt__ = queries.gt
    ge = __ge__ = queries.ge
    __eq__ = queries.eq_operator  # type: ignore[assignment]
    __ne__ = queries.ne_operator  # type: ignore[assignment]
    __contains__ = queries.contains
    equal = queries.equal
    isclose = queries.isclose
    allclose = queries.allclose
    isnan = queries.isnan
    isinf = queries.isinf
    isfinite = queries.isfinite
    __and__ = queries.bitwise_and
    __or__ = queries.bitwise_or
    __xor__ = queries.bitwise_xor
    __invert__ = queries.invert
    logical_and = queries.logical_and
    logical_or = queries.logical_or
    logical_not = queries.logical_not
    any = queries.any
    all = queries.all
    floor = queries.floor
    ceil = queries.ceil
    round = queries.round
    sign = queries.sign
    floor_divide = __floordiv__ = queries.floor_divide
    remainder = __mod__ = queries.remainder
    __rfloordiv__ = queries.rfloordiv
    __rmod__ = queries.rmod
    nonzero = queries.nonzero
    multinomial = queries.multinomial

    clone = casts.clone
    to = casts.to
    type = casts.type
    type_as = casts.type_as
    float = casts.to_float32
    double = casts.to_float64
    int = casts.to_int32
    long = casts.to_int64
    byte = casts.to_uint8
    bool = casts.to_bool
    to_dense = casts.to_dense
    cpu = casts.cpu
    cuda = casts.cuda
    new_tensor = casts.new_tensor
    new_full = casts.new_full
    new_zeros = new_empty = casts.new_zeros
    new_ones = casts.new_ones

    dim = looking.dim
    size = looking.size
    numel = nelement = looking.numel
    __len__ = looking.length
    is_floating_point = looking.is_floating_point
    register_hook = looking.register_hook
    item = looking.item
    tolist = looking.tolist
    numpy = looking.numpy
    __array__ = looking.as_array
    __bool__ = looking.as_bool
    __int__ = looking.as_int
    __float__ = looking.as_float
    __index__ = looking.as_position
    __format__ = looking.formatted
    __repr__ = looking.as_text
    __getstate__ = looking.get_state
    __setstate__ = looking.set_state


# So that a wrong argument is reported for `Tensor.topk()`, and a pickle finds the method there.
for _name, _method in reversed(list(vars(Methods).items())):
    if inspect.isfunction(_method):
        _method.__module__, _method.__qualname__ = "tinygrad_nlp.engine.tensor", f"Tensor.{_name}"
