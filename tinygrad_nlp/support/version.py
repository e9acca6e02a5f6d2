"""The type of `torch.__version__`."""

import re
from typing import Any


class Version(str):
    """As PyTorch's does, it compares by its numbers, so that 2.13 comes after 2.9."""

    def _minus(self, other: Any) -> int:
        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        own, given = (
            [*map(int, re.findall(r"\d+", v.split("+")[0])), 0, 0][:3] for v in (self, text)
        )
        return (own > given) - (own < given)

    def __lt__(self, other: Any) -> bool:
        return self._minus(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._minus(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._minus(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._minus(other) >= 0
