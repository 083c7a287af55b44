"""`recfeed.torch.DataLoader` on two ranks. A launch is slow, so each runs many scenarios and the tests share it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import warnings

import lightning
import numpy as np
import pytest
import torch
from beside import Made
from lightning.pytorch.callbacks import ModelCheckpoint
from PIL import Image

from recfeed.torch import DataLoader

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="ends the ranks by their process group")

SAMPLES, STEPS, EPOCHS = 12, 3, 3

COMMON = """
import json, logging, warnings, zlib
import torch, torchvision
from torchvision import transforms
from recfeed.torch import DataLoader

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")

def lazy(image):
    assert type(image._im).__name__ == "Record"
    return image

def images():
    steps = [lazy, transforms.RandomResizedCrop(8), transforms.ColorJitter(0.5, 0.5)]
    steps += [transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    return torchvision.datasets.ImageFolder("images", transforms.Compose(steps))

def step(epoch, batch):
    return {"epoch": epoch, "samples": batch[1].tolist(), "pixels": zlib.crc32(batch[0].numpy().tobytes())}

def report(found):
    with open(f"rank{torch.distributed.get_rank()}.json", "w") as file:
        json.dump(found, file)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
"""

LIGHTNING = """
import lightning
from lightning.pytorch.callbacks import ModelCheckpoint

class Model(lightning.LightningModule):
    def __init__(self, options):
        super().__init__()
        self.weight, self.options, self.steps = torch.nn.Parameter(torch.ones(1)), options, []

    def train_dataloader(self):
        return DataLoader(images(), 2, shuffle=True, **self.options)

    def training_step(self, batch):
        self.steps.append(step(self.current_epoch, batch))
        return (self.weight * batch[0]).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)

class Validated(Model):
    def val_dataloader(self):
        return DataLoader(images(), 2, num_workers=1)

    def validation_step(self, batch):
        pass

def fit(name, resume, kind=Model, trainer={}, **options):
    lightning.seed_everything(1, workers=True)
    model = kind(options)
    saves = [
        ModelCheckpoint(name, "{epoch}", save_top_k=-1),
        ModelCheckpoint(name, "{step}", save_top_k=-1, every_n_train_steps=1),
    ]
    lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp", max_epochs=3, logger=False, enable_progress_bar=False,
        enable_model_summary=False, enable_checkpointing=not resume, callbacks=[] if resume else saves, **trainer,
    ).fit(model, ckpt_path=resume and f"{name}/{resume}.ckpt")
    return model.steps

scenarios = {
    "plain": {},
    "reloaded": {"trainer": {"reload_dataloaders_every_n_epochs": 1}, "num_workers": 2},
    "validated": {"kind": Validated, "num_workers": 2, "persistent_workers": True},
}
report({
    name: {resume or "whole": fit(name, resume, **scenario) for resume in (None, "step=4", "step=6", "epoch=1")}
    for name, scenario in scenarios.items()
})
"""

ACCELERATE = """
from accelerate import Accelerator, DataLoaderConfiguration
from accelerate.utils import set_seed

def prepared(**configuration):
    set_seed(1)
    accelerator = Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**configuration))
    given = torch.nn.Linear(1, 1), DataLoader(images(), 2, shuffle=True, num_workers=2)
    model, loader = accelerator.prepare(*given)
    assert isinstance(model, torch.nn.parallel.DistributedDataParallel)
    accelerator.register_for_checkpointing(loader)
    return accelerator, loader

def train(name, resume, **configuration):
    accelerator, loader = prepared(**configuration)
    steps, first_epoch = [], 0
    if resume:
        accelerator.load_state(f"{name}/{resume}")
        first_epoch = resume // len(loader)
    else:
        accelerator.save_state(f"{name}/0")
    for epoch in range(first_epoch, 3):
        loader.set_epoch(epoch)
        for batch in loader:
            steps.append(step(epoch, batch))
            if not resume:
                accelerator.save_state(f"{name}/{len(steps)}")
    accelerator.wait_for_everyone()
    return steps

found = {
    name: {f"step={resume}" if resume else "whole": train(name, resume, **scenario) for resume in (0, 4, 5, 6)}
    for name, scenario in {"plain": {}, "seedable": {"use_seedable_sampler": True}}.items()
}

accelerator, loader = prepared()
uneven = accelerator.prepare(DataLoader(images(), 5))
found["gathered"] = [sample for _, labels in uneven for sample in accelerator.gather_for_metrics(labels).tolist()]
found["skipping"] = [step(0, batch)["samples"] for batch in accelerator.skip_first_batches(uneven, 1)]

def first_step(**order):
    set_seed(1)
    return step(0, next(iter(DataLoader(images(), 2, **order))))

