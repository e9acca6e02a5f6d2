"""The old path of `by_label`."""

from tinygrad_nlp.metrics.classification import by_label as by_label
