"""The long list of Tensor's methods. They hold no new idea, so a first reading can skip them.

Each is a function of `self: Tensor` in the file of its family, where mypy can check it.
"""

from __future__ import annotations

import inspect

from tinygrad_nlp.engine import views
from tinygrad_nlp.engine.methods import (
    casts,
    counting,
    elementwise,
    formulas,
    in_place,
    layouts,
    legacy,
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

    log1p = formulas.log1p
    expm1 = formulas.expm1
    tan = formulas.tan
    atan = formulas.atan
    asin = formulas.asin
    acos = formulas.acos
    sinh = formulas.sinh
    cosh = formulas.cosh
    reciprocal = formulas.reciprocal
    clamp_min = formulas.clamp_min
    clamp_max = formulas.clamp_max
    nan_to_num = formulas.nan_to_num
    logaddexp = formulas.logaddexp
    addcmul = formulas.addcmul
    addcdiv = formulas.addcdiv
    lerp = formulas.lerp
    addmm = formulas.addmm
    baddbmm = formulas.baddbmm
    prod = formulas.prod
    cumprod = formulas.cumprod
    __pos__ = formulas.positive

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
    transpose = swapaxes = swapdims = shapes.transpose
    t = shapes.t
    permute = shapes.permute
    expand = broadcast_to = shapes.expand
    expand_as = shapes.expand_as
    contiguous = shapes.contiguous
    repeat = shapes.repeat

    mT = property(layouts.matrix_transpose)
    movedim = moveaxis = layouts.movedim
    ravel = layouts.ravel
    unflatten = layouts.unflatten
    tile = layouts.tile
    select = layouts.select
    tensor_split = layouts.tensor_split
    unfold = layouts.unfold
    diagonal = layouts.diagonal
    trace = layouts.trace
    take_along_dim = layouts.take_along_dim
    index_fill = layouts.index_fill
    index_copy = layouts.index_copy
    index_put = layouts.index_put
    scatter_add = layouts.scatter_add
    masked_scatter = layouts.masked_scatter

    __getitem__ = parts.getitem
    __iter__ = parts.rows
    __reversed__ = parts.reversed_rows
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
    clamp_ = clip_ = in_place.clamp_
    masked_fill_ = in_place.masked_fill_
    __setitem__ = in_place.setitem
    scatter_ = in_place.scatter_
    copy_ = fill_ = in_place.copy_
    zero_ = in_place.zero_
    uniform_ = in_place.uniform_
    normal_ = in_place.normal_
    bernoulli_ = in_place.bernoulli_
    exponential_ = in_place.exponential_
    random_ = in_place.random_
    fill_diagonal_ = in_place.fill_diagonal_
    transpose_ = in_place.transpose_
    t_ = in_place.t_
    detach_ = in_place.detach_
    squeeze_ = in_place.squeeze_
    unsqueeze_ = in_place.unsqueeze_
    addcmul_ = legacy.value_first(in_place.editing("addcmul"))
    addcdiv_ = legacy.value_first(in_place.editing("addcdiv"))
    lerp_ = in_place.editing("lerp")
    sqrt_ = in_place.editing("sqrt")
    rsqrt_ = in_place.editing("rsqrt")
    square_ = in_place.editing("square")
    reciprocal_ = in_place.editing("reciprocal")
    neg_ = in_place.editing("neg")
    abs_ = in_place.editing("abs")
    exp_ = in_place.editing("exp")
    log_ = in_place.editing("log")
    log1p_ = in_place.editing("log1p")
    sin_ = in_place.editing("sin")
    cos_ = in_place.editing("cos")
    tanh_ = in_place.editing("tanh")
    sigmoid_ = in_place.editing("sigmoid")
    relu_ = in_place.editing("relu")
    floor_ = in_place.editing("floor")
    ceil_ = in_place.editing("ceil")
    round_ = in_place.editing("round")
    sign_ = in_place.editing("sign")
    clamp_min_ = in_place.editing("clamp_min")
    clamp_max_ = in_place.editing("clamp_max")
    nan_to_num_ = in_place.editing("nan_to_num")
    tril_ = in_place.editing("tril")
    triu_ = in_place.editing("triu")
    index_add_ = in_place.editing("index_add")
    index_fill_ = in_place.editing("index_fill")
    index_copy_ = in_place.editing("index_copy")
    index_put_ = in_place.editing("index_put")
    scatter_add_ = in_place.editing("scatter_add")
    masked_scatter_ = in_place.editing("masked_scatter")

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
    __and__ = __rand__ = queries.bitwise_and
    __or__ = __ror__ = queries.bitwise_or
    __xor__ = __rxor__ = queries.bitwise_xor
    __invert__ = queries.invert
    logical_and = queries.logical_and
    logical_or = queries.logical_or
    logical_xor = queries.logical_xor
    __lshift__ = queries.shift_left
    __rshift__ = queries.shift_right
    logical_not = queries.logical_not
    any = queries.any
    all = queries.all
    floor = queries.floor
    ceil = queries.ceil
    round = queries.round
    trunc = queries.trunc
    sign = queries.sign
    floor_divide = __floordiv__ = queries.floor_divide
    remainder = __mod__ = queries.remainder
    __rfloordiv__ = queries.rfloordiv
    __rmod__ = queries.rmod
    nonzero = queries.nonzero
    multinomial = queries.multinomial
    bernoulli = queries.bernoulli

    unique = counting.unique
    bincount = counting.bincount
    histogram = counting.histogram
    histc = counting.histc
    count_nonzero = counting.count_nonzero
    argwhere = counting.argwhere
    median = counting.median

    clone = casts.clone
    to = casts.to
    type = casts.type
    type_as = casts.type_as
    half = casts.to_float16
    short = casts.to_int16
    float = casts.to_float32
    double = casts.to_float64
    int = casts.to_int32
    long = casts.to_int64
    byte = casts.to_uint8
    bool = casts.to_bool
    to_dense = casts.to_dense
    cpu = casts.cpu
    cuda = casts.cuda
    new = legacy.new
    new_tensor = casts.new_tensor
    new_full = casts.new_full
    new_zeros = new_empty = casts.new_zeros
    new_ones = casts.new_ones

    dim = ndimension = looking.dim
    size = looking.size
    numel = nelement = looking.numel
    __len__ = looking.length
    is_floating_point = looking.is_floating_point
    is_contiguous = looking.is_contiguous
    stride = looking.stride
    element_size = looking.element_size
    storage = looking.storage
    data_ptr = looking.data_ptr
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
