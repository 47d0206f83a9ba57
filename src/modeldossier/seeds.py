"""One random stream per step, so that turning a step on or off moves no other."""

from zlib import crc32

import numpy as np


def stream(seed: int, step: str, *index: int) -> np.random.Generator:
    """The generator for a named step, or for one numbered part of it."""
    key = (crc32(step.encode()), *index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
