"""Recipes: each one loads data, trains a model and evaluates it, for one NLP task.

The commands of `tinygrad-nlp` are thin layers over the recipes.
"""
