"""The functions at the top of the package: new tensors, joining them, and saving them."""
