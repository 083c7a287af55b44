"""What the tests of sources share."""

import io
import json
import subprocess
import sys
import tarfile

import numpy as np
from PIL import Image

import recfeed
import recfeed.mxnet


def members_of(key, image, label):
    fields = {
        "cls": b"%d" % label,
        "jpg": image,
        "json": json.dumps({"n": key}).encode(),
        "txt": f"café {key}".encode(),
    }
    return [(f"set/{key:04}.{field}", content) for field, content in fields.items()]


def write_tar(path, members, form=tarfile.PAX_FORMAT, mode="w"):
    with tarfile.open(path, mode, format=form) as tar:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content or b""), 1.5 if form == tarfile.PAX_FORMAT else 1
            member.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            tar.addfile(member, io.BytesIO(content or b""))
    return path


def loader_of(source, **options):
    steps = [recfeed.transforms.RandomResizedCrop(16), recfeed.transforms.FlipHorizontal()]
    defaults = {"transforms": steps, "batch_size": 16, "shuffle": True, "seed": 3, "threads": 2, "dtype": "uint8"}
    return recfeed.ImageLoader(source, **defaults | options)


def epoch(loader):
    return [
        (batch.data.tobytes(), None if batch.labels is None else batch.labels.ravel().tolist(), batch.ids.tobytes())
        for batch in loader
    ]


def batches(source, **options):
    with loader_of(source, **options) as loader:
        return epoch(loader) + epoch(loader)


def flat(level, mode="RGB", side=8, kind="PNG", **options):
    """An image that tells by its one level which it is."""
    Image.new("L", (side, side), level).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_classes(folder, names):
    """One image in each class folder, whose level is the first letter of the class."""
    for name in names:
        put(folder / name / "0.png", flat(ord(name[0])))
    return folder


def levels_and_labels(source, **options):
    with recfeed.ImageLoader(source, dtype="uint8", threads=0, **options) as loader:
        return [
            (int(image.flat[0]), None if batch.labels is None else batch.labels[row].tolist())
            for batch in loader
            for row, image in enumerate(batch.data)
        ]


def command(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "recfeed", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def write_faces(path, sizes):
    """A file in InsightFace's layout, with so many drawn faces of each class."""
    classes, first_identity = [label for label, size in enumerate(sizes) for _ in range(size)], sum(sizes) + 1
    with recfeed.Writer(path) as writer:
        writer.write(0, recfeed.Header([first_identity, first_identity + len(sizes)]).pack(b""))
        for key, label in enumerate(classes, 1):
            writer.write(key, recfeed.Header([label, 1], key).pack(drawn_face(key)))
        for number, size in enumerate(sizes):
            start, key = 1 + sum(sizes[:number]), first_identity + number
            writer.write(key, recfeed.Header([start, start + size], key).pack(b""))
    return path


def drawn_face(seed):
    blobs = np.random.default_rng(seed).integers(0, 256, (7, 7, 3), np.uint8)
    return recfeed.mxnet.recordio.pack_img((0, 0, 0, 0), recfeed.transforms.Resize(112)(blobs))[24:]
