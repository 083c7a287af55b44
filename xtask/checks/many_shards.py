"""Prints what opening many indexed shards costs: `many_shards.py FOLDER`. The shards are links to one. Linux only."""

import io
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import recfeed

SAMPLES_IN_SHARD = 10_000
PIXEL = b"BM\x1e\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x01\0\x01\0\x01\0\x18\0\x10\x20\x30\0"


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(folder: Path, shards: int) -> None:
    before, start = peak_bytes(), time.perf_counter()
    loader = recfeed.ImageLoader(folder / f"{{0..{shards - 1}}}.tar", "faces", 1, threads=2)
    seconds, samples = time.perf_counter() - start, shards * SAMPLES_IN_SHARD
    assert len(loader) == samples
    next(iter(loader))
    print(
        f"{shards} shards, {samples} samples: {seconds:.2f} s, {(peak_bytes() - before) / samples:.1f} bytes a sample"
    )


def write(folder: Path, shards: int) -> None:
    with tarfile.open(folder / "0.tar", "w") as tar:
        for key in range(SAMPLES_IN_SHARD):
            member = tarfile.TarInfo(f"{key}.bmp")
            member.size = len(PIXEL)
            tar.addfile(member, io.BytesIO(PIXEL))
    subprocess.run([sys.executable, "-m", "recfeed", "index", "--force", "--no-seek", folder / "0.tar"], check=True)
    for shard in range(1, shards):
        for extension in ("tar", "tidx"):
            os.link(folder / f"0.{extension}", folder / f"{shard}.{extension}")


if len(sys.argv) > 2:
    measure(Path(sys.argv[1]), int(sys.argv[2]))
else:
    write(Path(sys.argv[1]), 10_000)
    for count in (100, 1000, 10_000):
        subprocess.run([sys.executable, __file__, sys.argv[1], str(count)], check=True)
