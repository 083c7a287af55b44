"""Batches by aspect ratio, captions beside the files, and blends."""

import io
import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image
from sources import write_tar

import recfeed
from recfeed import transforms as T

SHAPES = [(16, 16), (12, 20), (20, 12)]
# Height and width, and the shape that each is nearest to by the logarithm.
SIZES = {(30, 30): (16, 16), (40, 51): (16, 16), (40, 52): (12, 20), (52, 40): (20, 12), (18, 90): (12, 20)}


def picture(size, kind="PNG", **options):
    """Red tells the column, and green the row."""
    down, across = np.indices(size)
    Image.fromarray(np.dstack([across * 2, down * 2, down * 0]).astype(np.uint8)).save(
        file := io.BytesIO(), kind, **options
    )
    return file.getvalue()


def sizes(count):
    return [list(SIZES)[number % len(SIZES)] for number in range(count)]


def folder_of(path, count, captions=True):
    path.mkdir(parents=True)
    for number, size in enumerate(sizes(count)):
        (path / f"{number:03}.png").write_bytes(picture(size))
        if captions:
            (path / f"{number:03}.txt").write_text(f"{path.name} {number}\n")
    return path


def shard_of(path, count):
    members = []
    for number, (height, width) in enumerate(sizes(count)):
        fields = {"png": picture((height, width)), "txt": f"web {number}".encode()}
        fields["json"] = json.dumps({"height": height, "width": width}).encode()
        members += [(f"{number:03}.{name}", content) for name, content in fields.items()]
    write_tar(path, members)
    return path


def table_of(count):
    heights, widths = zip(*sizes(count), strict=True)
    captions = [f"table {number}" for number in range(count)]
    return pyarrow.table({"image": [*map(picture, sizes(count))], "txt": captions, "height": heights, "width": widths})


def loader(source, **options):
    return recfeed.ImageLoader(source, **{"shapes": SHAPES, "batch_size": 4, "dtype": "uint8", **options})


def real_rows(batches):
    return [int(index) for batch in batches for index in batch.rows.indices[~batch.rows.filler]]


def as_lists(batches):
    return [(batch.rows.indices.tolist(), batch.data.tolist()) for batch in batches]


@pytest.fixture
def sources(tmp_path):
    folder = folder_of(tmp_path / "art", 23)
    pyarrow.parquet.write_table(table_of(23), tmp_path / "a.parquet")
    with recfeed.Writer(tmp_path / "a.rec") as writer:
        for number, size in enumerate(sizes(23)):
            writer.write(number, recfeed.Header(0, number).pack(picture(size)))
    files = [folder, shard_of(tmp_path / "a.tar", 23), tmp_path / "a.parquet", tmp_path / "a.rec"]
    return [*files, table_of(23), sorted(folder.glob("*.png"))]


def test_every_source_gives_each_image_once_in_its_nearest_shape(sources):
    wanted = list(loader(sources[0], shuffle=True, crop="random", extras=["original_size"], threads=0))
    assert sorted(real_rows(wanted)) == list(range(23))
    for batch in wanted:
        own = [sizes(23)[index] for index in batch.rows.indices]
        assert batch.extras["original_size"].tolist() == [*map(list, own)]
        assert {SIZES[size] for size in own} == {batch.data.shape[2:]}
    for source in sources:
        # The second start finds the sizes in the store.
        for _ in range(2):
            assert as_lists(loader(source, shuffle=True, crop="random", threads=3)) == as_lists(wanted)


def test_named_sizes_take_the_place_of_the_headers(sources):
    for source in sources[1], sources[2], sources[4]:
        assert as_lists(loader(source, size_columns=("height", "width"))) == as_lists(loader(source))
        for batch in loader(source, size_columns=("width", "height")):
            assert batch.data.shape[2:] == SIZES[sizes(23)[batch.rows.indices[0]]][::-1]
        with pytest.raises(ValueError, match="size_columns"):
            loader(source, size_columns=("h", "w"))


