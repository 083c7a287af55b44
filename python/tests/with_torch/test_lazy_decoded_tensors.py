"""torchvision's decoder and its steps on tensors, with boxes and masks."""

import numpy as np
import pytest
import torch
from beside import assert_exact, assert_recorded, both_ways, drawn, encoded, opened
from PIL import Image
from torchvision import io, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

JPEGS = [encoded(0), encoded(1, size=(61, 83)), encoded(2, progressive=True), encoded(3, "L")]


def as_bytes(content):
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def image(seed):
    return io.decode_image(as_bytes(JPEGS[seed % 4]), io.ImageReadMode.RGB)


@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAY", "RGB"])
@pytest.mark.parametrize("turns", [False, True])
def test_a_file_is_read_in_each_mode_and_turned_on_request(mode, turns, tmp_path):
    def read(seed):
        path, chosen = str(tmp_path / f"{seed}.jpg"), io.ImageReadMode[mode]
        return io.read_image(path, chosen, turns), io.decode_jpeg(io.read_file(path), chosen, "cpu", turns)

    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        drawn(orientation).convert("RGB" if orientation % 4 else "L").save(tmp_path / f"{orientation}.jpg", exif=exif)
    assert_recorded(read, 10)


def test_other_files_and_modes_are_torchvisions(tmp_path):
    for content in JPEGS[0][:-900], encoded(0, kind="PNG"), encoded(0, "CMYK"), b"no":
        assert_exact(lambda content=content: io.decode_image(as_bytes(content)))
    assert_exact(lambda: io.decode_image(as_bytes(JPEGS[0]), io.ImageReadMode.RGB_ALPHA))
    assert_exact(lambda: io.decode_image(str(tmp_path / "missing")))


def usual_steps(T):
    return [
        *(T.RandomResizedCrop(40), T.Resize(50), T.Resize((30, 99), InterpolationMode.BICUBIC, antialias=False)),
        *(T.RandomCrop(50, 4), T.CenterCrop(100), T.Pad(5, 99), T.Pad(5, padding_mode="reflect")),
        *(T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1), T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.Grayscale(3)),
        *(T.RandomPosterize(6, 1), T.RandomInvert(1), T.RandomAdjustSharpness(2, 1), T.RandomAutocontrast(1)),
        *(
            T.GaussianBlur(5),
            T.RandomErasing(1),
            T.Compose([T.ConvertImageDtype(torch.float32), T.Normalize([0.5], [0.2])]),
        ),
    ]


def name_of(step):
    return type(step).__name__


@pytest.mark.parametrize("step", usual_steps(v1), ids=name_of)
def test_a_step_of_v1_is_recorded(step):
    assert_recorded(lambda seed: step(image(seed)), 4)


@pytest.mark.parametrize("step", [*usual_steps(v2), v2.RandomChannelPermutation(), v2.RandomZoomOut(p=1)], ids=name_of)
@pytest.mark.parametrize("wrap", [lambda tensor: tensor, tv_tensors.Image], ids=["tensor", "Image"])
def test_a_step_of_v2_is_recorded_and_keeps_the_class(step, wrap):
    assert_recorded(lambda seed: step(wrap(image(seed))), 4)
    assert_exact(lambda: step(wrap(image(0))).numpy())


@pytest.mark.parametrize(
    "step", [v2.TrivialAugmentWide(), v2.RandAugment(), v1.AutoAugment(), v2.AugMix()], ids=name_of
)
def test_a_policy_gives_what_it_gives_on_real_tensors(step):
    levels = [level for seed in range(40) for level in both_ways(lambda seed=seed: step(image(seed)), seed)[0]]
    assert np.median(levels) < 1 and np.quantile(levels, 0.9) < 2


def test_boxes_and_masks_are_torchvisions_own():
    crop = [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut(fill={tv_tensors.Mask: 255, "others": 99}),
        v2.RandomIoUCrop(),
    ]
    finish = [v2.RandomShortestSize([40, 60]), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, True)]
    steps = v2.Compose([*crop, *finish, v2.SanitizeBoundingBoxes()])

    def make(seed):
        photo = tv_tensors.Image(image(seed))
        size, count = photo.shape[1:], 1 + seed % 5
        corners = torch.rand(count, 2) * 25
        boxes = torch.cat([corners, corners + 8 + torch.rand(count, 2) * 25], 1)
        masks = torch.arange(count * size.numel()).view(count, *size) % 7
        target = {
            "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=size),
            "masks": tv_tensors.Mask(masks),
            "labels": torch.arange(count),
        }
        return steps(photo, target)

    assert_recorded(make, 150, span=1)


@pytest.mark.parametrize("start", ["zeros", "new_zeros", "new_full"])
def test_images_of_different_sizes_are_rendered_into_a_padded_batch(start):
    def pad(seed):
        images = [
            v1.functional.to_tensor(opened(JPEGS[place]).resize((200 - 9 * place, 150 + seed))) for place in range(3)
        ]
        shape = 3, 3, 160, 200
        if start == "zeros":
            batch = torch.zeros(shape, dtype=images[0].dtype, device=images[0].device)
        else:
            batch = images[0].new_zeros(*shape) if start == "new_zeros" else images[0].new_full(shape, 0.5)
        is_recycled.append(not batch.untyped_storage().resizable())
        for row, one in zip(batch, images, strict=True):
            row[:, : one.shape[1], : one.shape[2]].copy_(one)
        return batch

    is_recycled = []
    assert_recorded(pad, 2, span=1)
    assert is_recycled == [True, False] * 2
