"""Trains a small classifier on two workers of Ray Train. After a failure or a stop, it goes on from its checkpoint.

recfeed demo
python train.py recfeed-demo/shapes.rec --results results
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import ray.train
import ray.train.torch
import torch
from torch import nn

import recfeed
from recfeed import transforms as T


def train(config: dict[str, Any]) -> None:
    # Each worker makes a loader of its own. It is split already, so it does not go through `prepare_data_loader`.
    loader = recfeed.ImageLoader(
        config["rec"],
        transforms=[T.RandomResizedCrop(32, area=(0.7, 1)), T.FlipHorizontal(), T.Normalize.imagenet()],
        batch_size=32,
        labels="class",
        shuffle=True,
        distributed=True,
        threads=1,
        framework="torch",
    )
    layers = [nn.Conv2d(3, 16, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(16, loader.num_classes)]
    model = ray.train.torch.prepare_model(nn.Sequential(*layers))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    parts, step = {"model": model, "optimizer": optimizer, "loader": loader}, 0
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            saved = torch.load(Path(folder, "checkpoint.pt"))
        step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    rank, device = ray.train.get_context().get_world_rank(), ray.train.torch.get_device()
    for _ in range(loader.epoch, config["epochs"]):
        for batch in loader:
            data, labels = batch.to(device)
            losses = nn.functional.cross_entropy(model(data), labels, reduction="none")
            loss = (losses * torch.from_numpy(~batch.rows.filler).to(device)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            with Path(config["results"], f"rank{rank}.jsonl").open("a") as log:
                print(json.dumps({"step": step, "samples": batch.rows.indices[~batch.rows.filler].tolist()}), file=log)
            # The loader's state is the same on all ranks, so one of them saves.
            with tempfile.TemporaryDirectory() as folder:
                if rank == 0:
                    states = {name: part.state_dict() for name, part in parts.items()}
                    torch.save({"step": step} | states, Path(folder, "checkpoint.pt"))
                checkpoint = ray.train.Checkpoint.from_directory(folder) if rank == 0 else None
                ray.train.report({"loss": loss.item(), "step": step}, checkpoint)
            if step == config["stop_after"]:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rec", type=os.path.abspath)
    parser.add_argument("--results", type=os.path.abspath, required=True, help="a folder that all nodes reach")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--stop-after", type=int, metavar="STEP")
    config = vars(parser.parse_args())
    trainer = ray.train.torch.TorchTrainer(
        train,
        train_loop_config=config,
        scaling_config=ray.train.ScalingConfig(num_workers=2),
        run_config=ray.train.RunConfig(
            name="shapes",
            storage_path=config["results"],
            failure_config=ray.train.FailureConfig(max_failures=3),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
        ),
    )
    print(trainer.fit().metrics)


if __name__ == "__main__":
    main()
