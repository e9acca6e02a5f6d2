"""A sample for a module. Its weights count among the inputs, so their gradients are checked."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.testing.samplers.draws import Rng, values
from tinygrad_nlp.testing.samplers.sample import Call, Sample


class LayerSample(Sample):
    """A layer's settings, and the arguments of one call. With `lengths`, the first is packed."""

    def __init__(
        self,
        rng: Rng,
        kind: type[nn.Module],
        settings: dict[str, Any],
        *args: Any,
        lengths: list[int] | None = None,
        **kwargs: Any,
    ) -> None:
        parameters = kind(**settings).named_parameters()
        weights = {name: values(rng, weight.shape) / 2 for name, weight in parameters}
        super().__init__(weights, *args, **kwargs)
        self.settings = settings
        self.lengths = lengths

    def bind(self, function: Callable[..., Any], library: ModuleType, dtype: Any) -> Call:
        """Here `function` is the layer's class. The call returns a flat tuple of tensors."""
        layer = function(**self.settings)
        packing = library.nn.utils.rnn

        def call(weights: dict[str, Any], first: Any, *args: Any, **kwargs: Any) -> Any:
            _put_weights(layer, weights)
            if self.lengths is None:
                return _flattened(layer(first, *args, **kwargs))
            packed = packing.pack_padded_sequence(first, self.lengths, enforce_sorted=False)
            output, state = layer(packed, *args)
            return _flattened((packing.pad_packed_sequence(output), state))

        return super().bind(call, library, dtype)


def _put_weights(layer: Any, weights: dict[str, Any]) -> None:
    for path, weight in weights.items():
        owner, _, name = path.rpartition(".")
        module = getattr(layer, owner) if owner else layer
        delattr(module, name)  # a plain tensor may then take the parameter's place
        setattr(module, name, weight)


def _flattened(result: Any) -> tuple[Any, ...]:
    if isinstance(result, tuple):
        return tuple(tensor for part in result for tensor in _flattened(part))
    return () if result is None else (result,)
