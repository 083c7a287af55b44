"""`python other_files.py camera|progressive|webp|png DATA` makes a folder of that name from DATA/photos.lst."""

import random
import shutil
import sys
from pathlib import Path

from PIL import Image

kind, data = sys.argv[1], Path(sys.argv[2])
photos = [line.split("\t")[-1] for line in (data / "photos.lst").read_text().splitlines()]
(data / kind).mkdir(exist_ok=True)

FORMATS = {
    "progressive": ("jpg", {"quality": 85, "progressive": True}),
    "webp": ("webp", {"quality": 85}),
    "png": ("png", {}),
}

if kind in FORMATS:
    extension, options = FORMATS[kind]
    saved: dict[str, Path] = {}
    for number, photo in enumerate(photos):
        path = data / kind / f"{number:04}.{extension}"
        if photo in saved:
            shutil.copy(saved[photo], path)
        else:
            Image.open(photo).convert("RGB").save(saved.setdefault(photo, path), **options)
else:
    # Mosaics have 12 megapixels of real detail, which enlarged photos would not.
    tiles = [Image.open(photo).convert("RGB").resize((672, 504)) for photo in photos[:250]]
    for number in range(64):
        mosaic = Image.new("RGB", (6 * 672, 6 * 504))
        for place, tile in enumerate(random.Random(number).choices(tiles, k=36)):
            mosaic.paste(tile, (place % 6 * 672, place // 6 * 504))
        mosaic.save(data / kind / f"{number:04}.jpg", quality=90)
