"""Where a model is computed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .threads import Threads

DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Machine:
    """``n_jobs`` threads (``None`` or 0 for all cores) and a ``device``. No result depends on ``n_jobs``.

    A step that runs beside others is given their ``Threads`` in place of a number.
    """

    n_jobs: "int | Threads | None" = None
    device: str = "auto"


def choose_device(device: str) -> str:
    """``auto`` is the CPU: no GPU has been measured to beat the fused kernel."""
    import torch

    if device not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {device!r}.")
    if device == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is 'cuda', but torch finds no GPU here. Use 'cpu', or install a CUDA build of torch.")
    return "cpu" if device == "auto" else device