def test_sizes_are_read_once_and_again_for_a_changed_file(tmp_path):
    file = folder_of(tmp_path / "art", 1) / "000.png"

    def shape():
        return next(iter(loader(tmp_path / "art"))).data.shape[2:]

    file.write_bytes(picture((20, 60)).ljust(4000, b"\0"))
    assert shape() == (12, 20)
    before = file.stat()
    file.write_bytes(picture((60, 20)).ljust(4000, b"\0"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shape() == (12, 20)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + 10**10))
    assert shape() == (20, 12)


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "PNG"])
def test_the_size_is_that_after_exif(kind, tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "a long description " * 500
    (tmp_path / "a.jpg").write_bytes(picture((20, 60), kind, exif=exif))
    for turns, shape, size in (None, (20, 12), [60, 20]), (False, (12, 20), [20, 60]):
        batch = next(iter(loader(tmp_path, exif=turns, extras=["original_size"])))
        assert (batch.data.shape[2:], batch.extras["original_size"].tolist()) == (shape, [size])


def test_the_corner_is_where_the_crop_lies_in_the_flipped_image():
    steps = [T.FlipHorizontal(), T.FlipVertical()]
    items = [picture((16, 60)), picture((60, 16))] * 20
    corners = set()
    for batch in loader(items, shapes=[(16, 16)], crop="random", transforms=steps, extras=["crop_corner"]):
        for index, image, (top, left) in zip(batch.rows.indices, batch.data, batch.extras["crop_corner"], strict=True):
            whole = recfeed.decode(items[index]).transpose(2, 0, 1)
            whole = whole[:, :, ::-1] if image[0, 0, 0] > image[0, 0, 1] else whole
            whole = whole[:, ::-1] if image[1, 0, 0] > image[1, 1, 0] else whole
            assert np.array_equal(image, whole[:, top : top + 16, left : left + 16])
            corners.add((top, left))
    assert len(corners) > 20


def test_an_image_is_scaled_to_cover_its_shape_and_its_mask_follows():
    file = picture((40, 100))
    mask = (np.indices((40, 100))[1] >= 50).astype(np.uint8)
    batch = next(
        iter(loader([{"image": file, "mask": mask}], mask_column="mask", layout="nhwc", extras=["crop_corner"]))
    )
    wanted = np.asarray(Image.open(io.BytesIO(file)).resize((30, 12), Image.BILINEAR))[:, 5:25]
    assert np.abs(batch.data[0].astype(int) - wanted).max() <= 1
    assert batch.extras["crop_corner"].tolist() == [[0, 5]]
    assert batch.masks[0].tolist() == [[0] * 10 + [1] * 10] * 12


@pytest.mark.parametrize("weights", [None, [1, 3]])
def test_ranks_take_equal_steps_and_a_state_moves_to_other_ranks(sources, weights, monkeypatch):
    def on(rank, ranks):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", str(ranks))
        return loader(recfeed.Blend(sources[:2], weights), shuffle=True, crop="random", distributed=True)

    alone = as_lists(on(0, 1))
    first = on(0, 2)
    for steps, _ in enumerate(first, 1):
        shares = [on(rank, 3) for rank in range(3)]
        if 2 * steps >= len(alone):
            break
        for share in shares:
            share.load_state_dict(first.state_dict())
        batches = [batch for step in zip(*shares, strict=True) for batch in step if not batch.rows.filler.all()]
        assert as_lists(batches) == alone[2 * steps :]


def test_last_batch_says_what_becomes_of_each_rest(sources):
    # The shapes have 10, 9 and 4 images.
    def rows(policy):
        epochs = loader(sources[0], last_batch=policy)
        return [sorted(int((~batch.rows.filler).sum()) for batch in epochs) for _ in range(2)]

    assert rows("keep") == rows("pad") == [[1, 2, 4, 4, 4, 4, 4]] * 2
    assert rows("discard") == [[4] * 5] * 2
    assert rows("rollover") == [[4] * 5, [4] * 6]
    assert {len(batch.data) for batch in loader(sources[0], last_batch="pad")} == {4}


def test_shapes_of_an_area_are_those_of_sdxl():
    items = [picture((height, width)) for height, width in [(64, 64), (72, 56), (52, 76), (48, 84), (4, 120)]]
    batches = loader(items, shapes=recfeed.Shapes(area=1024**2), batch_size=1)
    assert [batch.data.shape[2:] for batch in batches] == [
        (1024, 1024),
        (1152, 896),
        (832, 1216),
        (768, 1344),
        (512, 2048),
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shapes": []}, "0 shapes"),
        ({"shapes": [(8, 8), (16, 16)]}, "aspect ratio"),
        ({"shapes": [8]}, "shapes"),
        ({"shapes": recfeed.Shapes(area=100)}, "no shape"),
        ({"preset": "train"}, "every shape"),
        ({"shapes": None, "crop": "random"}, "go with shapes"),
        ({"extras": ["text"]}, r"no image has a \.text file.*txt"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(sources, options, words):
    with pytest.raises(ValueError, match=words):
        loader(sources[0], **options)


def test_a_bad_image_is_replaced_in_the_shape_of_its_batch(sources):
    (sources[0] / "002.png").write_bytes(b"no image")
    batches = list(loader(sources[0], bad_samples="replace"))
    assert sorted(real_rows(batches)) == [number for number in range(23) if number != 2]


def captions_of(source, name="txt", **options):
    return [text for batch in loader(source, shapes=[(8, 8)], extras=[name], **options) for text in batch.extras[name]]


def test_captions_are_read_as_editors_save_them(tmp_path):
    folder = folder_of(tmp_path / "art", 5, captions=False)
    caption = "un café, 猫\nsecond line"
    files = {
        "000.txt": caption.encode(),
        "001.txt": (caption + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        "002.txt": caption.encode("utf-16"),
        "003.TXT": caption.encode(),
        "004.png.txt": caption.encode(),
    }
    for number, (name, content) in enumerate(files.items()):
        (folder / name).write_bytes(content)
        (folder / f"{number:03}.caption").write_text("other")
        (folder / f"{number:03}.json").write_text(json.dumps({"n": number}))
    assert captions_of(folder) == [caption] * 5
    assert captions_of(folder, "caption") == ["other"] * 5
    assert captions_of(folder, "json") == [{"n": number} for number in range(5)]


@pytest.mark.parametrize(("content", "words"), [(None, "no .txt file"), (b" \n", "empty"), (b"caf\xe9", "UTF-8")])
def test_a_missing_caption_is_a_bad_sample(tmp_path, content, words):
    file = folder_of(tmp_path / "art", 3) / "001.txt"
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises((recfeed.Error, OSError), match=f"001.*{words}"):
        captions_of(tmp_path / "art")
    assert set(captions_of(tmp_path / "art", bad_samples="replace")) == {"art 0", "art 2"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", 'file_name,text,score\n001.png,"b, ""c""",2\n000.png,a,1.5\n'),
        (
            "Metadata.CSV",
            '\ufeffMy set\r\n\r\nFile Name ;Text;Score\r\n./000.png;a;1.5\r\n;;\r\n001.png;"b, ""c""";2\r\n',
        ),
        ("metadata.csv", 'text\tscore\tfile_name\na\t1.5\t000.png\nb, "c"\t2\t001.png\n'),
        (
            "metadata.jsonl",
            '{"file_name": "000.png", "text": "a", "score": 1.5}\n\n'
            '{"file_name": "001.png", "text": "b, \\"c\\"", "score": 2}',
        ),
    ],
)
def test_metadata_gives_its_columns(tmp_path, name, text):
    folder = folder_of(tmp_path / "art", 2, captions=False)
    (folder / name).write_bytes(text.encode())
    assert (captions_of(folder, "text"), captions_of(folder, "score")) == (["a", 'b, "c"'], [1.5, 2])
    labelled = loader(folder, label_column="text")
    assert (labelled.classes, next(iter(labelled)).labels.tolist()) == (["a", 'b, "c"'], [0, 1])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("000.png,a\n001.png,b, c\n", "line 3.*quotes"),
        ("000.png,a\n000.png,b\n", "line 3.*earlier row"),
        ("000.png,a\n001.png,\n", "001.png.*no .text"),
        ("000.png,a\n", "001.png.*no .text"),
        ("000,a\n", "names an image"),
    ],
)
def test_metadata_that_is_wrong_says_where(tmp_path, rows, words):
    folder = folder_of(tmp_path / "art", 2, captions=False)
    (folder / "metadata.csv").write_text("file_name,text\n" + rows)
    with pytest.raises((recfeed.Error, ValueError), match=words):
        captions_of(folder, "text")


