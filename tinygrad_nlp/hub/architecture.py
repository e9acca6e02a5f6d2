"""`Architecture`: how to build one `model_type`, and what transformers calls its weights."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tinygrad_nlp import nn
from tinygrad_nlp.hub.values import Kind
from tinygrad_nlp.models import Bert, Llama, Transformer

Config: TypeAlias = Mapping[str, Any]
Network: TypeAlias = Bert | Llama | Transformer


class Head(NamedTuple):
    """A Hub model's classification head: its pooling, its layers' names and its activation."""

    pooling: str
    output: str
    hidden: str | None = None
    activation: type[nn.Module] = nn.Tanh


@dataclass(frozen=True)
class Architecture:
    build: Callable[[Config], Network]
    defaults: Config  # what transformers assumes for settings that config.json lacks
    supported: Mapping[str, tuple[Any, ...]]  # any other value would compute something else
    kinds: Mapping[str, Kind]  # what the settings that `build` reads may be
    sizes: tuple[str, ...]  # the settings that are a side of a matrix. The first is the width.
    layers: str  # the setting that counts the blocks
    names: Mapping[str, str]
    head: Head
    predicts_next_token: bool = False
    transposed: bool = False  # whether a block's matrices are stored as (in, out)
    other_names: Mapping[str, str] = field(default_factory=dict)  # that transformers also reads

    def stored_name(self, ours: str) -> str:
        parts = "|".join(map(re.escape, self.names))
        return re.sub(rf"\b({parts})\b", lambda part: self.names[part[0]], ours)
