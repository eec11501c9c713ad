"""Seeding torch's global generators, which initialisers and dropout draw from, and putting them back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

CPU = torch.device("cpu")

# The generators belong to the process, so fits in several threads have to take turns.
_TURN = threading.RLock()


def reseed(device: torch.device, *entropy: int) -> None:
    """Seed the CPU and ``device`` alone. ``torch.manual_seed`` would also reseed every other GPU."""
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """A block whose random numbers depend on ``seed`` alone, and which leaves torch's generators as they were."""
    devices = [] if device.type == "cpu" else [device]
    with _TURN, torch.random.fork_rng(devices, device_type=device.type):
        reseed(device, seed)
        yield
