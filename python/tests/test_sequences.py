import gc
import weakref

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources import batches, epoch, loader_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_sequences_give_the_records_batches(stored, samples):
    wanted = batches(stored / "a.rec")
    for number, (image, _) in enumerate(samples):
        (stored / f"{number}.jpg").write_bytes(image)
    assert batches(samples) == wanted
    assert batches([[np.frombuffer(image, np.uint8), np.int64(label)] for image, label in samples], threads=0) == wanted
    assert batches([(f"{number}.jpg", label) for number, (_, label) in enumerate(samples)], root=stored) == wanted
    for unlabelled in ([image for image, _ in samples], [stored / f"{number}.jpg" for number in range(200)]):
        assert [batch[0] for batch in batches(unlabelled)] == [batch[0] for batch in wanted]


class Counting:
    def __init__(self, samples, broken=None):
        self.samples, self.broken, self.calls = samples, broken, []

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        if index == 7 and self.broken:
            raise self.broken
        return self.samples[index]

    def __getitems__(self, indices):
        self.calls.append(len(indices))
        return [self[index] for index in indices]


def test_many_items_are_fetched_at_once(samples):
    loader = loader_of(sequence := Counting(samples), batch_size=64, threads=4)
    sequence.calls.clear()
    epoch(loader)
    assert set(sequence.calls) == {32, 8}


def test_a_bad_item_fails_alone_with_its_own_error(samples):
    loader = loader_of(Counting(samples, KeyError("gone")), bad_samples="zero")
    assert [bad.index for batch in loader for bad in batch.rows.bad_samples] == [7]
    with pytest.raises(KeyError, match="gone"):
        epoch(loader_of(Counting(samples, KeyError("gone"))))
    with pytest.raises(KeyboardInterrupt):
        epoch(loader_of(Counting(samples, KeyboardInterrupt()), bad_samples="replace", threads=0))
    with pytest.raises(TypeError, match="its label is 'cat'"):
        epoch(loader_of([(samples[0][0], "cat")]))
    with pytest.raises(TypeError, match="must be the bytes of an encoded image"):
        epoch(loader_of([(3.5, 1)]))


def test_a_state_of_other_items_is_refused(samples):
    with pytest.raises(ValueError, match="data set"):
        loader_of(samples[::-1]).load_state_dict(loader_of(samples).state_dict())


def test_a_sequence_that_holds_its_loader_is_collected(samples):
    sequence = Counting(samples)
    sequence.loader, alive = loader_of(sequence), weakref.ref(sequence)
    del sequence
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame, datasets.Dataset.from_dict])
def test_tables_give_the_records_batches(make, stored, samples):
    wanted, (images, labels) = batches(stored / "a.rec"), map(list, zip(*samples, strict=True))
    for number, image in enumerate(images):
        (stored / f"{number}.jpg").write_bytes(image)
    assert batches(make({"image": images, "label": labels})) == wanted
    structs = [{"bytes": image if number % 2 else None, "path": f"{number}.jpg"} for number, image in enumerate(images)]
    assert batches(make({"Image": structs, " Label": labels}), root=stored) == wanted

    table = make({"file": [f"{number}.jpg" for number in range(200)], "kind": [f"c{label}" for label in labels]})
    options = {"root": stored, "image_column": "file", "label_column": "kind"}
    assert batches(table, **options) == wanted
    loader = loader_of(table, extras=["file"], **options)
    assert loader.classes == [f"c{label}" for label in range(10)]
    assert all(batch.extras["file"] == [f"{key}.jpg" for key in batch.ids] for batch in loader)
    with pytest.raises(ValueError, match=r"image_column names 'image', but the table's columns are \['file', 'kind'\]"):
        loader_of(table)
    assert next(iter(loader_of(table, image_column="file", root=stored))).labels is None
    with pytest.raises(ValueError, match=r"give label_column, as one of \['file', 'kind'\]"):
        loader_of(table, image_column="file", root=stored, labels="class")

    holed = make({"image": [images[0], None, images[2]], "label": ["a", "b", None]})
    (batch,) = loader_of(holed, bad_samples="zero", shuffle=False)
    assert [bad.index for bad in batch.rows.bad_samples] == [1, 2]


def test_a_selection_of_a_mapped_data_set_is_read_in_place(samples, tmp_path):
    features = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=list("jihgfedcba"))})
    columns = {"img": [{"bytes": image} for image, _ in samples], "label": [label for _, label in samples]}
    datasets.Dataset.from_dict(columns, features).save_to_disk(tmp_path, num_shards=3)
    whole = datasets.load_from_disk(tmp_path).add_column("n", list(range(200)))
    parts = whole.shuffle(seed=1).select(range(150)).train_test_split(0.2, seed=1)
    before = pa.total_allocated_bytes()
    loader = loader_of(parts["train"])
    assert epoch(loader) == epoch(loader_of([samples[number] for number in parts["train"]["n"]]))
    assert pa.total_allocated_bytes() - before < sum(len(image) for image, _ in samples) / 2
    assert loader.classes == list("jihgfedcba")
    with pytest.raises(TypeError, match="choose a split"):
        loader_of(parts)
