"""The gradient check of all the built-in ops, and `assert_close`."""

from tinygrad_nlp.testing.closeness import assert_close
from tinygrad_nlp.testing.op_table import OP_TABLE, OpRow
from tinygrad_nlp.testing.samplers.sample import Sample
from tinygrad_nlp.testing.suite import OpResult, check_ops

__all__ = ["OP_TABLE", "OpRow", "Sample", "OpResult", "assert_close", "check_ops"]
