"""The top-level functions, such as `zeros`, `cat` and `einsum`, and the safetensors format."""
