"""`recfeed.torch.DataLoader` beside PyTorch's, given the same arguments and the same seed."""

import collections
import copy
import dataclasses
import os
import pickle
import random
import subprocess
import sys
import textwrap
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from beside import Made, differences, encoded, seed_all
from folders import COUNT, RANDOM, STEADY, assert_alike, compare, epochs_of
from PIL import Image
from sources import write_tar
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import recfeed
from recfeed.torch import DataLoader, ImageDataset

WORKERS = pytest.mark.parametrize("workers", [0, 2])


def seed_by_hand(worker):
    random.seed(data.get_worker_info().seed + len(data.get_worker_info().dataset.samples) + worker)


@pytest.mark.parametrize(
    "options",
    [
        dict,
        lambda: {"batch_size": None, "num_workers": 1},
        lambda: {"batch_size": 2, "shuffle": True},
        lambda: {"batch_size": 2, "shuffle": True, "num_workers": 2, "drop_last": True, "prefetch_factor": 3},
        lambda: {"batch_size": 8, "shuffle": True, "num_workers": 2, "persistent_workers": True},
        lambda: {"batch_size": 8, "shuffle": True, "num_workers": 1, "generator": torch.Generator().manual_seed(1)},
        lambda: {"batch_size": 8, "sampler": data.WeightedRandomSampler(range(COUNT), 70)},
        lambda: {"batch_size": 4, "sampler": data.DistributedSampler(range(COUNT), 2, 0), "num_workers": 2},
        lambda: {"batch_sampler": [[3, 3, -1], np.array([7]), torch.tensor([1, 2]), (5, 4)], "timeout": 0},
        lambda: {"batch_size": 8, "num_workers": 1, "multiprocessing_context": "spawn", "worker_init_fn": seed_by_hand},
        lambda: {
            "batch_size": 8,
            "num_workers": 1,
            "multiprocessing_context": "forkserver",
            "persistent_workers": True,
        },
    ],
)
def test_the_same_seed_gives_pytorchs_own_batches(folder, options):
    compare(ImageFolder(folder, RANDOM), options)


Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Holder:
    images: list


def views(image):
    return {"pair": Pair(RANDOM(image), v2.ToImage()(image)), "small": [STEADY(image), random.random()]}


def held(samples):
    return Holder([image for image, _ in samples])


@WORKERS
def test_images_may_leave_unstacked_in_any_container(folder, workers):
    options = {"batch_size": 5, "num_workers": workers}
    compare(ImageFolder(folder, views), lambda: options)
    compare(
        ImageFolder(folder, views), lambda: options | {"collate_fn": lambda samples: tuple(zip(*samples, strict=True))}
    )
    dataset = ImageFolder(folder, RANDOM)
    runs = (
        epochs_of(kind, dataset, lambda: options | {"collate_fn": held})[0] for kind in (DataLoader, data.DataLoader)
    )
    assert_alike(*([holder.images for holder in run] for run in runs))


class Shuffled(data.IterableDataset):
    """Its buffer holds images from one batch to the next."""

    def __init__(self, folder):
        self.files = sorted(folder.glob("*/*.jpg"))

    def __iter__(self):
        worker, waiting = data.get_worker_info(), []
        for file in self.files[worker.id :: worker.num_workers] if worker else self.files:
            waiting.append(Image.open(file).convert("RGB").resize((100, 100)))
            if len(waiting) > 9:
                yield RANDOM(waiting.pop(random.randrange(10)))
        yield from map(RANDOM, waiting)


class WholeBatches(ImageFolder):
    def __getitems__(self, indices):
        return [(self[index], len(indices)) for index in indices]


class Caching(ImageFolder):
    def __getitem__(self, index):
        cache = vars(self).setdefault("cache", {})
        if index not in cache:
            cache[index] = super().__getitem__(index)[0]
        return cache[index].mul_(0.9)


@WORKERS
@pytest.mark.parametrize(
    "make", [Shuffled, lambda root: WholeBatches(root, RANDOM), lambda root: Caching(root, RANDOM)]
)
def test_other_kinds_of_data_set_keep_their_meaning(folder, workers, make):
    options = {"batch_size": 4, "num_workers": workers, "persistent_workers": workers > 0}
    assert_alike(*(epochs_of(kind, make(folder), lambda: options) for kind in (DataLoader, data.DataLoader)))


