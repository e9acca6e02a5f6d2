"""Every layer, subclassed on both engines: the same classes, parts, calls and random draws."""

import inspect
import itertools
import warnings

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp import random
from tinygrad_nlp.compat.stream import PyTorchStream

LAYERS = [
    name
    for name in tinygrad_nlp.nn.__all__
    if inspect.isclass(found := getattr(tinygrad_nlp.nn, name))
    and issubclass(found, tinygrad_nlp.nn.Module)
]

ENCODER_LAYER = "nn.TransformerEncoderLayer(4, 2, 3, 0)"
DECODER_LAYER = "nn.TransformerDecoderLayer(4, 2, 3, 0)"

# Names, the arguments of `forward` (None: not called), and the arguments of some constructors.
# The other layers take no arguments, and are called with x.
SETUPS = [
    ("Linear", "x", "4, 2", "4, 2, bias=False"),
    ("LazyLinear", "x", "2", "2, bias=False"),
    ("Bilinear", "x, x", "4, 4, 2", "4, 4, 2, bias=False"),
    ("Embedding", "ids", "5, 2", "5, 2, 1, 0.5, 1.0, False, False"),
    ("EmbeddingBag", "ids", "5, 2", "5, 2, padding_idx=1, max_norm=0.5"),
    ("Conv1d Conv2d", "x[:, :3, :] if '1d' in name else x[None, [0, 1, 1]]", "3, 2, 2"),
    ("Conv1d", "x", "3, 2, 2, bias=False"),
    ("LazyConv1d LazyConv2d", "x", "2, 2", "2, 2, bias=False"),
    ("BatchNorm1d", "x", "3", "3, affine=False", "3, track_running_stats=False"),
    ("BatchNorm2d", "x[..., None]", "3"),
    ("LazyBatchNorm1d", "x", ""),
    ("LazyBatchNorm2d", "x[..., None]", ""),
    ("LayerNorm RMSNorm", "x", "4", "4, elementwise_affine=False"),
    ("LayerNorm", "x", "4, bias=False"),
    ("RNN GRU LSTM", "x", "4, 2", "4, 2, 2, bias=False, bidirectional=True"),
    ("RNNCell GRUCell LSTMCell", "x[0]", "4, 2", "4, 2, bias=False"),
    ("MultiheadAttention", "x, x, x", "4, 2", "4, 2, bias=False"),
    ("MultiheadAttention", "x, x[..., :3], x", "4, 2, kdim=3"),
    ("TransformerEncoderLayer", "x, causal, padding", "4, 2, 3", "4, 2, 3, norm_first=True"),
    ("TransformerDecoderLayer", "x, x, causal, None, padding", "4, 2, 3"),
    ("TransformerDecoderLayer", "x, x, causal, causal", "4, 2, 3, norm_first=True, bias=False"),
    ("TransformerEncoder", "x, causal, padding", f"spying({ENCODER_LAYER}), 2"),
    ("TransformerDecoder", "x, x, causal", f"spying({DECODER_LAYER}), 2, nn.LayerNorm(4)"),
    ("Transformer", "x, x, tgt_mask=causal", "4, 2, 1, 1, 3, 0"),
    ("MaxPool1d AvgPool1d AdaptiveMaxPool1d AdaptiveAvgPool1d", "x", "2"),
    ("MaxPool2d AvgPool2d AdaptiveMaxPool2d AdaptiveAvgPool2d", "x", "2"),
    ("Dropout2d", "x[None]", ""),
    ("Softmax LogSoftmax", "x", "1"),
    ("Unflatten", "x", "2, (2, 2)"),
    ("CosineSimilarity PairwiseDistance L1Loss MSELoss HuberLoss SmoothL1Loss", "x, x + 1", ""),
    ("BCELoss BCEWithLogitsLoss KLDivLoss", "x, x", ""),
    ("CrossEntropyLoss NLLLoss", "x[:, 0], ids[:, 0]", "", "torch.ones(4)"),
    ("MarginRankingLoss TripletMarginLoss", "x, x + 1, -x", ""),
    ("CosineEmbeddingLoss", "x[0], x[1], torch.ones(3)", ""),
    ("Module", None, ""),
    ("DataParallel", "x", "nn.Linear(4, 2)"),
    ("Sequential", None, "nn.Linear(4, 2), nn.ReLU()"),
    ("ModuleList", None, "[nn.Linear(4, 2), None]"),
    ("ModuleDict", None, "{'b': nn.Linear(4, 2), 'a': None}"),
    ("ParameterList", None, "[torch.ones(2)]"),
    ("ParameterDict", None, "{'a': torch.ones(2)}"),
]
CASES = [
    (name, settings, inputs)
    for names, inputs, *variants in SETUPS
    for name, settings in itertools.product(names.split(), variants)
]
CASES += [(name, "", "x") for name in LAYERS if name not in {case[0] for case in CASES}]

