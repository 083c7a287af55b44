"""mlx-data on the loose files beside the `.rec`. It has no step that normalises, so NumPy does that for each batch."""

from collections.abc import Iterator

import measure as m
import mlx.data
import numpy as np

paths = sorted(m.REC.with_name(f"{m.REC.stem}-files").glob("*.jpg"))
samples = mlx.data.buffer_from_vector([{"image": bytes(path)} for path in paths])
scale = (1 / np.float32(m.STD))[:, None, None]
mean = np.float32(m.MEAN)[:, None, None]


def normalised(batch: np.ndarray) -> np.ndarray:
    planes = batch.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    planes -= mean
    planes *= scale
    return planes


def epoch() -> Iterator[np.ndarray]:
    images = (samples.shuffle() if m.TRAIN else samples).load_image("image")
    if not m.TRAIN:
        images = images.image_resize_smallest_side("image", m.VAL_SIDE).image_center_crop("image", m.SIZE, m.SIZE)
    elif not m.FACES:
        images = images.image_random_area_crop("image", m.AREA, m.RATIO).image_resize("image", m.SIZE, m.SIZE)
    if m.TRAIN:
        images = images.image_random_h_flip("image", 0.5)
    batches = images.batch(m.BATCH).key_transform("image", normalised).ordered_prefetch(2 * m.WORKERS, m.WORKERS)
    return (batch["image"] for batch in batches)


m.loader(epoch)
