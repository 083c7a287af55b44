"""drop_in.py PHOTOS WORK ROUNDS [PROGRAM...]: a table of programs, run with PyTorch's loader and ours in turn."""

import os
import resource
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

import torch
from programs import PROGRAMS
from torch.utils._pytree import tree_leaves

import recfeed.torch

WORKERS = 2


def cpu_seconds() -> float:
    """Workers count once they have ended, which they do with each loop."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def seconds_of_loop(loader: Any) -> float:
    """The consumer reads one value in each page of a batch."""
    start = cpu_seconds()
    for batch in loader:
        for tensor in tree_leaves(batch):
            if isinstance(tensor, torch.Tensor) and tensor.ndim > 2:
                tensor.numpy().ravel("K")[:: 4096 // tensor.itemsize].sum()
    return cpu_seconds() - start


def row(name: str, photos: list[Path], work: Path, rounds: int) -> str:
    dataset, options = PROGRAMS[name](photos, work)
    ours = recfeed.torch.DataLoader(dataset, num_workers=WORKERS, **options)
    theirs = torch.utils.data.DataLoader(dataset, num_workers=WORKERS, **options)
    times = []
    for _ in range(rounds):
        shutil.rmtree(os.environ["RECFEED_CHECKPOINTS"], ignore_errors=True)
        times.append([seconds_of_loop(loader) for loader in (ours, theirs, ours)])
    rate = len(photos) / statistics.median(pytorch for _, pytorch, _ in times)
    ratios = sorted(pytorch / later for _, pytorch, later in times)
    first_visits = statistics.median(pytorch / first for first, pytorch, _ in times)
    spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    return f"| {name} | {rate:.0f} | {statistics.median(ratios):.2f} | {spread} | {first_visits:.2f} |"


def main(folder: str, work: str, rounds: str, *names: str) -> None:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    os.environ["RECFEED_CHECKPOINTS"] = os.path.join(work, "checkpoints")
    photos = sorted(Path(folder).glob("*.jpg"))
    print("| program | PyTorch, per CPU second | ours against it | in single rounds | on first visits |")
    print("|---|--:|--:|--:|--:|")
    for name in names or PROGRAMS:
        print(row(name, photos, Path(work), int(rounds)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
