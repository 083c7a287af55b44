"""`soak_lazy.py SECONDS SEED`: runs recfeed.torch's loader beside PyTorch's, and compares every batch. Linux only.

Loops are left early, batches are kept, workers are killed, and the store of checkpoints is damaged. Memory and
descriptors must not grow.
"""

import gc
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

import recfeed.torch

RECIPES = [
    T.Compose([T.RandomResizedCrop(48), T.RandomHorizontalFlip(), T.ToTensor()]),
    T.Compose([T.Resize(80), T.RandomCrop(64), T.ColorJitter(0.3), T.ToTensor(), T.RandomErasing()]),
]
REPORTS = 10
SLACK_MB = 100


def draw_photos(folder: Path) -> None:
    for number in range(90):
        colours = np.random.default_rng(number).integers(60, 200, (4, 5, 3), np.uint8)
        image = Image.fromarray(colours).resize((90 + number, 200 - number), Image.BICUBIC)
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        image.save(folder / f"{number % 3}/{number}.{'jpg' if number % 9 else 'png'}", progressive=number % 4 == 0)


def damage(store: Path, rng: random.Random) -> None:
    for file in store.glob("*"):
        with file.open("r+b") as opened:
            opened.seek(rng.randrange(file.stat().st_size + 1))
            rng.choice([opened.truncate, file.unlink, lambda opened=opened: opened.write(rng.randbytes(900))])()


def first_batches(loader: Any, seed: int, count: int) -> list[Any]:
    torch.manual_seed(seed)
    return [batch for _, batch in zip(range(count), loader, strict=False)]


def kill_a_worker(loader: Any) -> None:
    """As under PyTorch's own loader, that ends the loop with an error, unless the batches were all made."""
    try:
        for step, _ in enumerate(loader):
            if step == 0:
                multiprocessing.active_children()[0].kill()
    except (RuntimeError, OSError, EOFError):
        pass


def one_round(photos: Path, store: Path, rng: random.Random, counts: Counter[str]) -> None:
    dataset = ImageFolder(photos, rng.choice(RECIPES))
    options = {"batch_size": rng.randint(1, 24), "shuffle": True, "num_workers": rng.randint(0, 2)}
    ours, theirs = recfeed.torch.DataLoader(dataset, **options), torch.utils.data.DataLoader(dataset, **options)
    kept = []
    for _ in range(3):
        seed, count = rng.randrange(2**32), rng.choice([1, 3, 1000])
        kept += zip(first_batches(ours, seed, count), first_batches(theirs, seed, count), strict=True)
        if rng.random() < 0.3:
            damage(store, rng)
            counts["damages"] += 1
        if options["num_workers"] and rng.random() < 0.1:
            kill_a_worker(ours)
            counts["kills"] += 1
    for (images, labels), (wanted_images, wanted_labels) in kept:
        assert torch.equal(labels, wanted_labels)
        assert (images - wanted_images).abs().mean((1, 2, 3)).max() < 2 / 255
    counts["batches"] += len(kept)


def usage() -> tuple[int, int]:
    gc.collect()
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return resident_pages * os.sysconf("SC_PAGE_SIZE") // 10**6, len(os.listdir("/proc/self/fd"))


def main(seconds: str, seed: str) -> None:
    rng, counts = random.Random(int(seed)), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        photos, store = Path(folder, "photos"), Path(folder, "store")
        os.environ["RECFEED_CHECKPOINTS"] = str(store)
        draw_photos(photos)
        usages = []
        for _ in range(REPORTS):
            end = time.monotonic() + float(seconds) / REPORTS
            while time.monotonic() < end:
                one_round(photos, store, rng, counts)
            usages.append(usage())
            print("{} MB, {} descriptors;".format(*usages[-1]), dict(counts), flush=True)
    # The store keeps a few files open, and which those are depends on the latest damage.
    (warm_megabytes, warm_descriptors), (megabytes, descriptors) = usages[1], usages[-1]
    if megabytes > warm_megabytes + SLACK_MB or descriptors > warm_descriptors + 8:
        sys.exit(f"the usage has grown from {usages[1]} to {usages[-1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
