"""Sequences and tables are used as they are, and as they are now."""

import io
import threading

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources import flat, levels_and_labels, put

from recfeed import ImageLoader
from recfeed import transforms as T

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = ["ant", "bee", "cat", "cat"]
COLUMNS = {"image": [flat(level) for level in range(4)], "label": NAMES}


def data_set(**columns):
    images = [{"bytes": image} for image in COLUMNS["image"]]
    return datasets.Dataset.from_dict({"image": images, **columns}).cast_column("image", datasets.Image())


def test_dicts_are_the_rows_of_a_table(tmp_path):
    put(tmp_path / "a.png", flat(1))
    assert levels_and_labels([{"path": "a.png", "label": 3}], root=tmp_path) == [(1, 3)]
    rows = [{"jpg": flat(1), "kind": "dog", "text": "a dog"}, {"jpg": flat(2), "kind": "cat", "text": "a cat"}]
    loader = ImageLoader(rows, image_column="jpg", label_column="kind", extras=["text"])
    (batch,) = loader
    assert (loader.classes, batch.labels.tolist(), batch.extras) == (
        ["cat", "dog"],
        [1, 0],
        {"text": ["a dog", "a cat"]},
    )


def test_the_one_column_of_declared_classes_is_the_label():
    table = data_set(fine=[1, 0, 1, 0], coarse=[0] * 4).cast_column("fine", datasets.ClassLabel(names=["b", "a"]))
    assert (levels_and_labels(table)[:2], ImageLoader(table).classes) == ([(0, 1), (1, 0)], ["b", "a"])
    with pytest.raises(ValueError, match="give label_column"):
        ImageLoader(table.cast_column("coarse", datasets.ClassLabel(names=["x"])), labels="class")


def test_a_part_keeps_the_numbers_of_the_whole(tmp_path):
    data_set(label=NAMES).save_to_disk(tmp_path, num_shards=2)
    categorical = pd.DataFrame(COLUMNS).astype({"label": "category"})
    parts = [
        categorical.iloc[[2, 3]],
        pa.Table.from_pandas(categorical).take([2, 3]),
        pa.table(COLUMNS).slice(2),
        pl.DataFrame(COLUMNS, schema_overrides={"label": pl.Enum(NAMES[:3])})[2:],
        data_set(label=NAMES).skip(2),
        datasets.load_from_disk(tmp_path).skip(2),
    ]
    for part in parts:
        assert levels_and_labels(part) == [(2, 2), (3, 2)]
        assert levels_and_labels(part, classes=["cat"]) == [(2, 0), (3, 0)]


def test_a_part_that_has_lost_its_whole_asks_for_the_classes():
    part = pd.DataFrame(COLUMNS).iloc[[3, 0]]
    with pytest.warns(UserWarning, match="give all parts the same classes"):
        ImageLoader(part)
    assert levels_and_labels(part, classes=NAMES[:3]) == [(3, 2), (0, 0)]


def test_classes_are_counted_without_the_images():
    class Unread:
        def __fspath__(self):
            raise AssertionError("an image was asked for")

    rows = [{"image": Unread(), "label": label} for label in (0, 4)]
    assert ImageLoader(rows, "val", threads=0).num_classes == 5


def test_a_data_sets_own_transform_runs():
    def change(rows):
        images = [image.point(lambda level: level + 10) for image in rows["image"]]
        return {"image": images, "label": [label // 2 for label in rows["label"]]}

    table = data_set(label=[0, 1, 2, 3]).cast_column("label", datasets.ClassLabel(names=list("abcd")))
    assert levels_and_labels(table.with_transform(change)) == [(10, 0), (11, 0), (12, 1), (13, 1)]
    assert ImageLoader(table.with_transform(change)).num_classes == 2
    as_arrays = table.with_transform(lambda rows: {"pixels": [*map(np.array, rows["image"])], "label": rows["label"]})
    assert levels_and_labels(as_arrays) == levels_and_labels(table)


class OneFile:
    """Visits wait for another thread to come in too, until two have met."""

    def __init__(self, patience):
        self.file, self.patience, self.meeting = io.BytesIO(bytes(range(256))), patience, None
        self.has_met = False

    def __len__(self):
        return 256

    def __getitem__(self, index):
        self.file.seek(index)
        if self.meeting and not self.meeting.broken and not self.has_met and index % 32 == 0:
            try:
                self.meeting.wait(self.patience)
                self.has_met = True
            except threading.BrokenBarrierError:
                pass
        return flat(index), self.file.read(1)[0]


@pytest.mark.parametrize("thread_safe", [False, True])
def test_threads_take_turns_at_a_sequence_unless_they_are_allowed_in_together(thread_safe):
    sequence = OneFile(patience=60 if thread_safe else 0.2)
    loader = ImageLoader(sequence, batch_size=256, threads=2, thread_safe=thread_safe)
    sequence.meeting = threading.Barrier(2)
    labels = np.concatenate([batch.labels for batch in loader]).tolist()
    assert sequence.has_met == thread_safe
    assert thread_safe or labels == list(range(256))


def test_each_loop_sees_the_sequence_and_the_steps_as_they_are_then():
    items, steps = [(flat(0), 0)], [T.Resize(4)]
    loader = ImageLoader(items, transforms=steps)
    assert [batch.labels.tolist() for batch in loader] == [[0]]
    items[0] = flat(0), 1
    assert [batch.labels.tolist() for batch in loader] == [[1]]
    items.append((flat(0), 2))
    steps[0] = T.Resize(2)
    assert [(batch.labels.tolist(), batch.data.shape, batch.rows.epoch) for batch in loader] == [
        ([1, 2], (2, 3, 2, 2), 2)
    ]

    frame = pd.DataFrame({"image": [flat(0)], "label": [0]})
    list(loader := ImageLoader(frame))
    frame["label"] = [5]
    assert next(iter(loader)).labels.tolist() == [5]
