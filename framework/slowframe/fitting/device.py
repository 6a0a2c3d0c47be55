"""Which device a fit runs on, and its random numbers. CUDA is touched only when it is wanted."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from slowframe.errors import BadInput, first_line
from slowframe.fitting.options import Fitting
from slowframe.run import Run


def device_of(fitting: Fitting, run: Run) -> torch.device:
    """CUDA where it was asked for, or under `auto` where it works; otherwise the CPU."""
    if fitting.accelerator == "cpu":
        return torch.device("cpu")
    fault = _cuda_fault()
    if fault is None:
        return torch.device("cuda")
    if fitting.accelerator == "cuda":
        raise BadInput(f"There is no CUDA device that works here ({fault}); use trainer=cpu.")
    if torch.cuda.device_count():
        run.note(f"The graphics card cannot be used ({fault}), so the fit runs on the CPU.")
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers start from `seed`, and the caller's are put back afterwards."""
    with forked_random_numbers():
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def forked_random_numbers() -> Iterator[None]:
    """Whatever is drawn inside leaves the random numbers outside as they were."""
    in_use = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=in_use):
        yield


def _cuda_fault() -> str | None:
    """Torch counts a card whose driver is too old, or for which it has no kernels. So try it."""
    if not torch.cuda.is_available():
        return "torch finds no usable driver"
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None