def test_labels_in_metadata_go_before_a_subfolder_and_follow_the_training_folder(tmp_path):
    for split, labels in ("train", "abc"), ("val", "acc"):
        folder_of(tmp_path / split / "images", 3, captions=False)
        rows = "".join(f'images/{number:03}.png, {label}, "a, b"\n' for number, label in enumerate(labels))
        (tmp_path / split / "metadata.csv").write_text("file_name, label, text\n" + rows)
    val = loader(tmp_path / "val", shapes=[(8, 8)], extras=["text"])
    batch = next(iter(val))
    assert (val.classes, batch.labels.tolist(), batch.extras["text"]) == (list("abc"), [0, 2, 2], ["a, b"] * 3)
    (tmp_path / "val/metadata.csv").write_text("file_name,label\nimages/000.png,a\nimages/001.png,b,c\n")
    with pytest.raises(ValueError, match="line 3"):
        loader(tmp_path / "val")


def test_a_blend_without_weights_is_the_union_and_tells_each_rows_set(sources):
    sets = [sources[0], sources[1], sources[2], table_of(5).to_pandas()]
    batches = loader(recfeed.Blend(sets), shuffle=True, extras=["txt"])
    rows = [row for batch in batches for row in zip(batch.extras["set"].tolist(), batch.extras["txt"], strict=True)]
    wanted = [(0, "art", 23), (1, "web", 23), (2, "table", 23), (3, "table", 5)]
    assert sorted(rows) == sorted((place, f"{name} {n}") for place, name, count in wanted for n in range(count))
    with pytest.raises(ValueError, match="set 1"):
        loader(recfeed.Blend([sources[0], sources[3]]), extras=["txt"])


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_weights_give_exact_shares_and_a_large_set_goes_on(tmp_path, shuffle):
    blend = recfeed.Blend([folder_of(tmp_path / "art", 4), shard_of(tmp_path / "a.tar", 36)], weights=[7, 3])
    epochs = loader(blend, shuffle=shuffle, extras=["txt"])
    seen = Counter()
    for _ in range(3):
        epoch = Counter(text for batch in epochs for text in batch.extras["txt"])
        assert ([epoch[f"art {number}"] for number in range(4)], epoch.total()) == ([7] * 4, 40)
        seen += epoch
    assert [seen[f"web {number}"] for number in range(36)] == [1] * 36


