"""The old path of `title_of`."""

from tinygrad_nlp.data.dataset import title_of as title_of
