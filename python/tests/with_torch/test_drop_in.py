"""`recfeed.torch.DataLoader` beside PyTorch's, given the same arguments."""

import contextlib
import gc
import io
import pickle
import threading
import weakref
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from signals import with_ctrl_c_at_each_moment
from sources import write_tar
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import recfeed
from recfeed.torch import DataLoader, ImageDataset

COUNT = 45
STEADY = v1.Compose([v1.CenterCrop(24), v1.ToTensor(), v1.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])])
# Three levels after STEADY. The fused pass rounds a JPEG's colours once, and Pillow twice.
ROUNDING = 3 / 255 / 0.2
RANDOM = v1.Compose([v1.RandomResizedCrop(24), v1.TrivialAugmentWide(), v1.ToTensor(), v1.RandomErasing()])


@pytest.fixture
def folder(tmp_path):
    """Each JPEG says that it is to be turned, which Pillow leaves to its caller."""
    turned = Image.Exif()
    turned[0x0112] = 6
    for index in range(COUNT):
        path = tmp_path / f"images/class{index % 5}/{index}.{'jpg' if index % 3 else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(index).integers(0, 255, (32, 40, 3), np.uint8)
        Image.fromarray(pixels).convert("RGB" if index % 7 else "L").save(path, exif=turned)
    return tmp_path / "images"


def epochs_of(kind, dataset, count=2, options=dict):
    torch.manual_seed(3)
    loader = kind(dataset, **options())
    batches = [batch for _ in range(count) for batch in loader]
    return loader, batches


def assert_alike(found, expected, tolerance=ROUNDING):
    torch.testing.assert_close([batch[1:] for batch in found], [batch[1:] for batch in expected], atol=0, rtol=0)
    torch.testing.assert_close([batch[0] for batch in found], [batch[0] for batch in expected], atol=tolerance, rtol=0)


def compare(dataset, way, options, tolerance=ROUNDING):
    (theirs, expected), (ours, found) = (epochs_of(kind, dataset, 2, options) for kind in (data.DataLoader, DataLoader))
    assert way in ours.explain()
    assert isinstance(ours, data.DataLoader)
    assert (len(ours), [type(batch) for batch in found]) == (len(theirs), [type(batch) for batch in expected])
    assert_alike(found, expected, tolerance if way == "natively" else 0)


@pytest.mark.parametrize(
    "options",
    [
        dict,
        lambda: {"batch_size": 2, "shuffle": True},
        lambda: {"batch_size": 2, "shuffle": True, "num_workers": 2, "drop_last": True, "prefetch_factor": 3},
        lambda: {"batch_size": 8, "shuffle": True, "num_workers": 2, "persistent_workers": True},
        lambda: {"batch_size": 8, "shuffle": True, "num_workers": 1, "generator": torch.Generator().manual_seed(1)},
        lambda: {"batch_size": 8, "sampler": data.WeightedRandomSampler(range(COUNT), 70)},
        lambda: {"batch_size": 4, "sampler": data.DistributedSampler(range(COUNT), 2, 1)},
        lambda: {"batch_sampler": [[3, 3, -1], np.array([7]), torch.tensor([1, 2]), (5, 4)], "timeout": 0},
    ],
)
def test_a_folder_loads_natively_as_it_did(folder, options):
    compare(ImageFolder(folder, STEADY), "natively", options)


@pytest.mark.parametrize(
    "transform",
    [
        v2.Compose([v2.ToImage(), v2.CenterCrop(24), v2.ToDtype(torch.float16, scale=False), v2.ToPureTensor()]),
        v1.Compose([v1.CenterCrop((20, 24)), v1.PILToTensor()]),
    ],
)
def test_dtypes_and_shapes_are_the_transforms(folder, transform):
    compare(ImageFolder(folder, transform), "natively", lambda: {"batch_size": 8}, tolerance=3)


def test_subsets_joined_sets_and_target_transforms_load_natively(folder):
    plain = ImageFolder(folder, STEADY)
    one_hot = ImageFolder(folder, STEADY, target_transform=lambda label: 10 + label)
    joined = data.ConcatDataset([data.Subset(plain, [5, -2, 9]), one_hot, plain])
    compare(data.random_split(joined, [0.7, 0.3])[0], "natively", lambda: {"batch_size": 8, "shuffle": True})


