import sys
import warnings

import tinygrad_nlp as torch
from tinygrad_nlp.utils import tensorboard


def test_tensorboard_gets_real_events(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    with tensorboard.SummaryWriter(tmp_path) as writer:
        writer.add_histogram("weights", torch.randn(9))
        writer.add_scalar("loss", torch.tensor(0.5, requires_grad=True) * 3, global_step=7)
    (content,), events = [file.read_bytes() for file in tmp_path.iterdir()], []
    while content:  # a length, its checksum, the event, and its checksum
        end = 12 + int.from_bytes(content[:8], "little")
        events, content = [*events, Event.FromString(content[12:end])], content[end + 4 :]
    assert (events[-1].step, events[-1].summary.value[0].simple_value) == (7, 1.5)


def test_without_tensorboardx_it_says_so_once(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with warnings.catch_warnings(record=True, action="always") as said:
        for _ in range(2):
            tensorboard.SummaryWriter(tmp_path).add_scalar("loss", 1, 1)
    assert ["nothing is logged" in str(each.message) for each in said] == [True]
    assert not list(tmp_path.iterdir())
