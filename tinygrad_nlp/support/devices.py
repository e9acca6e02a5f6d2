"""There is one device. PyTorch code names it often, so it has PyTorch's spelling."""

from typing import Self


class device(str):
    """`device("cpu")`. Any other is an error."""

    type, index = "cpu", None  # type: ignore[assignment]

    def __new__(cls, type: str, index: int | None = None) -> Self:
        check_device(type)
        return super().__new__(cls, "cpu")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __repr__(self) -> str:
        return "device(type='cpu')"


def check_device(name: object) -> None:
    if name not in (None, "cpu", "cpu:0"):
        raise RuntimeError(
            f"tinygrad_nlp runs on the CPU only, with no GPU, so it has no device {name!r}. "
            "Use 'cpu', or choose by torch.cuda.is_available()."
        )


CPU = device("cpu")
