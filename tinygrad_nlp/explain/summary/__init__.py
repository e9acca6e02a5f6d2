"""What the page opens on: predictions, attention and gradients by layer.

Each is found in the record by the ops that ran, so it works for any model.
"""
