"""Plumbing that every floor may use. Nothing here knows of tensors."""
