"""`train` to uint8 through Ray Data, or through a plain loader: `in_ray.py ray FILE.rec ray|plain`.

The CPU time is that of the whole cluster. Each batch goes to a function that reads one value in each page.
"""

import sys
from pathlib import Path

import measure as m
import numpy as np

import recfeed

sys.path.append(str(Path(__file__).parents[2] / "python/tests/with_ray"))
from local_cluster import local_cluster  # noqa: E402


def consume(batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {"id": batch["id"], "sum": batch["image"].reshape(len(batch["id"]), -1)[:, ::4096].sum(axis=1)}


def through_ray() -> float:
    from recfeed.ray import read_images

    return read_images(m.REC, "train", dtype="uint8").map_batches(consume, batch_size=m.BATCH).materialize().count()


if sys.argv[3] == "plain":
    loader = recfeed.ImageLoader(m.REC, "train", m.BATCH, dtype="uint8", threads=m.WORKERS)
    m.loader(lambda: (batch.data for batch in loader))
else:
    with local_cluster(m.WORKERS):
        through_ray()
        m.report(*m.timed(through_ray))
