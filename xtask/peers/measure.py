"""What the peer scripts share: `python peer_NAME.py WORKLOAD FILE.rec` prints one line of JSON. Linux only."""

import json
import os
import random
import struct
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType

import numpy as np

WORKLOAD, REC = sys.argv[1], Path(sys.argv[2])
IDX = REC.with_suffix(".idx")
FACES, TRAIN = WORKLOAD == "faces", WORKLOAD != "val"
BATCH, WORKERS, SECONDS = 64, 2, 2.0
SIZE, VAL_SIDE = 112 if FACES else 224, 256
AREA, RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
# Sample shape, samples and batch size of the workloads in which workers only stack and hand over.
READY_MADE = {"ipc": ((3, 224, 224), 64 * 32, 64), "ipc-tiny": ((16,), 32 * 500, 32)}

Epoch = Callable[[], Iterable[np.ndarray]]


def jpegs() -> Iterator[bytes]:
    """The images of the file, for loaders that need them in another container."""
    with REC.open("rb") as file:
        while head := file.read(8):
            (length,) = struct.unpack("<4xI", head)
            assert length < 1 << 29, "a split record"
            yield file.read(-(-length // 4) * 4)[24:length]


def cpu_seconds() -> float:
    """User and system time of this process and its descendants, ended ones included."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[path.parent.name] = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
    family = [str(os.getpid())]
    for parent in family:
        family += [pid for pid, fields in stats.items() if fields and fields[1] == parent]
    return sum(int(ticks) for pid in family for ticks in stats[pid][11:15]) / os.sysconf("SC_CLK_TCK")


def timed(work: Callable[[], float], seconds: float = SECONDS) -> tuple[float, float, float]:
    """Repeats `work`, which returns the units that it did. Gives units, wall seconds and CPU seconds."""
    units, cpu, start = 0.0, cpu_seconds(), time.perf_counter()
    while not units or time.perf_counter() - start < seconds:
        units += work()
    return units, time.perf_counter() - start, cpu_seconds() - cpu


def report(units: float, wall: float, cpu: float) -> None:
    print(json.dumps({"per_second": units / wall, "per_cpu_second": units / cpu, "cores": cpu / wall}), flush=True)


def first_view(views: list[np.ndarray]) -> np.ndarray:
    """Reads the others as `loader` reads the first."""
    for view in views[1:]:
        view.ravel("K")[:: 4096 // view.itemsize].sum()
    return views[0]


def loader(epoch: Epoch) -> None:
    """Times whole epochs after one to warm up. The consumer reads one value in each page."""

    def drain() -> float:
        units = 0.0
        for batch in epoch():
            batch.ravel("K")[:: 4096 // batch.itemsize].sum()
            units += batch.nbytes / 1e6 if WORKLOAD == "ipc" else 1 if WORKLOAD == "ipc-tiny" else len(batch)
        return units

    drain()
    report(*timed(drain))


def scan(recordio: ModuleType) -> None:
    report(*timed(lambda: sum(1 for _ in iter(recordio.MXRecordIO(str(REC), "r").read, None))))


def seek(recordio: ModuleType) -> None:
    records = recordio.MXIndexedRecordIO(str(IDX), str(REC), "r")
    keys = random.Random(0).sample(records.keys, 50_000)
    report(*timed(lambda: sum(1 for key in keys if records.read_idx(key))))


def open_idx(recordio: ModuleType) -> None:
    # They are kept, so that freeing one does not count.
    opened = []
    report(*timed(lambda: opened.append(recordio.MXIndexedRecordIO(str(IDX), str(REC), "r")) or len(opened[0].keys), 0))


# The workloads of `mx.recordio`, or of a module that stands in for it.
READERS = {"scan": scan, "seek": seek, "open-idx": open_idx}


def image_record_iter_arguments() -> dict[str, object]:
    arguments: dict[str, object] = dict(
        path_imgrec=str(REC), data_shape=(3, SIZE, SIZE), batch_size=BATCH, preprocess_threads=WORKERS, ctx="cpu"
    )
    if TRAIN:
        arguments.update(path_imgidx=str(IDX), shuffle=True, rand_mirror=True)
    else:
        arguments.update(resize=VAL_SIDE)
    if TRAIN and not FACES:
        arguments.update(random_resized_crop=True, min_random_area=AREA[0], max_random_area=AREA[1])
        arguments.update(min_aspect_ratio=RATIO[0], max_aspect_ratio=RATIO[1])
    for channel, mean, std in zip("rgb", MEAN, STD, strict=True):
        arguments.update({f"mean_{channel}": mean, f"std_{channel}": std})
    return arguments