def test_an_image_dataset_is_a_folder_over_any_source(folder, tmp_path):
    plain = ImageFolder(folder, STEADY)
    with recfeed.Writer(tmp_path / "a.rec") as writer:
        for index, (path, label) in enumerate(plain.samples):
            with open(path, "rb") as image:
                writer.write(index, recfeed.Header(label, index).pack(image.read()))
    files = [
        (f"{index}.{field}", content)
        for index, (path, label) in enumerate(plain.samples)
        for field, content in [("jpg", Path(path).read_bytes()), ("cls", b"%d" % label)]
    ]
    for source in (folder, write_tar(tmp_path / "a.tar", files), plain.samples, tmp_path / "a.rec"):
        dataset = pickle.loads(pickle.dumps(ImageDataset(source, STEADY)))
        torch.testing.assert_close([dataset[index] for index in (0, 7, -1)], [plain[index] for index in (0, 7, -1)])
        compare(dataset, "natively", lambda: {"batch_size": 8, "shuffle": True, "num_workers": 2})
        assert dataset.targets == plain.targets
    dataset.targets[1] = 77
    assert next(iter(DataLoader(dataset, 2)))[1].tolist() == [0, 77]


def test_the_next_loop_sees_a_changed_data_set(folder):
    dataset = ImageFolder(folder, STEADY)
    loader = DataLoader(dataset, 8)
    list(loader)
    dataset.samples, dataset.transform = dataset.samples[40:], v1.Compose([v1.CenterCrop(8), v1.ToTensor()])
    assert_alike(list(loader), list(data.DataLoader(dataset, 8)))


def test_a_tiff_is_turned_as_pillow_turns_it(folder):
    Image.fromarray(np.eye(32, 40, dtype=np.uint8) * 255).save(folder / "class0/a.TIF", tiffinfo={274: 6})
    compare(ImageFolder(folder, STEADY), "TIFF", lambda: {"batch_size": 8})


class Inverted(ImageFolder):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return -image, label


def mirrored(path):
    return Image.open(path).convert("RGB").transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@pytest.mark.parametrize(
    ("make", "options", "reason"),
    [
        (lambda root: Inverted(root, RANDOM), {}, "Inverted may do anything"),
        (lambda root: ImageFolder(root, RANDOM, loader=mirrored), {}, "loader may do anything"),
        (lambda root: ImageFolder(root, v1.Compose([RANDOM, v1.Lambda(torch.neg)])), {}, "Lambda"),
        (lambda root: ImageFolder(root, RANDOM), {"collate_fn": lambda items: items[0]}, "collate_fn"),
        (lambda root: ImageFolder(root, RANDOM), {"batch_size": None}, "batch_size is None"),
        (lambda root: ImageFolder(root, RANDOM), {"worker_init_fn": torch.manual_seed}, "worker_init_fn"),
    ],
)
def test_what_cannot_be_proved_gives_pytorchs_very_batches(folder, make, options, reason):
    compare(make(folder), reason, lambda: {"batch_size": 8, "shuffle": True, "num_workers": 2} | options)


class ShareOfWorker(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(worker.id, 10, worker.num_workers))

    def __len__(self):
        return 10


class WholeBatches:
    def __getitems__(self, indices):
        return [index + len(indices) for index in indices]

    def __len__(self):
        return 10


@pytest.mark.parametrize("dataset", [ShareOfWorker(), WholeBatches()])
def test_other_kinds_of_data_set_keep_their_meaning(dataset):
    compare(dataset, "PyTorch's own", lambda: {"batch_size": 5, "num_workers": 2})


def test_our_processes_stand_in_for_spawned_ones_only_with_known_code(folder):
    options = {"batch_size": 2, "shuffle": True, "num_workers": 2}
    dataset = ImageFolder(folder, v1.Compose([STEADY, v1.Lambda(torch.neg)]))
    ours, found = epochs_of(DataLoader, dataset, 2, lambda: options | {"multiprocessing_context": "spawn"})
    assert "worker processes of recfeed's" in ours.explain()
    assert_alike(found, epochs_of(data.DataLoader, dataset, 2, lambda: options)[1], 0)
    subclass = DataLoader(Inverted(folder, STEADY), multiprocessing_context="spawn", **options)
    assert "Inverted may ask which worker" in subclass.explain()


def test_loops_over_one_loader_are_independent(folder):
    loader = DataLoader(ImageFolder(folder, STEADY), 2, num_workers=2)
    whole, first, second = list(loader), iter(loader), iter(loader)
    torch.testing.assert_close([next(first) for _ in range(3)], whole[:3])
    torch.testing.assert_close(list(zip(first, second, strict=False)), list(zip(whole[3:], whole, strict=False)))


def test_augmentations_follow_the_seed_and_differ_by_epoch_and_by_rank(folder):
    dataset = ImageFolder(folder, RANDOM)

    def images(rank, workers):
        sampler = data.DistributedSampler(dataset, 2, rank, shuffle=False)
        sampler.__class__ = type("SameForAll", (data.DistributedSampler,), {"__iter__": lambda _: iter(range(8))})
        options = {"batch_size": 8, "sampler": sampler, "num_workers": workers}
        loader, batches = epochs_of(DataLoader, dataset, 2, lambda: options)
        assert "natively" in loader.explain()
        return [batch[0] for batch in batches]

    first, second = images(rank=0, workers=0)
    assert torch.equal(first, images(rank=0, workers=2)[0])
    assert not torch.equal(first, second)
    assert not torch.equal(first, images(rank=1, workers=0)[0])


