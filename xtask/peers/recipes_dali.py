"""The recipes in NVIDIA DALI on the CPU. It has no mixup, so it does less than the others; it erases with zeros."""

import measure as m
import numpy as np
from nvidia import dali
from nvidia.dali import fn, types
from nvidia.dali.auto_aug import rand_augment, trivial_augment

Node = dali.pipeline.DataNode


def chance(probability: float) -> Node:
    return fn.random.coin_flip(probability=probability, dtype=types.BOOL)


def between(least: float, most: float) -> Node:
    return fn.random.uniform(range=(least, most))


def finish(images: Node) -> Node:
    return fn.crop_mirror_normalize(images, output_layout="CHW", mirror=fn.random.coin_flip(), mean=m.MEAN, std=m.STD)


def dino_view(images: Node, size: int, area: tuple[float, float], blur: float, solarize: float = 0.0) -> Node:
    view = fn.random_resized_crop(images, size=size, random_area=area, interp_type=types.INTERP_CUBIC)
    if chance(0.8):
        view = fn.color_twist(
            view,
            brightness=between(0.6, 1.4),
            contrast=between(0.6, 1.4),
            saturation=between(0.8, 1.2),
            hue=between(-36, 36),
        )
    if chance(0.2):
        view = fn.saturation(view, saturation=0.0)
    if chance(blur):
        view = fn.gaussian_blur(view, sigma=between(0.1, 2.0), window_size=9)
    # DALI traces the inner test, and Python decides the outer one.
    if solarize:  # noqa: SIM102
        if chance(solarize):
            view = fn.lookup_table(
                view,
                keys=list(range(256)),
                dtype=types.UINT8,
                values=[float(min(level, 255 - level)) for level in range(256)],
            )
    return finish(view)


@dali.pipeline_def(batch_size=m.BATCH, num_threads=m.WORKERS, device_id=None, enable_conditionals=True)
def pipeline() -> Node | tuple[Node, ...]:
    jpegs, _ = fn.readers.mxnet(path=str(m.REC), index_path=str(m.IDX), random_shuffle=True)
    if m.WORKLOAD == "dino":
        images = fn.decoders.image(jpegs, device="cpu")
        return (
            dino_view(images, 224, (0.32, 1), 1.0),
            dino_view(images, 224, (0.32, 1), 0.1, 0.2),
            *[dino_view(images, 96, (0.05, 0.32), 0.5) for _ in range(8)],
        )
    images = fn.decoders.image_random_crop(jpegs, device="cpu", random_area=m.AREA, random_aspect_ratio=m.RATIO)
    if m.WORKLOAD == "deit":
        images = fn.resize(images, size=(224, 224), interp_type=types.INTERP_CUBIC)
        images = rand_augment.rand_augment(images, n=2, m=9, shape=(224, 224))
    else:
        images = trivial_augment.trivial_augment_wide(fn.resize(images, size=(224, 224)), shape=(224, 224))
    if chance(0.25 if m.WORKLOAD == "deit" else 0.1):
        images = fn.erase(images, anchor=fn.random.uniform(range=(0, 130), shape=[2]), shape=(94, 94), axis_names="HW")
    return finish(images)


def build() -> m.Epoch:
    pipe = pipeline()
    pipe.build()
    steps = sum(1 for _ in m.jpegs()) // m.BATCH // (4 if m.WORKLOAD == "dino" else 1)
    return lambda: (m.first_view([np.asarray(view.as_tensor()) for view in pipe.run()]) for _ in range(steps))


m.loader(build())