SPIED = """
reset_parameters _reset_parameters reset_running_stats _fill_padding_idx_with_zero
flatten_parameters _sa_block _mha_block _ff_block _conv_forward _check_input_dim
initialize_parameters forward train extra_repr _get_name _apply
state_dict _save_to_state_dict _load_from_state_dict
"""


def summary(value):
    if hasattr(value, "requires_grad"):
        return str(value.dtype).removeprefix("torch."), tuple(value.shape)
    return value if isinstance(value, str | int | None) else "other"


def spy_class(base, calls):
    def spy(name):
        def method(self, *args, **kwargs):
            calls.append((name, *map(summary, args), {k: summary(v) for k, v in kwargs.items()}))
            return getattr(base, name)(self, *args, **kwargs)

        return method

    methods = {name: spy(name) for name in SPIED.split() if hasattr(base, name)}
    return type(base.__name__, (base,), methods | {"cls_to_become": None})


def parts(layer):
    return [
        (path, type(module).__name__, kind, name, value is None)
        for path, module in layer.named_modules()
        for kind in ("_parameters", "_buffers", "_modules")
        for name, value in getattr(module, kind).items()
    ]


def life_of(torch, name, settings, inputs):
    """What can be seen of a spying subclass at each stage: exact facts, and numbers."""
    nn = torch.nn
    calls = []
    facts = {}
    numbers = {}

    def spying(layer):
        layer.__class__ = spy_class(type(layer), calls)
        return layer

    def note(stage):
        facts[stage] = list(calls), parts(layer), torch.randint(10**6, (1,)).item()
        calls.clear()

    names = {
        "x": torch.linspace(0.1, 0.9, 24).reshape(2, 3, 4),
        "ids": torch.tensor([[1, 2], [3, 1]]),
        "causal": torch.tensor([[False, True], [False, False]]),
        "padding": torch.tensor([[False, True], [False, False], [False, False]]),
        "Spy": spy_class(getattr(nn, name), calls),
    }
    names |= {"torch": torch, "nn": nn, "name": name, "spying": spying}
    layer = names["layer"] = eval(f"Spy({settings})", names)
    note("built")
    layer.own = nn.Parameter(torch.full((2, 2), 7.0))
    layer.register_buffer("own_buffer", torch.full((2,), 7.0))
    layer.own_child = nn.Linear(2, 2)
    if inputs is not None:
        output = eval(f"layer({inputs})", names)
        numbers["output"] = output[0] if isinstance(output, tuple) else output
        note("called")
    for reset in "reset_running_stats", "reset_parameters", "_reset_parameters":
        if hasattr(layer, reset):
            getattr(layer, reset)()
            note(reset)
    parent = nn.Sequential(layer)
    state = parent.state_dict()
    numbers |= {key: value.clone() for key, value in state.items()}
    facts["keys"] = list(state), len(layer) if hasattr(layer, "__len__") else None
    facts["all_weights"] = [len(weights) for weights in getattr(layer, "all_weights", [])]
    parent.load_state_dict(state)
    parent.eval().double()
    note("saved, loaded and converted")
    if not name.startswith(("ModuleList", "Parameter")):  # these print their items themselves
        repr(parent)
        note("printed")
    return facts, {key: value.detach().numpy() for key, value in numbers.items()}


@pytest.mark.parametrize(("name", "settings", "inputs"), CASES)
def test_a_subclass_sees_what_it_sees_in_pytorch(pytorch, name, settings, inputs):
    with random.drawing_from(PyTorchStream(3)):
        facts, numbers = life_of(tinygrad_nlp, name, settings, inputs)
    with warnings.catch_warnings(action="ignore"):
        pytorch.manual_seed(3)
        their_facts, their_numbers = life_of(pytorch, name, settings, inputs)
    assert facts.keys() == their_facts.keys()
    for stage in facts:
        assert facts[stage] == their_facts[stage], stage
    for key, expected in their_numbers.items():
        np.testing.assert_allclose(numbers[key], expected, rtol=1e-4, atol=1e-5, err_msg=key)


def test_classes_are_related_as_in_pytorch(pytorch):
    homes = {
        "NonDynamicallyQuantizableLinear": "linear",
        "RNNBase": "rnn",
        "RNNCellBase": "rnn",
        "_BatchNorm": "batchnorm",
        "_ConvNd": "conv",
        "_DropoutNd": "dropout",
    }
    theirs = {name: getattr(pytorch.nn, name) for name in LAYERS}
    theirs |= {name: getattr(getattr(pytorch.nn.modules, homes[name]), name) for name in homes}
    ours = {name: getattr(tinygrad_nlp.nn, name) for name in theirs}

    def relations(classes):
        return {(a, b) for a in classes for b in classes if issubclass(classes[a], classes[b])}

    assert relations(ours) == relations(theirs)
