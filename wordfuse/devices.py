"""Where torch runs."""

from functools import cache

import torch

from wordfuse.errors import InputError


@cache
def usable_device(wanted: str) -> torch.device:
    """`auto` is the GPU if it works, and otherwise the CPU."""
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda" if wanted == "auto" else wanted)
    try:
        _try_out(device)
    except (RuntimeError, AssertionError) as error:  # the second is from a build without CUDA
        cause = f"torch cannot use the GPU ({str(error).strip().splitlines()[0]})"
        if wanted != "auto":
            raise InputError(f"device is {wanted}, but {cause}. Install a build for it, or --set device=cpu") from error
        print(f"{cause}, so this runs on the CPU")
        return torch.device("cpu")
    return device


def _try_out(device: torch.device) -> None:
    """A GPU counts as available even if the build has no kernels for it, or its cuBLAS or cuDNN is too old."""
    ones = torch.ones(1, 1, 4, 4, device=device)
    (torch.nn.functional.conv2d(ones, ones) + ones @ ones).sum().item()


def has_bfloat16() -> bool:
    """Whether the processor has instructions for it. Where it is emulated, it is slower than single precision."""
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
