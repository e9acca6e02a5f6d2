"""Data, model and evaluation put together for a task. The commands are thin layers over these."""
