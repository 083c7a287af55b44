"""The recipe `train` on the same images in other containers: `sources.py sources FILE.rec KIND`."""

import io
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import Any

import measure as m

KIND = sys.argv[3]
SHARDS, TABLE = m.REC.with_suffix(".shards"), m.REC.with_suffix(".table")
SHARD_COUNT = 4


def write_shards() -> None:
    SHARDS.mkdir()
    jpegs = list(m.jpegs())
    for shard in range(SHARD_COUNT):
        with tarfile.open(SHARDS / f"{shard}.tar", "w") as tar:
            for key in range(shard, len(jpegs), SHARD_COUNT):
                for field, content in {"cls": b"%d" % key, "jpg": jpegs[key], "txt": b"a photo of %d" % key}.items():
                    member = tarfile.TarInfo(f"{key}.{field}")
                    # A fractional time gives each member a PAX header, as WebDataset's writer does.
                    member.size, member.mtime = len(content), 0.5
                    tar.addfile(member, io.BytesIO(content))
    subprocess.run([sys.executable, "-m", "recfeed", "index", SHARDS], check=True)


def table() -> Any:
    import datasets

    if not TABLE.exists():
        images = [{"bytes": jpeg, "path": None} for jpeg in m.jpegs()]
        whole = datasets.Dataset.from_dict({"image": images, "label": list(range(len(images)))})
        whole.cast_column("image", datasets.Image()).save_to_disk(TABLE, num_shards=SHARD_COUNT)
    return datasets.load_from_disk(TABLE).shuffle(seed=0, keep_in_memory=True)


def own_megabytes() -> float:
    """Without the pages of mapped files, which are the system's cache."""
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) / 1000


def ours() -> None:
    import recfeed

    source: Any = {"rec": m.REC, "tar": SHARDS, "captions": SHARDS}.get(KIND)
    if source is None:
        source = table() if KIND == "table" else [(jpeg, label) for label, jpeg in enumerate(m.jpegs())]
    before, start = own_megabytes(), time.perf_counter()
    loader = recfeed.ImageLoader(source, "train", m.BATCH, threads=m.WORKERS, extras=["txt"] * (KIND == "captions"))
    seconds = time.perf_counter() - start
    m.loader(lambda: (batch.data for batch in loader))
    print(f"  opened in {1000 * seconds:.0f} ms, and took {own_megabytes() - before:.0f} MB", file=sys.stderr)


def under_torch() -> None:
    import torch
    from torchvision import transforms as T

    mean, std = ([value / 255 for value in values] for values in (m.MEAN, m.STD))
    steps = T.Compose([T.RandomResizedCrop(m.SIZE), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(mean, std)])
    if KIND == "webdataset":
        import webdataset

        shards = webdataset.WebDataset(sorted(map(str, SHARDS.glob("*.tar"))), shardshuffle=SHARD_COUNT)
        dataset = shards.shuffle(1000).decode("pil").map(lambda sample: {"image": steps(sample["jpg"])})
    else:
        dataset = table().with_transform(lambda rows: {"image": [steps(one.convert("RGB")) for one in rows["image"]]})
    shuffle = KIND != "webdataset"
    loader = torch.utils.data.DataLoader(dataset, m.BATCH, shuffle, num_workers=m.WORKERS, persistent_workers=True)
    m.loader(lambda: (batch["image"].numpy() for batch in loader))


if not SHARDS.exists():
    write_shards()
if KIND in ("webdataset", "datasets"):
    under_torch()
else:
    ours()
