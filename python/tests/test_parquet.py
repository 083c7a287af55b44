"""Parquet files as `datasets`, pyarrow and Polars write them."""

import json
import math
import random

import datasets
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources import batches, command, epoch, flat, levels_and_labels, loader_of, put

import recfeed

NAMES = list("abcdefghij")

LAYOUTS = {
    "pages": {
        "compression": None,
        "use_dictionary": False,
        "write_page_index": True,
        "write_batch_size": 4,
        "data_page_size": 4000,
    },  # noqa: E501
    "compressed pages": {
        "compression": "zstd",
        "use_dictionary": False,
        "write_page_index": True,
        "write_batch_size": 4,
        "data_page_size": 4000,
    },  # noqa: E501
    "row groups": {"row_group_size": 25},
    "one dictionary": {},
    "zstd": {"compression": "zstd", "row_group_size": 30, "data_page_version": "1.0"},
    "gzip": {"compression": "gzip", "row_group_size": 30, "data_page_version": "2.0"},
    "uncompressed dictionary": {"compression": None},
}


def table_of(samples):
    images = [{"bytes": image, "path": f"{number}.jpg"} for number, (image, _) in enumerate(samples)]
    return pa.table({"image": images, "label": [label for _, label in samples]})


def write_shards(folder, samples, layout):
    folder.mkdir(exist_ok=True)
    for number, part in enumerate([samples[:110], samples[110:]]):
        path = folder / f"train-0000{number}-of-00002.parquet"
        if layout == "datasets":
            features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=NAMES))
            datasets.Dataset.from_dict(table_of(part).to_pydict(), features).to_parquet(path)
        elif layout == "polars":
            polars.from_arrow(table_of(part)).write_parquet(path)
        else:
            pq.write_table(table_of(part), path, **LAYOUTS[layout])
    return folder


@pytest.mark.parametrize("layout", ["datasets", "polars", *LAYOUTS])
def test_each_layout_gives_the_batches_of_a_list_from_disk_and_from_a_server(server, stored, samples, layout):
    folder, wanted = write_shards(stored / "set", samples, layout), batches(samples)
    pq.write_table(table_of(samples[:5]), folder / "test-00000-of-00001.parquet")
    remote = f"{server.url}/set/train-0000{{0..1}}-of-00002.parquet"
    assert batches(f"{folder}/train-*.parquet") == batches(remote) == wanted
    with pytest.warns(UserWarning, match="held-out"):
        assert batches(folder, threads=0) == wanted
    in_blocks = batches(remote, shuffle="blocks")
    assert in_blocks == batches(f"{folder}/train-*", shuffle="blocks")
    assert sorted(np.frombuffer(b"".join(ids for *_, ids in in_blocks), np.uint64)) == sorted([*range(200)] * 2)


def test_blocks_of_a_large_remote_file_are_fetched_once_for_each_rank_that_has_them(
    server, stored, samples, monkeypatch
):
    """The padding is compressed away, so a small file stands for one that memory cannot keep."""
    padded = [(image + bytes(2_000_000), label) for image, label in samples]
    with pq.ParquetWriter(stored / "large.parquet", table_of(samples).schema, compression="zstd") as writer:
        for start in range(0, 200, 5):
            writer.write_table(table_of(padded[start : start + 5]))
    seen = []
    for rank in range(2):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", "2")
        with loader_of(f"{server.url}/large.parquet", distributed=True) as loader:
            server.sent.clear()
            seen += [index for batch in loader for index in batch.ids.tolist()]
            assert sum(server.sent) < 0.65 * (stored / "large.parquet").stat().st_size
    assert sorted(seen) == list(range(200)) != seen
    with pytest.warns(UserWarning, match='shuffle="blocks" is much faster'):
        loader_of(stored / "large.parquet")


def test_opening_reads_only_the_footers(server, stored, samples):
    write_shards(stored / "set", samples * 10, "pages")
    pattern = f"{server.url}/set/train-0000{{0..1}}-of-00002.parquet"
    assert len(recfeed._recfeed.Source.open([pattern], recfeed._sources._places.Places(), None, None, False)) == 2000
    assert sum(server.sent) < 60_000 < (stored / "set/train-00001-of-00002.parquet").stat().st_size / 10


