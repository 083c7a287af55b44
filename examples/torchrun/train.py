"""Trains a small classifier on any number of ranks, skips bad records, and goes on from its checkpoint.

    recfeed demo
    torchrun --standalone --nproc-per-node 2 train.py recfeed-demo/shapes.rec --stop-after 3
    torchrun --standalone --nproc-per-node 3 train.py recfeed-demo/shapes.rec

Each step prints a line of JSON.
"""

import argparse
import json
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import recfeed
from recfeed import transforms as T


def network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(*channels, 3, stride=2), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def report(step: int, loss: float, rows: recfeed.Rows) -> None:
    parts: list = [None] * dist.get_world_size()
    dist.all_gather_object(parts, (rows.indices[~rows.filler].tolist(), [bad.index for bad in rows.bad_samples]))
    if dist.get_rank() == 0:
        samples, bad_samples = (sum(lists, []) for lists in zip(*parts, strict=True))
        print(json.dumps({"step": step, "loss": loss, "samples": samples, "bad_samples": bad_samples}), flush=True)


def train(rec: Path, classes: int, epochs: int, checkpoint: Path, stop_after: int | None) -> None:
    loader = recfeed.ImageLoader(
        rec,
        transforms=[T.RandomResizedCrop(48, area=(0.7, 1)), T.FlipHorizontal(), T.Normalize.imagenet()],
        batch_size=16,
        labels="class",
        shuffle=True,
        distributed=True,
        last_batch="pad",
        bad_samples="replace",
        framework="torch",
    )
    model = nn.parallel.DistributedDataParallel(network(classes))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    parts, step = {"model": model, "optimizer": optimizer, "loader": loader}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for _ in range(loader.epoch, epochs):
        for batch in loader:
            # Filler stands in for bad records and evens out the last step. It must not count.
            losses = nn.functional.cross_entropy(model(batch.data), batch.labels, reduction="none")
            loss = (losses * torch.from_numpy(~batch.rows.filler)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            report(step, loss.item(), batch.rows)
            if dist.get_rank() == 0:
                unfinished = checkpoint.with_suffix(".part")
                torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
                unfinished.replace(checkpoint)
            if step == stop_after:
                return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rec", type=Path)
    parser.add_argument("--classes", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--stop-after", type=int, metavar="STEP")
    arguments = parser.parse_args()
    dist.init_process_group("gloo")
    train(**vars(arguments))
    dist.barrier()
    dist.destroy_process_group()
