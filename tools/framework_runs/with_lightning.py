"""Both `MeanAveragePrecision`s in one `MetricCollection`, under Lightning with two processes."""

import os
import sys

import lightning
import numpy as np
import torch
from torchmetrics import MetricCollection
from torchmetrics.detection import MeanAveragePrecision as Reference
from torchvision.models.detection import FCOS
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.transforms.functional import to_tensor

from cocoeval_lite.integrations import log, save_epoch
from cocoeval_lite.integrations.torchmetrics import MeanAveragePrecision
from framework_runs import agree, ranked, scenes, versions

EPOCHS = 4


class Detector(lightning.LightningModule):
    def __init__(self, folder):
        super().__init__()
        layers = []
        for before, after in ((3, 16), (16, 32), (32, 32)):
            layers += [torch.nn.Conv2d(before, after, 3, 2, 1), torch.nn.ReLU()]
        backbone = torch.nn.Sequential(*layers)
        backbone.out_channels = 32
        anchors = AnchorGenerator(((8,),), ((1.0,),))
        self.model = FCOS(backbone, 2, 64, 96, anchor_generator=anchors, score_thresh=0.05)
        kinds = {"ours": MeanAveragePrecision, "theirs": Reference}
        self.metrics = MetricCollection({k: v(class_metrics=True) for k, v in kinds.items()})
        self.folder, self.history = folder, []

    def training_step(self, batch):
        return sum(self.model(*batch).values())

    def validation_step(self, batch):
        self.metrics.update(self.model(batch[0]), batch[1])

    def on_validation_epoch_end(self):
        values, result = (
            self.metrics.compute(),
            self.metrics["ours"].result(names=[*scenes.COLOURS]),
        )
        self.metrics.reset()
        self.log("map", values["ours_map"])
        if self.trainer.sanity_checking or not self.trainer.is_global_zero:
            return
        save_epoch(result, self.folder / "scores")
        log(result, self.logger, self.global_step)
        self.history.append(result.metrics["AP"])
        self.values = values

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 3e-3)


def loader(numbers):
    samples = []
    for number in numbers:
        image, objects = scenes.scene(number)
        corners = np.reshape([corners for _, corners in objects], (-1, 4, 2))
        boxes = torch.tensor(np.hstack([corners.min(axis=1), corners.max(axis=1)])).float()
        labels = torch.tensor([label for label, _ in objects], dtype=torch.int64)
        target = {"boxes": boxes, "labels": labels, "image_id": torch.tensor(number)}
        samples.append((to_tensor(image), target))
    return torch.utils.data.DataLoader(
        samples, 4, collate_fn=lambda some: [*zip(*some, strict=True)]
    )


def run(folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    lightning.seed_everything(0)
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=EPOCHS,
        logger=lightning.pytorch.loggers.TensorBoardLogger(folder),
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    detector = Detector(folder)
    trainer.fit(detector, loader(range(100, 228)), loader(range(31)))  # The sampler pads one.
    if trainer.is_global_zero:
        versions("lightning", "torchmetrics", "torchvision", "torch")
        ours, theirs = (
            torch.cat([v.reshape(-1) for k, v in detector.values.items() if k.startswith(side)])
            for side in ("ours", "theirs")
        )
        agree("two processes, ours and torchmetrics", ours, theirs)
        saved = ranked(folder / "scores")
        epochs = [saved[f"epoch_{epoch}"] for epoch in range(EPOCHS, 0, -1)]
        agree("result() and batch", detector.history[::-1], epochs, 1e-12)