@WORKERS
def test_a_data_set_without_images_gives_the_very_same(workers):
    dataset = data.TensorDataset(torch.rand(40, 20_000), torch.arange(40), torch.rand(40).bfloat16())
    options = {"batch_size": 6, "shuffle": True, "num_workers": workers}
    assert not any(differences(*(epochs_of(kind, dataset, lambda: options) for kind in (DataLoader, data.DataLoader))))


def test_it_is_generic_and_its_iterators_are_pytorchs(folder):
    class Counting(data.IterableDataset):
        def __iter__(self):
            return iter(range(4))

        def __len__(self):
            return 2

    assert DataLoader[tuple].__origin__ is DataLoader
    loader = DataLoader(range(4), num_workers=1, persistent_workers=True)
    loop = iter(loader)
    assert loop is loader._iterator and isinstance(loop, data.dataloader._MultiProcessingDataLoaderIter)
    assert len(copy.copy(loader)) == len(pickle.loads(pickle.dumps(loader))) == len(loop) == 4
    loop._shutdown_workers()
    assert not loop._workers[0].is_alive()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list(iter(DataLoader(Counting())))) == 4
    pipe = data.datapipes.iter.IterableWrapper(range(6)).sharding_filter()
    assert sorted(DataLoader(pipe, num_workers=2)) == list(range(6))


def test_the_order_is_drawn_in_iter_and_again_if_the_epoch_is_then_set(folder):
    def batches(kind, workers, is_late):
        seed_all(1)
        sampler = data.DistributedSampler(dataset, 1, 0)
        loader = kind(dataset, 9, sampler=sampler, **workers)
        sampler.set_epoch(0 if is_late else 5)
        loop = iter(loader)
        sampler.set_epoch(5)
        return list(loop), torch.rand(1)

    dataset = ImageFolder(folder, RANDOM)
    for workers in {}, {"num_workers": 2}, {"num_workers": 1, "persistent_workers": True}:
        assert_alike(batches(DataLoader, workers, True), batches(data.DataLoader, workers, False))
    loops = [(seed_all(7), iter(DataLoader(range(50), 50, shuffle=True, num_workers=1)))[1] for _ in range(2)]
    assert torch.equal(*map(next, loops))


def test_a_transform_that_is_changed_within_an_epoch_counts_at_once(folder):
    dataset, sides = ImageFolder(folder, STEADY), []
    for step, (images, _) in enumerate(DataLoader(dataset, 15)):
        sides.append(images.shape[-1])
        dataset.transform = v1.Compose([v1.Resize((10 + step,) * 2), v1.ToTensor()])
    assert sides == [24, 10, 11]


@WORKERS
def test_ranks_draw_alike_only_if_they_read_the_same_samples(workers, monkeypatch):
    def draws(rank, share=lambda dataset: dataset, **order):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", "2")
        seed_all(0)
        dataset = share(Made(8, lambda _: (random.random(), np.random.rand(), torch.rand(()))))
        return torch.stack(next(iter(DataLoader(dataset, 4, num_workers=workers, **order))))

    first, second = (draws(rank, sampler=data.DistributedSampler(range(8), 2, rank)) for rank in range(2))
    assert (first != second).all()
    assert torch.equal(second, draws(0, sampler=data.DistributedSampler(range(8), 2, 1)))
    assert torch.equal(draws(0, shuffle=True), draws(1, shuffle=True))
    by_hand = [draws(rank, lambda dataset, rank=rank: data.Subset(dataset, range(rank, 8, 2))) for rank in range(2)]
    assert (by_hand[0] != by_hand[1]).all()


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
        compare(dataset, lambda: {"batch_size": 8, "shuffle": True, "num_workers": 2})
        assert dataset.targets == plain.targets
    dataset.targets[1] = 77
    assert next(iter(DataLoader(dataset, 2)))[1].tolist() == [0, 77]


def test_loops_over_one_loader_are_independent(folder):
    loader = DataLoader(ImageFolder(folder, STEADY), 2, num_workers=2)
    whole, first, second = list(loader), iter(loader), iter(loader)
    torch.testing.assert_close([next(first) for _ in range(3)], whole[:3])
    torch.testing.assert_close(list(zip(first, second, strict=False)), list(zip(whole[3:], whole, strict=False)))


