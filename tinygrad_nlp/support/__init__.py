"""Small helpers that the whole package uses. None of them imports Tensor."""
