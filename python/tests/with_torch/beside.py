"""Runs one piece of data code on lazy images and on real ones, and compares all that comes out."""

import functools
import io
import random
import re
import statistics

import numpy as np
import torch
from PIL import Image
from torch.utils import data

from recfeed._lazy._fetch import current
from recfeed.torch import DataLoader


def drawn(seed, size=(96, 72)):
    """Waves, edges and a little noise, within the range that JPEG keeps."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: size[1], : size[0]]
    waves = [np.sin(x / rng.uniform(3, 20) + y / rng.uniform(3, 20) + rng.uniform(0, 6)) for _ in range(3)]
    edges = (x // rng.integers(9, 30) + y // rng.integers(9, 30)) % 2
    levels = 110 + 55 * np.dstack(waves) + 40 * edges[..., None] + rng.normal(0, 4, (*x.shape, 3))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def encoded(seed, mode="RGB", kind="JPEG", size=(96, 72), **options):
    drawn(seed, size).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class Made(data.Dataset):
    def __init__(self, length, make):
        self.length, self.make = length, make

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


class Outcome:
    """What a function gave or raised, the draws that follow it, and whether the real library computed pixels for it."""

    def __init__(self, kind, make, seed):
        def fetch(_):
            self.fetch = current.fetch
            try:
                return make()
            except Exception as error:
                return type(error), re.sub("0x[0-9a-fA-F]+", "", str(error))

        seed_all(seed)
        (self.value,) = kind(Made(1, fetch), None, collate_fn=lambda sample: sample)
        self.next_draws = random.random(), np.random.rand(), torch.rand(1).item()
        self.is_native = bool(self.fetch and self.fetch.rendered and not self.fetch.replayed)


def differences(ours, theirs, span=None):
    """In levels, for each image within two values. All else must be equal. `span` is the range of floats."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, Image.Image):
        assert (ours.mode, ours.size, ours.info) == (theirs.mode, theirs.size, theirs.info)
        assert ours.tobytes() == theirs.tobytes()
    elif isinstance(theirs, torch.Tensor | np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        first, second = (one.detach().double().numpy() if torch.is_tensor(one) else one * 1.0 for one in (ours, theirs))
        if second.size < 100 or "int64" in str(theirs.dtype):
            np.testing.assert_array_equal(first, second)
        else:
            levels = 1 if "int" in str(theirs.dtype) else 255 / (span or np.ptp(second) or 1)
            yield float(np.abs(first - second).mean()) * levels
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        yield from differences(list(ours.values()), list(theirs.values()), span)
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), (ours, theirs)
        for pair in zip(ours, theirs, strict=True):
            yield from differences(*pair, span)
    else:
        assert ours == theirs


@functools.cache
def _read_a_first_array():
    """The first of a process is real."""
    Outcome(DataLoader, lambda: np.array(opened(encoded(0))), 0)


def both_ways(make, seed=0, span=None):
    """The differences, and whether ours were rendered natively."""
    _read_a_first_array()
    ours, theirs = Outcome(DataLoader, make, seed), Outcome(data.DataLoader, make, seed)
    assert ours.next_draws == theirs.next_draws
    return list(differences(ours.value, theirs.value, span)), ours.is_native


def assert_recorded(make, count=8, span=None):
    """`make` takes a number, for which it should choose another image."""
    outcomes = [both_ways(lambda seed=seed: make(seed), seed, span) for seed in range(count)]
    assert all(is_native for _, is_native in outcomes)
    assert_within_rounding([level for levels, _ in outcomes for level in levels])


def assert_within_rounding(levels):
    assert statistics.median(levels) <= 1 and max(levels) < 6, levels


def assert_exact(make, seed=0):
    assert not any(both_ways(make, seed)[0])