@WORKERS
def test_a_bad_image_raises_what_it_did_with_its_name_and_the_loop_goes_on(folder, workers):
    dataset = ImageFolder(folder, STEADY)
    Path(cut := dataset.samples[9][0]).write_bytes(encoded(0)[:-300])
    loop = iter(DataLoader(dataset, 8, num_workers=workers))
    next(loop)
    with pytest.raises(OSError, match="truncated") as raised:
        next(loop)
    assert cut in "".join(traceback.format_exception(raised.value))
    assert torch.cat([labels for _, labels in loop]).tolist() == dataset.targets[16:]


def brightened(image):
    most = max(image.getextrema()[0])
    return STEADY(image.point(lambda level: level * 255 // most))


@WORKERS
def test_explain_gives_the_gain_and_the_lines_that_force_pixels_and_draws_nothing(folder, workers):
    dataset = data.Subset(ImageFolder(folder, RANDOM), range(1, 9))
    dataset.own = np.random.default_rng(0)
    dataset.dataset.target_transform = lambda _, own=dataset.own: own.random() + random.random() + np.random.rand()
    order = torch.Generator().manual_seed(1)
    loader = DataLoader(dataset, 8, True, num_workers=workers, generator=order)

    def generators():
        return (
            random.getstate(),
            np.random.get_state()[1:3],
            torch.get_rng_state(),
            order.get_state(),
            dataset.own.bit_generator.state,
        )

    before = pickle.dumps([part.tolist() if torch.is_tensor(part) else part for part in generators()])
    said = loader.explain()
    assert "times as fast" in said and "differ by 0." in said and "real library" not in said
    assert before == pickle.dumps([part.tolist() if torch.is_tensor(part) else part for part in generators()])
    dataset.dataset.transform = brightened
    assert f"{__file__}:{brightened.__code__.co_firstlineno + 1}: most = max(" in loader.explain()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda patch: patch.setenv("RECFEED_LAZY", "0"), "RECFEED_LAZY"),
        (lambda patch: patch.setattr(torch, "__version__", "9.0.0"), "not among the versions"),
        (lambda patch: patch.delattr(torch._C, "_swap_tensor_impl"), "has no _C._swap_tensor_impl"),
    ],
)
def test_it_can_run_as_pytorchs_own_and_says_why(folder, monkeypatch, change, reason):
    change(monkeypatch)
    dataset, options = ImageFolder(folder, RANDOM), {"batch_size": 8, "shuffle": True, "num_workers": 1}
    assert not any(
        differences(*(epochs_of(kind, dataset, lambda: options, 1) for kind in (DataLoader, data.DataLoader)))
    )
    assert reason in DataLoader(dataset).explain()


SCRIPT = """
    import subprocess, sys
    from PIL import Image
    from torch.utils.data import DataLoader

    class Peeking:
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return type(Image.open(sys.argv[1]).convert("RGB")._im).__name__

    if __name__ == "__main__":
        {before}
        context = "spawn" if len(sys.argv) == 2 else None
        print(*DataLoader(Peeking(), None, num_workers=1, multiprocessing_context=context), end=" ")
        if len(sys.argv) == 2:
            subprocess.run([sys.executable, __file__, sys.argv[1], "a further rank"], check=True)
"""


def test_a_script_and_its_children_are_sped_up_without_an_import(run, tmp_path, monkeypatch):
    (photo := tmp_path / "a.jpg").write_bytes(encoded(0))
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text("print('hidden', end=' ')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])))
    (tmp_path / "train.py").write_text(textwrap.dedent(SCRIPT.format(before="")))
    said = subprocess.check_output(
        [sys.executable, "-u", "-m", "recfeed.torch", "train.py", photo], cwd=tmp_path, text=True
    )
    assert [word for word in said.split() if word != "hidden"] == ["Record"] * 2 and said.endswith("hidden Record ")
    assert (
        run(SCRIPT.format(before="import recfeed.torch; recfeed.torch.install()"), photo, "alone") == "hidden Record "
    )
