"""`other_files.py camera|captioned|progressive|webp|png DATA` makes a folder of that name from DATA/photos.lst."""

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
    # Mosaics have real detail in all their pixels, which enlarged photos would not.
    tiles = [Image.open(photo).convert("RGB").resize((672, 504)) for photo in photos[:250]]
    count, grids = {"camera": (64, [(6, 6)]), "captioned": (256, [(2, 3), (3, 2), (2, 4), (2, 2), (3, 3)])}[kind]
    for number in range(count):
        columns, rows = grids[number % len(grids)]
        mosaic = Image.new("RGB", (columns * 672, rows * 504))
        for place, tile in enumerate(random.Random(number).choices(tiles, k=columns * rows)):
            mosaic.paste(tile, (place % columns * 672, place // columns * 504))
        mosaic.save(data / kind / f"{number:04}.jpg", quality=90)
        if kind == "captioned":
            (data / kind / f"{number:04}.txt").write_text(f"mosaic number {number}\n")