def test_a_blend_joins_classes_by_name_and_never_by_chance(tmp_path):
    for path in "one/cat", "one/dog":
        folder_of(tmp_path / path, 1)
    named = pandas.DataFrame({"image": [picture((8, 8))] * 2, "label": ["dog", "ant"]})
    joined = loader(recfeed.Blend([tmp_path / "one", named]))
    assert (joined.classes, next(iter(joined)).labels.tolist()) == (["ant", "cat", "dog"], [1, 2, 2, 0])
    numbered = recfeed.Blend([tmp_path / "one", [(picture((8, 8)), 0)]])
    assert next(iter(loader(numbered))).labels is None
    with pytest.raises(ValueError, match="cannot be matched"):
        loader(numbered, labels="class")


def test_preview_shows_batches_of_a_blend(sources, tmp_path):
    spec = {"blend": ["art", ["a.tar"]], "weights": [1, 3], "shapes": [[12, 20]], "batch_size": 2}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    for words in "--spec spec.json", "art a.tar --weights 1,3 --shapes 12x20 --batch-size 2":
        command = [sys.executable, "-m", "recfeed", "preview", "--force", "--batches", "3", *words.split()]
        subprocess.run(command, cwd=tmp_path, check=True)
        assert Image.open(tmp_path / "preview.png").size == (2 * 24 + 4, 3 * 16 + 4)
