"""Converting all of a model's parameters to one vector, and back."""

from collections.abc import Iterable

from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """A copy of all the parameters, flattened and joined into one vector."""
    return cat([parameter.flatten() for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter its part of `vec`: the inverse of `parameters_to_vector`."""
    listed = list(parameters)
    for parameter, part in zip(listed, vec.detach().split([each.numel() for each in listed])):
        parameter.data = part.view_as(parameter)