def test_columns_classes_and_extras_are_those_of_the_table(tmp_path):
    columns = {
        "photo": [{"bytes": flat(level), "path": None} for level in (10, 20, 30)],
        "kind": [2, 0, 2],
        "text": ['a "b"\n', None, "é"],
        "objects": [
            {"bbox": [[1.5, 2.0]], "ids": [2**62]},
            {"bbox": [], "ids": []},
            {"bbox": [[math.inf, 0]], "ids": [1]},
        ],
        "raw": [b"\0\xff", b"", None],
        "json": [True, False, None],
    }
    table = datasets.Dataset.from_dict(columns).cast_column("photo", datasets.Image())
    table = table.cast_column("kind", datasets.ClassLabel(names=["cat", "dog", "eel"]))
    table.to_parquet(path := tmp_path / "a.parquet")
    extras = ["text", "objects", "raw", "json", "kind", "photo"]
    ours, theirs = (recfeed.ImageLoader(source, extras=extras) for source in (path, table))
    (batch,), (wanted,) = ours, theirs
    assert (ours.classes, batch.labels.tolist(), batch.labels.dtype) == (theirs.classes, [2, 0, 2], np.int64)
    assert batch.extras == wanted.extras
    assert levels_and_labels(path, label_column=None) == [(10, None), (20, None), (30, None)]
    assert levels_and_labels(path, keep_classes=[2], shuffle="blocks") in ([(10, 0), (30, 0)], [(30, 0), (10, 0)])
    with pytest.raises(ValueError, match='image_column names "x", but the table\'s columns are'):
        recfeed.ImageLoader(path, image_column="x")
    with pytest.raises(ValueError, match="neither encoded images nor paths"):
        recfeed.ImageLoader(path, image_column="kind")


def test_names_numbers_and_paths(tmp_path):
    put(tmp_path / "files/a.png", flat(40))
    columns = {
        " Image": [flat(10), flat(20)],
        "file": ["a.png"] * 2,
        "struct": [{"bytes": None, "path": "a.png"}, {"bytes": flat(50), "path": "none.png"}],
        "Label": ["dog", "cat"],
        "scores": [[0.5, 1], [2, 3]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    assert levels_and_labels(path) == [(10, 1), (20, 0)] and recfeed.ImageLoader(path).classes == ["cat", "dog"]
    options = {"root": tmp_path / "files", "label_column": "scores"}
    assert levels_and_labels(path, image_column="file", **options) == [(40, [0.5, 1]), (40, [2, 3])]
    assert levels_and_labels(path, image_column="struct", **options) == [(40, [0.5, 1]), (50, [2, 3])]


def test_files_whose_classes_differ_are_refused_and_a_table_beside_images_is_passed_over(tmp_path):
    for name, classes in ("a", ["cat", "dog"]), ("b", ["dog", "cat"]):
        features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=classes))
        table = datasets.Dataset.from_dict({"image": [{"bytes": flat(9), "path": None}], "label": [0]}, features)
        table.to_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(ValueError, match=r"b\.parquet lacks the column \"label\".*other classes"):
        recfeed.ImageLoader(tmp_path)
    put(tmp_path / "0.png", flat(7))
    assert levels_and_labels(tmp_path) == [(7, None)]


def test_the_commands_take_it(tmp_path, samples):
    folder = write_shards(tmp_path / "set", samples, "datasets")
    report = json.loads(command("info", folder, "--json"))
    assert (report["records"], report["files"], report["classes"], report["fields"]) == (200, 2, 10, ["image", "label"])
    command("verify", folder, "--decode")
    command("preview", folder, "--output", tmp_path / "sheet.png")
    command("bench", folder, "--epochs", 1)
    command("pack", folder, tmp_path / "a.rec")
    assert batches(tmp_path / "a.rec") == batches(samples) and loader_of(tmp_path / "a.rec").classes == NAMES


@pytest.mark.parametrize("layout", ["pages", "row groups", "zstd"])
def test_a_cut_or_damaged_file_is_a_clear_error(tmp_path, samples, layout):
    pq.write_table(table_of(samples[:12]), path := tmp_path / "a.parquet", **LAYOUTS[layout])
    whole, rng = path.read_bytes(), random.Random(0)
    for content, words in (whole[:-9], "cut short"), (b"", "no Parquet file"), (b"version https://git-lfs", "Git LFS"):
        path.write_bytes(content)
        with pytest.raises(OSError, match=f"a.parquet.*{words}"):
            loader_of(path)
        assert words in command("verify", path, status=1)
    errors = []
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.choice([rng.randrange(60), -rng.randrange(1, 1500), rng.randrange(len(whole))])] = rng.randrange(
            256
        )
        path.write_bytes(damaged)
        try:
            with loader_of(path, threads=0) as loader:
                epoch(loader)
        except (OSError, ValueError, recfeed.Error) as error:
            errors.append(str(error))
    assert sum("a.parquet" in error for error in errors) > 30 and not any("panic" in error for error in errors)
