"""`torch.__version__` and `torch.version`: the release of PyTorch that the tests compare with."""

from tinygrad_nlp.support.version import Version

__all__ = ["cuda", "hip"]

cuda = hip = None


VERSION = __version__ = Version("2.13.0+tinygrad.nlp")
