"""Recognizes attention maps, targets and fused LSTM states from the ops around a tensor."""

from collections.abc import Container, Sequence

from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.ops import activations, arithmetic, indexing, losses, matrix, recurrent, shape

# What may lie between a softmax and its product with the values: moves, masks and dropout.
KEEPS_A_MAP = (
    shape.Reshape,
    shape.Permute,
    shape.Expand,
    matrix.Transpose,
    indexing.Index,
    indexing.Where,
    arithmetic.Copy,
    arithmetic.Mul,
)

THROUGH_TIME = (
    "The gradient of an LSTM's states h and c leaves out what later steps send back through time, "
    "because that part stays inside the fused op LSTMSequence. To see every step and gate with its "
    "whole gradient, run the forward pass under explain.recording()."
)


def attention_maps(nodes: Sequence[Node], parameters: Container[object]) -> list[Node]:
    """Each softmax whose result weights other vectors in a matrix product."""
    softmax_behind: dict[Vertex, Node] = {}
    maps = []
    for node in nodes:
        parents = [parent for parent in node.parents if parent]
        softmaxes = [softmax_behind[parent] for parent in parents if parent in softmax_behind]
        if isinstance(node.op, activations.Softmax):
            softmax_behind[node] = node
        elif isinstance(node.op, KEEPS_A_MAP) and len(parents) == len(softmaxes) == 1:
            softmax_behind[node] = softmaxes[0]
        elif isinstance(node.op, matrix.MatMul) and not any(p in parameters for p in parents):
            maps += softmaxes
    return maps


def takes_targets(node: Node, position: int) -> bool:
    return position == 1 and isinstance(node.op, losses.CrossEntropy | losses.BinaryCrossEntropy)


def left_out_of_gradient(node: Node) -> str:
    """A note for the states of a fused LSTM, whose gradient is incomplete. Otherwise empty."""
    maker = node.parents[0] if isinstance(node.op, indexing.Index) else node
    is_fused = isinstance(maker, Node) and isinstance(maker.op, recurrent.LSTMSequence)
    return THROUGH_TIME if is_fused else ""
