"""What only makes PyTorch faster or smaller: scripts that use it get float32's numbers here."""

import copy
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp import nn
from tinygrad_nlp.compat.foreach import RULES

MODEL = """
import torch
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(5, 4, dtype=DTYPE), nn.Linear(4, 2, dtype=DTYPE)).to(DTYPE)
with torch.autocast("cpu", dtype=DTYPE, enabled=DTYPE == torch.bfloat16):
    y = model(torch.tensor([1, 3])) + torch.randn(2, dtype=DTYPE) + torch.ones(2).to(DTYPE)
print(y.tolist(), y.dtype, y.dtype.is_floating_point, torch.long.is_floating_point)
"""


def test_bfloat16_is_computed_in_float32_and_says_so_once(run):
    small, plain = (run(MODEL.replace("DTYPE", f"torch.{name}")) for name in ("bfloat16", "float"))
    assert small.out == plain.out
    assert small.out.endswith("float32 True False\n"), small.err
    assert small.err.count("has no torch.bfloat16") == small.err.count("autocast") == 1
    assert plain.err == ""


@pytest.mark.parametrize(
    "line", ["x.bfloat16()", "x.to(torch.bfloat16)", "torch.ones(1, dtype=torch.bfloat16)"]
)
def test_bfloat16_is_an_error_after_a_plain_import(line):
    with pytest.raises(TypeError, match="bfloat16, which tinygrad_nlp does not support"):
        eval(line, {"torch": tinygrad_nlp, "x": tinygrad_nlp.ones(1)})


def test_bfloat16_has_pytorchs_limits(pytorch):
    ours, theirs = (torch.finfo(torch.bfloat16) for torch in (tinygrad_nlp, pytorch))
    for name in ("bits", "eps", "max", "min", "tiny"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_jit_and_the_profilers_run_the_code_as_it_is(run):
    done = run(
        """
import torch
from torch.profiler import ProfilerActivity, profile, record_function
@torch.jit.script
def double(x):
    return 2 * x
class Model(torch.jit.ScriptModule):
    @torch.jit.ignore
    def first(self, x):
        return x + 1
    @torch.jit.export
    def forward(self, x):
        return double(self.first(x))
with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
    with record_function("step"), torch.autograd.profiler.profile():
        print(torch.jit.script(Model())(torch.ones(1)).item())
print(profiler.key_averages().table(sort_by="cpu_time_total"))
"""
    )
    assert done.out == "4.0\n(no table: nothing was measured)\n", done.err
    assert done.err.count("measures nothing") == 1


META = """
import torch
from torch import nn
torch.manual_seed(0)
with torch.device("meta"):
    huge = nn.Sequential(nn.Embedding(10**6, 10**5), nn.LSTM(10**5, 10**5), nn.LayerNorm(10**5))
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
print(sum(p.numel() for p in huge.parameters()), huge[0].weight.is_meta, torch.ones(1).is_meta)
print(nn.Linear(3, 2, device="meta").weight.device, torch.randn(2, 3, device="meta"))
model.to_empty(device="cpu")
for layer in model:
    layer.reset_parameters()
print(model(torch.randn(4, 3)).detach())
with torch.device("meta"):
    twin = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
twin.load_state_dict(model.state_dict(), assign=True)
print(twin[0].weight.data_ptr() == model[0].weight.data_ptr(), twin[0].weight.requires_grad)
"""


def test_a_model_is_built_on_meta_as_in_pytorch(run, pytorch):
    theirs = subprocess.run([sys.executable, "-c", META], capture_output=True, text=True)
    ours = run(META)
    assert (ours.out, ours.err) == (theirs.stdout, "")
    assert ours.out.startswith("180001000000 True False\n")


@pytest.mark.parametrize(
    "name", ["Linear", "Conv1d", "LSTM", "GRUCell", "Embedding", "LayerNorm", "BatchNorm1d",
             "TransformerDecoderLayer", "Transformer"]
)  # fmt: skip
def test_a_layer_on_meta_has_no_values_and_draws_none(name):
    sizes = {"Conv1d": (4, 2, 2), "LayerNorm": (4,), "BatchNorm1d": (4,)}.get(name, (4, 2))
    before = tinygrad_nlp.get_rng_state()
    layer = getattr(nn, name)(*sizes, device="meta")
    assert {x.is_meta for x in layer.state_dict().values()} == {True}
    assert tinygrad_nlp.equal(before, tinygrad_nlp.get_rng_state())


def test_a_meta_tensor_never_passes_for_numbers():
    layer = nn.Linear(3, 2, device="meta")
    assert copy.deepcopy(layer).weight.is_meta
    assert layer.double().weight.is_meta
    with pytest.raises(NotImplementedError, match="to_empty"):
        layer.to("cpu")
    assert layer(tinygrad_nlp.ones(3).double()).isnan().all()


FOREACH_ARGUMENTS = {
    **dict.fromkeys(["add", "sub", "mul", "div", "maximum", "minimum", "pow"], ("ys", "2.0")),
    **dict.fromkeys(["addcdiv", "addcmul"], ("ys, ys, value=0.5", "ys, ys, [0.5, 2]")),
    **dict.fromkeys(["clamp_max", "clamp_min"], ("1.5", "[1.5, 2]")),
    "copy": ("ys",),
    "lerp": ("ys, 0.25", "ys, ys"),
    "norm": ("", "1"),
}


@pytest.mark.parametrize("name", [f"_foreach_{rule}{end}" for rule in RULES for end in ("", "_")])
def test_foreach_gives_pytorchs_results(pytorch, name):
    def results(torch, arguments):
        xs = [torch.tensor([1.0, 2]), torch.tensor([[3.0]])]
        ys = [torch.tensor([0.5, 4]), torch.tensor([[2.0]])]
        returned = eval(f"torch.{name}(xs, {arguments})", {"torch": torch, "xs": xs, "ys": ys})
        return [*xs, *ys, *([] if name.endswith("_") else returned)]

    if not hasattr(pytorch, name):
        name = name.removesuffix("_") if name.endswith("_") else f"{name}_"
    for arguments in FOREACH_ARGUMENTS.get(name.removeprefix("_foreach_").rstrip("_"), [""]):
        pairs = zip(results(tinygrad_nlp, arguments), results(pytorch, arguments), strict=True)
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


def test_foreach_refuses_lists_of_unequal_length():
    x = tinygrad_nlp.ones(1)
    with pytest.raises(RuntimeError, match="equal length"):
        tinygrad_nlp._foreach_add_([x, x], [x])
    assert x.item() == 1


@pytest.mark.parametrize("caught", ["AssertionError", "RuntimeError"])
def test_a_script_can_try_a_gpu_and_fall_back(run, caught):
    done = run(
        f"""
import torch
try:
    x = torch.ones(1).to(torch.device("cuda"))
except {caught}:
    x = torch.ones(1)
kind = torch.cuda.FloatTensor if x.is_cuda or x.is_mps or torch.has_mps else torch.FloatTensor
print(x.long().type(kind), torch.device("cuda", 1), torch.device("mps").type)
"""
    )
    assert done.out == "tensor([1.]) cuda:1 mps\n", done.err
