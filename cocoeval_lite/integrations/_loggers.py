"""A result's scalars, class table and plots, for TensorBoard, MLflow and Weights & Biases."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.output import jsonable
from cocoeval_lite._base.text import html_table
from cocoeval_lite._result import Result
from cocoeval_lite._views.summary import classes_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Entry(NamedTuple):
    step: int | None
    scalars: dict[str, float]
    table_name: str
    classes: list[dict[str, Any]]
    figures: dict[str, Figure]


def log(
    result: Result,
    logger: Any,
    step: int | None = None,
    *,
    prefix: str = "val/",
    plots: bool = True,
) -> None:
    """Log the metrics, the table of classes and four plots, each with `prefix` before its name.

    `logger` is TensorBoard's `SummaryWriter`, the module `mlflow` or `wandb`, a run of either, or
    Lightning's logger for one of the three.
    """
    backend = getattr(logger, "experiment", logger)  # Lightning's loggers wrap one.
    package = backend.__name__ if isinstance(backend, ModuleType) else type(backend).__module__
    write = _to_tensorboard if hasattr(backend, "add_scalar") else None
    if not (write := WRITERS.get(package.partition(".")[0], write)):
        raise InputError(
            f"{quote(logger)} is not of TensorBoard, MLflow or Weights & Biases. Give any other "
            "logger the numbers of result.to_flat_dict()."
        )
    figures = {prefix + name: one for name, one in _figures(result).items()} if plots else {}
    scalars = result.to_flat_dict(prefix)
    write(logger, Entry(step, scalars, f"{prefix}classes", result.per_class, figures))


def _figures(result: Result) -> dict[str, Figure]:
    """Made without pyplot, which would keep every epoch's figures, and may open windows."""
    from matplotlib.figure import Figure

    from cocoeval_lite import plots
    from cocoeval_lite._views.canvas import MAX_NAMED_ROWS

    curves, rows = result.curves(), min(len(result.per_class), MAX_NAMED_ROWS)
    wanted: list[tuple[Any, Any, tuple[float, float]]] = [
        (plots.class_ap, result, (7, 2 + 0.17 * rows)),
        (plots.precision_recall, curves, (7, 4.6)),
        (plots.confidence, curves, (7, 4.6)),
        (plots.confusion, result.confusion(), (9, 8)),
    ]
    figures = {}
    for draw, subject, size in wanted:
        figure = figures[draw.__name__] = Figure(size, layout="constrained")
        draw(subject, ax=figure.subplots())
    return figures


def _to_tensorboard(logger: Any, entry: Entry) -> None:
    writer = getattr(logger, "experiment", logger)
    for name, value in entry.scalars.items():
        writer.add_scalar(name, value, entry.step)
    writer.add_text(entry.table_name, html_table(*classes_table(entry.classes)), entry.step)
    for name, figure in entry.figures.items():
        writer.add_figure(name, figure, entry.step, close=False)


def _to_mlflow(logger: Any, entry: Entry) -> None:
    mlflow = sys.modules["mlflow"]
    if hasattr(logger, "experiment"):
        client, run_id = logger.experiment, logger.run_id
    elif hasattr(run := mlflow.active_run() if logger is mlflow else logger, "info"):
        client, run_id = mlflow.MlflowClient(), run.info.run_id
    else:
        raise InputError("There is no MLflow run to log to. Give the one of mlflow.start_run().")
    for name, value in entry.scalars.items():
        client.log_metric(run_id, name, value, step=entry.step)
    step = "" if entry.step is None else f"/step_{entry.step}"
    columns, rows = _columns_and_rows(entry)
    # What log_table writes, without its need for pandas.
    client.log_dict(run_id, {"columns": columns, "data": rows}, f"{entry.table_name}{step}.json")
    for name, figure in entry.figures.items():
        client.log_figure(run_id, figure, f"{name}{step}.png")


def _to_wandb(logger: Any, entry: Entry) -> None:
    wandb = sys.modules["wandb"]
    columns, rows = _columns_and_rows(entry)
    table = wandb.Table(columns=columns, data=rows)
    images = {name: wandb.Image(figure) for name, figure in entry.figures.items()}
    # Lightning counts steps in its own way.
    write = logger.log_metrics if hasattr(logger, "experiment") else logger.log
    write({**entry.scalars, entry.table_name: table, **images}, step=entry.step)


def _columns_and_rows(entry: Entry) -> tuple[list[str], list[list[Any]]]:
    columns = list(entry.classes[0]) if entry.classes else []
    return columns, [jsonable(list(row.values())) for row in entry.classes]


WRITERS = {"mlflow": _to_mlflow, "wandb": _to_wandb}