@pytest.mark.parametrize("taken", [1, 16, 19, 22])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_state_resumes_the_very_batches(folder, taken, workers):
    def make():
        return DataLoader(ImageFolder(folder, RANDOM), 2, shuffle=True, num_workers=workers)

    loader, stored = make(), io.BytesIO()
    loop = iter(loader)
    assert len(list(islice(loop, taken))) == taken
    torch.save(loader.state_dict(), stored)
    rest, resumed = list(loop), make()
    resumed.load_state_dict(torch.load(io.BytesIO(stored.getvalue()), weights_only=True))
    torch.testing.assert_close(list(resumed), rest, atol=0, rtol=0)
    assert len(list(resumed)) == len(resumed)


def test_resuming_with_another_order_is_refused(folder):
    loader = DataLoader(ImageFolder(folder, STEADY), 2, sampler=range(10))
    next(iter(loader))
    other = DataLoader(loader.dataset, 2, sampler=range(5, 15))
    other.load_state_dict(loader.state_dict())
    with pytest.raises(recfeed.Error, match="now gives others"):
        next(iter(other))


def test_a_bad_image_raises_what_it_did_and_the_loop_goes_on(folder):
    dataset = ImageFolder(folder, STEADY)
    with open(dataset.samples[9][0], "wb") as image:
        image.write(b"no image")
    loop = iter(DataLoader(dataset, 8, num_workers=2))
    next(loop)
    with pytest.warns(UserWarning, match="left to the data set"), pytest.raises(OSError, match="cannot identify"):
        next(loop)
    assert torch.cat([labels for _, labels in loop]).tolist() == dataset.targets[16:]


@pytest.mark.parametrize("kind", [ImageFolder, Inverted])
def test_a_loop_loses_no_batch_to_ctrl_c_at_any_moment(folder, kind):
    def make():
        return DataLoader(dataset, 2, sampler=data.DistributedSampler(dataset, 1, 0))

    dataset = data.Subset(kind(folder, STEADY), range(0, COUNT, 8))
    wanted = list(make())
    for loader, loop, got in with_ctrl_c_at_each_moment(make):
        assert loader.state_dict()["taken"] == len(got) % 3
        torch.testing.assert_close([*got, *loop], wanted, atol=0, rtol=0)


@pytest.mark.parametrize("workers", [{}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_a_loop_goes_on_after_ctrl_c_in_an_order_that_cannot_be_drawn_again(folder, workers):
    def interrupt_once(label):
        calls.append(label)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return label

    class Shuffled:
        def __iter__(self):
            return iter(np.random.permutation(COUNT).tolist())

    calls, got, dataset = [], [], ImageFolder(folder, STEADY, interrupt_once)
    loop = iter(DataLoader(dataset, 2, sampler=Shuffled(), **workers))
    with pytest.raises(KeyboardInterrupt):
        got.extend(loop)
    assert sorted(torch.cat([labels for _, labels in [*got, *loop]]).tolist()) == dataset.targets


def test_a_state_stays_before_a_failed_batch_until_a_later_one_is_got():
    class Failing:
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return index // (index % 2 == 0)

    loader, taken = DataLoader(Failing()), []
    loop = iter(loader)
    for _ in range(5):
        with contextlib.suppress(ZeroDivisionError, StopIteration):
            next(loop)
        taken.append(loader.state_dict()["taken"])
    assert taken == [1, 1, 3, 3, 3]


def test_batches_outlive_their_loader_which_leaves_no_thread(folder):
    dataset = ImageFolder(folder, STEADY)
    loader = DataLoader(dataset, 1, num_workers=2)
    kept, gone = list(islice(loader, 40)), weakref.ref(loader)
    gc.disable()
    try:
        del loader
        assert gone() is None
    finally:
        gc.enable()
    assert_alike(kept, list(islice(data.DataLoader(dataset, 1), 40)))


def test_pinned_batches_are_fresh_copies_made_off_the_training_thread(folder, monkeypatch):
    """A stand-in for the accelerator, whose pinned memory is a plain copy."""
    copies = {}

    def pin(tensor, *device):
        copy = tensor.clone()
        copies[copy.data_ptr()] = threading.current_thread()
        return copy

    dataset = ImageFolder(folder, STEADY)
    expected = list(data.DataLoader(dataset, 4))
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 0)
    monkeypatch.setattr(torch.accelerator, "set_device_index", lambda index: None)
    found = list(DataLoader(dataset, 4, num_workers=2, pin_memory=True))
    assert_alike(found, expected)
    threads = {copies[tensor.data_ptr()] for batch in found for tensor in batch}
    assert threading.current_thread() not in threads
