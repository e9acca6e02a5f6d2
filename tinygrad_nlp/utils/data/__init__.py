"""Data sets, samplers and the DataLoader, which serve examples in batches as in PyTorch."""

from tinygrad_nlp.utils.data.dataloader import DataLoader, default_collate, get_worker_info
from tinygrad_nlp.utils.data.dataset import (
    ConcatDataset,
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
    "DataLoader", "default_collate", "get_worker_info", "ConcatDataset",
    "Dataset", "IterableDataset", "Subset", "TensorDataset", "random_split",
    "BatchSampler", "RandomSampler", "Sampler", "SequentialSampler", "SubsetRandomSampler",
    "WeightedRandomSampler",
]  # fmt: skip
