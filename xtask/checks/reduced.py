"""reduced.py FOLDER...: how far `reduce` moves the pixels of each folder's photos. Needs our wheel."""

import sys

import numpy as np

import recfeed
from recfeed import transforms as T

BOUND = 1.0
# Each shrinks ordinary photos by another factor, so that all three scales are met.
SIDES = (224, 96, 48, 24)


def differences(folder: str, side: int) -> list[float]:
    full, reduced = (
        recfeed.ImageLoader(folder, transforms=[T.RandomResizedCrop(side)], batch_size=1, reduce=reduce)
        for reduce in (False, True)
    )
    return [float(np.abs(one.data - other.data).mean()) for one, other in zip(full, reduced, strict=True)]


worst_mean = 0.0
for folder in sys.argv[1:]:
    for side in SIDES:
        if moved := [difference for difference in differences(folder, side) if difference > 0]:
            mean = float(np.mean(moved))
            print(f"{folder} to {side}: {len(moved)} differ by a mean of {mean:.2f}, the worst by {max(moved):.2f}")
            worst_mean = max(worst_mean, mean)
sys.exit(not 0 < worst_mean <= BOUND)
