"""Images with text, and generative models."""

import io
import random
import tarfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

from .common import (
    BICUBIC,
    MEAN,
    SHUFFLED,
    STD,
    Loading,
    Step,
    caption,
    class_folders,
    padded_tokens,
    program,
    rows_of,
    table,
    tokenize,
)


def to_rgb(image: Any) -> Any:
    return image.convert("RGB")


def text_matching_steps() -> Step:
    crop = T.RandomResizedCrop(224, (0.9, 1.0), interpolation=BICUBIC)
    return T.Compose([crop, to_rgb, T.ToTensor(), T.Normalize(MEAN, STD)])


class CaptionTable(Dataset):
    def __init__(self, path: Path, transform: Step) -> None:
        self.rows, self.transform = rows_of(path), transform

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        row = self.rows[index]
        return {"image": self.transform(Image.open(row["file"])), "tokens": torch.tensor(tokenize(row["caption"]))}


def collate_captions(samples: Sequence[Any]) -> Any:
    tokens = torch.nn.utils.rnn.pad_sequence([sample["tokens"] for sample in samples], batch_first=True)
    return {"images": torch.stack([sample["image"] for sample in samples]), "tokens": tokens, "valid": tokens != 0}


@program
def csv_captions(photos: list[Path], work: Path) -> Loading:
    """Files and captions from a CSV. The photo is cropped in its own mode, and made RGB afterwards."""
    rows = [(photo, caption(index)) for index, photo in enumerate(photos)]
    path = table(work / "captions.csv", ("file", "caption"), rows)
    return CaptionTable(path, text_matching_steps()), SHUFFLED | {"collate_fn": collate_captions}


def prepare_columns(steps: Step, columns: dict[str, Any]) -> Any:
    columns["pixels"] = [steps(image.convert("RGB")) for image in columns["image"]]
    columns["tokens"] = [padded_tokens(random.choice(texts)) for texts in columns["texts"]]
    return columns


def collate_columns(rows: Sequence[Any]) -> Any:
    pixels = torch.stack([row["pixels"] for row in rows]).to(memory_format=torch.contiguous_format).float()
    return {"pixels": pixels, "tokens": torch.stack([row["tokens"] for row in rows])}


@program
def hub_with_transform(photos: list[Path], work: Path) -> Loading:
    """Text to image: an Arrow table of encoded photos, `with_transform` and a stacking `collate_fn`."""
    import datasets

    if not (work / "arrow").exists():
        columns = {
            "image": [{"bytes": photo.read_bytes(), "path": None} for photo in photos],
            "texts": [[caption(index), f"picture {index}"] for index in range(len(photos))],
        }
        datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image()).save_to_disk(work / "arrow")
    steps = T.Compose(
        [T.Resize(256), T.RandomCrop(256), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.5], [0.5])]
    )
    dataset = datasets.load_from_disk(work / "arrow").with_transform(partial(prepare_columns, steps))
    return dataset, SHUFFLED | {"collate_fn": collate_columns}


def middle_square(side: int, image: Any) -> Any:
    while min(image.size) >= 2 * side:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
    factor = side / min(image.size)
    image = image.resize((round(image.width * factor), round(image.height * factor)), Image.Resampling.BICUBIC)
    pixels = np.array(image)
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return Image.fromarray(pixels[top : top + side, left : left + side])


@program
def numpy_centre_crop(photos: list[Path], work: Path) -> Loading:
    """Class-conditional diffusion: a `Lambda` halves, resizes, and crops by slicing an array."""
    finish = [T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.5] * 3, [0.5] * 3, inplace=True)]
    steps = T.Compose([T.Lambda(partial(middle_square, 256)), *finish])
    return ImageFolder(class_folders(photos, work / "classes"), steps), dict(SHUFFLED)


@program
def tar_pipeline(photos: list[Path], work: Path) -> Loading:
    """Four WebDataset shards, shuffled through a buffer, decoded by Pillow and batched in the pipeline."""
    import webdataset

    work.mkdir(parents=True, exist_ok=True)
    shards = [work / f"shard{number}.tar" for number in range(4)]
    for number, shard in enumerate(shards):
        if not shard.exists():
            with tarfile.open(shard, "w") as tar:
                for index in range(number, len(photos), len(shards)):
                    for field, content in ("jpg", photos[index].read_bytes()), ("txt", caption(index).encode()):
                        member = tarfile.TarInfo(f"{index:06}.{field}")
                        member.size = len(content)
                        tar.addfile(member, io.BytesIO(content))
    samples = webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False, empty_check=False)
    samples = samples.shuffle(100, seed=1)
    pairs = samples.decode("pil").to_tuple("jpg", "txt").map_tuple(text_matching_steps(), padded_tokens)
    return pairs.batched(32), {"batch_size": None}
