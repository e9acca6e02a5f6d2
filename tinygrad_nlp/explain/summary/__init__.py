"""The summary on the HTML page: predictions, attention and gradients by layer.

Each part is found from the ops that ran, so it works for any model.
"""
