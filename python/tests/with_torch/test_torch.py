"""`cargo xtask torch` runs these."""

import json
import numbers
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import recfeed
import recfeed.mxnet as mx

EXAMPLE = Path(__file__).parents[3] / "examples/torchrun/train.py"


class Faces(torch.utils.data.Dataset):
    """A data set that makes the calls which face recognition projects make on MXNet."""

    def __init__(self, stem):
        self.records = mx.recordio.MXIndexedRecordIO(stem + ".idx", stem + ".rec", "r")
        header, _ = mx.recordio.unpack(self.records.read_idx(0))
        self.keys = np.arange(1, int(header.label[0])) if header.flag > 0 else np.array(list(self.records.keys))

    def __len__(self):
        return len(self.keys)

    def __getitem__(self, index):
        header, encoded = mx.recordio.unpack(self.records.read_idx(self.keys[index]))
        label = header.label if isinstance(header.label, numbers.Number) else header.label[0]
        return torch.from_numpy(mx.image.imdecode(encoded).asnumpy()), torch.tensor(label, dtype=torch.long)


@pytest.mark.parametrize(("stem", "start"), [("insightface", "fork"), ("insightface_header_first", "spawn")])
def test_a_face_data_set_runs_under_pytorchs_loader(testdata, stem, start):
    faces = Faces(f"records/{stem}")
    batches = list(torch.utils.data.DataLoader(faces, 2, num_workers=2, multiprocessing_context=start))
    images, labels = map(torch.cat, zip(*batches, strict=True))
    whole = [recfeed.transforms.CenterCrop(tuple(images.shape[1:3]))]
    (wanted,) = recfeed.ImageLoader(f"records/{stem}.rec", transforms=whole, dtype="uint8", layout="nhwc")
    # The loader's fused pass rounds its colours at another point than a whole decode does.
    assert np.abs(images.numpy() - wanted.data.astype(float)).mean(axis=(1, 2, 3)).max() < 1.5
    assert labels.tolist() == wanted.labels.tolist()


def test_images_become_tensors_of_any_dtype(testdata):
    def data(**options):
        return next(iter(recfeed.ImageLoader("im2rec/main.rec", "val", **options))).data

    array = data()
    assert torch.from_numpy(array).data_ptr() == torch.from_dlpack(array).data_ptr() == array.ctypes.data
    assert torch.equal(data(framework="torch", pin_memory=True), torch.from_numpy(array))
    assert torch.equal(data(framework="torch", dtype="bfloat16"), torch.from_numpy(array).bfloat16())


def test_tensors_are_collated_and_torchs_generator_is_seeded():
    class Noise:
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return torch.rand(2, 3, dtype=torch.bfloat16).T, torch.rand((), requires_grad=True), index

    before = torch.get_rng_state()
    (inline,), (spawned,) = (recfeed.DataLoader(Noise(), 4, seed=1, processes=n, framework="torch") for n in (0, 1))
    assert torch.equal(before, torch.get_rng_state()) and all(map(torch.equal, inline, spawned))
    assert (inline[0].dtype, inline[0].shape, len(inline[1].unique())) == (torch.bfloat16, (4, 3, 2), 4)


def test_training_stops_on_two_ranks_and_resumes_on_three(tmp_path):
    subprocess.run([sys.executable, "-m", "recfeed", "demo", tmp_path], check=True)
    shapes, bad = recfeed.Reader(tmp_path / "shapes.rec"), 100
    with recfeed.Writer(tmp_path / "train.rec") as writer:
        for index, record in enumerate(shapes):
            writer.write(index, record[:200] if index == bad else record)

    def train(ranks, *flags):
        launch = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        command = [*launch, EXAMPLE, "train.rec", "--epochs=1", *flags]
        done = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, timeout=300, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    before, after = train(2, "--stop-after=3"), train(3)
    assert len(before) == 3 and after[0]["step"] == 4
    assert sorted(index for step in before + after for index in step["samples"]) == [n for n in range(256) if n != bad]
    assert [index for step in before + after for index in step["bad_samples"]] == [bad]
