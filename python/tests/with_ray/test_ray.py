import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ray
from serving import Server

import recfeed
import recfeed.ray
from recfeed import transforms as T

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/ray/train.py"
STEPS = [T.RandomResizedCrop(16), T.FlipHorizontal()]
OPTIONS = {"transforms": STEPS, "dtype": "uint8", "labels": "class", "batch_size": 16, "seed": 3}


def of_one_loader(source, epoch=0, **options):
    loader = recfeed.ImageLoader(source, **OPTIONS | options)
    loader.set_epoch(epoch)
    rows = (row for batch in loader for row in zip(batch.ids, batch.labels, batch.data, strict=True))
    return sorted((id, label, image.tobytes()) for id, label, image in rows)


def of_ray(source, **options):
    rows = recfeed.ray.read_images(source, **OPTIONS | options).take_all()
    return sorted((row["id"], row["label"], row["image"].tobytes()) for row in rows)


@pytest.mark.parametrize("blocks", [None, 1, 5, 300])
@pytest.mark.parametrize("files", ["a.rec", "*.tar"])
def test_any_parallelism_gives_the_samples_of_one_loader(stored, monkeypatch, files, blocks):
    monkeypatch.chdir(stored)
    assert of_ray(files, override_num_blocks=blocks, epoch=2, shuffle=True) == of_one_loader(files, 2, shuffle=True)


def test_a_small_set_is_not_cut_into_more_blocks_than_the_cpus_need(stored):
    blocks = recfeed.ray.read_images(stored / "a.rec", **OPTIONS | {"batch_size": 1}).materialize().num_blocks()
    assert blocks == 2 * ray.cluster_resources()["CPU"]


def test_a_server_and_some_of_the_classes(stored):
    with Server(stored) as server:
        found = of_ray(f"{server.url}/a.rec", keep_classes=[3, 1], override_num_blocks=2)
        server.shutdown()
    assert len(found) == 40 and found == of_one_loader(stored / "a.rec", keep_classes=[3, 1])


def test_a_killed_worker_loses_and_repeats_nothing(stored, tmp_path):
    marker, seen = tmp_path / "killed", []

    def die_once(image, _):
        seen.append(None)
        if len(seen) == 40 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return image

    found = of_ray(stored / "a.rec", transforms=[T.Custom(die_once), *STEPS], override_num_blocks=3)
    assert marker.exists()
    assert found == of_one_loader(stored / "a.rec", transforms=[T.Custom(lambda image, _: image), *STEPS])


def test_views_and_extras_are_columns(stored):
    views = {"large": T.Resize(8), "small": T.Resize(4)}
    images = recfeed.ray.read_images(stored / "*.tar", views=views, extras=["txt", "json"], override_num_blocks=2)
    row = next(row for row in images.take_all() if row["index"] == 7)
    assert (row["image.large"].shape, row["image.small"].dtype) == ((3, 8, 8), np.float32)
    assert (row["txt"], row["json"], images.count()) == ("café 7", {"n": 7}, 200)


def test_a_bad_sample_is_an_error_or_is_left_out(samples, tmp_path):
    with recfeed.Writer(rec := tmp_path / "bad.rec") as writer:
        for key, (image, label) in enumerate(samples[:20]):
            writer.write(key, recfeed.Header(label, key).pack(image[:50] if key in (0, 17) else image))
    with pytest.raises(Exception, match="bad.rec, record (0|17) "):
        of_ray(rec)
    for policy in ("zero", "replace"):
        assert [id for id, *_ in of_ray(rec, bad_samples=policy)] == [*range(1, 17), 18, 19]
    with pytest.raises(ValueError, match="takes no distributed"):
        of_ray(rec, distributed=True)


def test_training_on_two_workers_stops_and_resumes(users_files, tmp_path):
    def train(*flags):
        command = [sys.executable, EXAMPLE, users_files / "train.rec", "--results", tmp_path, "--epochs=1", *flags]
        subprocess.run(command, check=True, timeout=600)
        return [json.loads(line) for log in tmp_path.glob("rank*.jsonl") for line in log.read_text().splitlines()]

    assert sorted(step["step"] for step in train("--stop-after=1")) == [1, 1]
    steps = train()
    assert sorted(step["step"] for step in steps) == [1, 1, 2, 2, 3, 3]
    assert sorted(index for step in steps for index in step["samples"]) == list(range(192))


def test_the_code_of_the_manual_runs(users_files, monkeypatch, capsys):
    monkeypatch.chdir(users_files)
    page = (ROOT / "docs/ray.md").read_text(encoding="utf-8")
    exec(page.partition("```python ray\n")[2].partition("```")[0], {"__name__": "__main__"})
    assert "192" in capsys.readouterr().out.split()
