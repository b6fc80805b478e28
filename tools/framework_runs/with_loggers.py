"""`log` to local files of each logger, alone and through Lightning, and read back."""

import json
from pathlib import Path

import mlflow
import wandb
from lightning.pytorch.loggers import MLFlowLogger, TensorBoardLogger, WandbLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

import cocoeval_lite as cl
from cocoeval_lite.integrations import log
from framework_runs import agree, versions

EXAMPLE = Path(__file__).resolve().parents[2] / "data" / "fixtures" / "coco"
STEP, PLOTS = 3, 4


def run(folder):
    versions("tensorboard", "mlflow-skinny", "wandb", "lightning")
    result = cl.evaluate(EXAMPLE / "gt.json", EXAMPLE / "pred.json")
    due = result.to_flat_dict("val/")

    for logger in (SummaryWriter(folder / "events"), TensorBoardLogger(folder)):
        log(result, logger, STEP)
        getattr(logger, "experiment", logger).close()
        events = EventAccumulator(str(logger.log_dir)).Reload()
        found = [events.Scalars(name)[0].value for name in due]
        agree(type(logger).__name__, found, due.values(), 1e-7)
        assert len(events.Tags()["images"]) == PLOTS
        assert result.class_names[0] in str(events.Tensors("val/classes/text_summary"))

    client = mlflow.MlflowClient()
    with mlflow.start_run() as active:
        wrapped = MLFlowLogger(tracking_uri=mlflow.get_tracking_uri())
        for name, logger, run_id in (
            ("mlflow", mlflow, active.info.run_id),
            ("MLFlowLogger", wrapped, wrapped.run_id),
        ):
            log(result, logger, STEP)
            agree(name, map(client.get_run(run_id).data.metrics.get, due), due.values())
            files = Path(client.download_artifacts(run_id, "val"))
            assert len(list(files.glob(f"*/step_{STEP}.png"))) == PLOTS
            table = json.loads((files / "classes" / f"step_{STEP}.json").read_text())
            assert [row[1] for row in table["data"]] == result.class_names
        log(result, active, STEP + 1, plots=False)
        assert len(client.get_metric_history(active.info.run_id, "val/AP")) == 2

    # Its look at the machine would include asking a cloud what kind it is.
    settings = wandb.Settings(
        x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True
    )
    for name in ("wandb", "Run", "WandbLogger"):
        with wandb.init(mode="offline", settings=settings) as offline:
            logger = {"wandb": wandb, "Run": offline}.get(name) or WandbLogger(experiment=offline)
            log(result, logger, STEP)
            log(result, logger, STEP + 1, plots=False)
            agree(name, [offline.summary[key] for key in due], due.values())
            media = Path(offline.dir, "media")
        assert len(list(media.rglob("*.png"))) == PLOTS
        assert list(media.rglob("*.table.json"))