found["unsplit"] = first_step()
found["same share"] = first_step(sampler=torch.utils.data.DistributedSampler(range(12), 3, 2))
# The only other device that every machine has.
accelerator.state.device = torch.device("meta")
moving = accelerator.prepare(DataLoader(images(), 2))
found["devices"] = [part.device.type for part in next(iter(moving))]
report(found)
"""


def launch(folder, program, with_torchrun):
    """What each rank reports. All images are one picture, each in a class of its own, so labels tell samples."""
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))
    for sample in range(SAMPLES):
        (folder / f"images/{sample:02}").mkdir(parents=True)
        picture.save(folder / f"images/{sample:02}/0.jpg")
    (folder / "program.py").write_text(COMMON + program, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    process = subprocess.Popen(
        [sys.executable, *(torchrun if with_torchrun else []), "program.py"],
        cwd=folder,
        env=os.environ | loopback | {"OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        errors = process.communicate(timeout=300)[1]
    finally:
        # torchrun passes this signal on to its ranks, which are in other groups.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == 0, errors
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module", params=["own launcher", "torchrun"])
def lightning_ranks(request, tmp_path_factory):
    return launch(tmp_path_factory.mktemp("lightning"), LIGHTNING, request.param == "torchrun")


@pytest.fixture(scope="module")
def accelerate_ranks(tmp_path_factory):
    return launch(tmp_path_factory.mktemp("accelerate"), ACCELERATE, with_torchrun=True)


def order_of(steps):
    return [(step["epoch"], step["samples"]) for step in steps]


def assert_split_and_drawn_anew(ranks, scenario):
    steps = [step for rank in ranks for step in rank[scenario]["whole"]]
    orders = [tuple(n for step in steps if step["epoch"] == epoch for n in step["samples"]) for epoch in range(EPOCHS)]
    assert [sorted(order) for order in orders] == [list(range(SAMPLES))] * EPOCHS
    assert len(set(orders)) == EPOCHS
    assert len({step["pixels"] for step in steps}) == 2 * STEPS * EPOCHS


def assert_resumes(ranks, scenario, checkpoint, taken):
    for rank in ranks:
        whole, resumed = rank[scenario]["whole"], rank[scenario][checkpoint]
        assert order_of(resumed) == order_of(whole[taken:])
        assert not {step["pixels"] for step in resumed} & {step["pixels"] for step in whole[:taken]}


LIGHTNING_SCENARIOS = pytest.mark.parametrize("scenario", ["plain", "reloaded", "validated"])
ACCELERATE_SCENARIOS = pytest.mark.parametrize("scenario", ["plain", "seedable"])


@LIGHTNING_SCENARIOS
def test_lightning_gives_each_sample_once_in_new_orders_and_crops(lightning_ranks, scenario):
    assert_split_and_drawn_anew(lightning_ranks, scenario)


@LIGHTNING_SCENARIOS
@pytest.mark.parametrize(("checkpoint", "taken"), [("step=4", 4), ("step=6", 6), ("epoch=1", 6)])
def test_lightning_resumes(lightning_ranks, scenario, checkpoint, taken):
    assert_resumes(lightning_ranks, scenario, checkpoint, taken)


@ACCELERATE_SCENARIOS
def test_accelerate_gives_each_sample_once_in_new_orders_and_crops(accelerate_ranks, scenario):
    assert_split_and_drawn_anew(accelerate_ranks, scenario)


@ACCELERATE_SCENARIOS
@pytest.mark.parametrize("taken", [4, 5, 6])
def test_accelerate_resumes(accelerate_ranks, scenario, taken):
    assert_resumes(accelerate_ranks, scenario, f"step={taken}", taken)


def test_accelerate_moves_batches_and_trims_its_padding(accelerate_ranks):
    for rank in accelerate_ranks:
        assert rank["devices"] == ["meta", "meta"] and rank["gathered"] == list(range(SAMPLES))


def test_ranks_that_read_the_same_samples_crop_alike(accelerate_ranks):
    first, second = accelerate_ranks
    assert first["same share"] == second["same share"] and first["unsplit"] == second["unsplit"]


def test_batches_can_be_skipped_under_accelerate(accelerate_ranks):
    assert [rank["skipping"] for rank in accelerate_ranks] == [[[10, 11, 0, 1, 2]], [[3, 4, 5, 6, 7]]]


@pytest.mark.parametrize(
    ("checkpoint", "limit"), [("epoch=0", None), ("step=3", None), ("step=2", 2), ("step=1", None)]
)
@pytest.mark.parametrize("options", [{}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_lightning_on_one_device_repeats_no_order_and_no_draw(tmp_path, checkpoint, limit, options):
    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.steps = torch.nn.Parameter(torch.ones(1)), []

        def training_step(self, batch):
            self.steps.append((self.current_epoch, tuple(batch[0].tolist()), batch[1].sum().item()))
            return self.weight.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0)

    def fit(resume=None):
        torch.manual_seed(1)
        saves = [("{epoch}", None), ("{step}", 1)] if resume is None else []
        callbacks = [ModelCheckpoint(tmp_path, name, save_top_k=-1, every_n_train_steps=steps) for name, steps in saves]
        quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
        trainer = lightning.Trainer(
            accelerator="cpu",
            max_epochs=3,
            limit_train_batches=limit,
            callbacks=callbacks,
            enable_checkpointing=bool(saves),
            **quiet,
        )
        loader = DataLoader(Made(18, lambda index: (index, torch.rand(()))), 6, shuffle=True, **options)
        trainer.fit(model := Model(), loader, ckpt_path=resume)
        return model.steps

    warnings.simplefilter("ignore")
    whole, taken = fit(), 3 if checkpoint == "epoch=0" else int(checkpoint[-1])
    steps = whole[:taken] + fit(tmp_path / f"{checkpoint}.ckpt")
    assert [step[0] for step in steps] == [step[0] for step in whole]
    assert [step[1] for step in steps[: limit or 3]] == [step[1] for step in whole[: limit or 3]]
    assert len({step[1] for step in steps}) == len({step[2] for step in steps}) == len(whole)
