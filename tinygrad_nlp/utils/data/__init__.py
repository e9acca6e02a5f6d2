"""PyTorch's way to serve examples in batches."""

from tinygrad_nlp.utils.data.dataloader import DataLoader, default_collate
from tinygrad_nlp.utils.data.dataset import (
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from tinygrad_nlp.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "DataLoader", "default_collate",
    "Dataset", "IterableDataset", "Subset", "TensorDataset", "random_split",
    "BatchSampler", "RandomSampler", "Sampler", "SequentialSampler", "SubsetRandomSampler",
    "WeightedRandomSampler",
]  # fmt: skip
