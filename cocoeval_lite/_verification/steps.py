"""Explain how another protocol's number becomes COCO's, by changing one rule at a time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._checks import warnings_about
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.protocol import Step
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._verification import Verification, check_comparable
from cocoeval_lite._views.summary import heading

if TYPE_CHECKING:
    from cocoeval_lite._result import Result


def verified(result: Result, seconds: float = math.nan) -> Verification:
    if result._evaluation.protocol.steps_from_coco is None:
        return Verification(result, seconds)
    return StepwiseVerification(result)


class StepwiseVerification(Verification):
    """The last step is COCO's rules, and that is what is compared with pycocotools."""

    def __init__(self, result: Result) -> None:
        run = result._evaluation
        rules, predictions = run.protocol, run.matches.predictions
        check_comparable(rules)
        assert rules.steps_from_coco is not None
        steps = rules.steps_from_coco(rules)
        as_coco = Evaluation(predictions, steps[0].rules, run.threads)
        super().__init__(type(result)(as_coco, warnings_about(as_coco)))
        self._own, self._coco_is_identical, self.identical = result, self.identical, False

        self.steps = _walked_back(steps, predictions, run.threads)
        (own,) = (row for row in self.steps if row["protocol"] == rules.name)
        reached, due = own["AP"], result.metrics[run.headline]
        self.explained &= reached == due or (math.isnan(reached) and math.isnan(due))
        self._about_coco = self.explanations
        later = self.steps[self.steps.index(own) + 1 :]
        self.explanations = [*map(_explanation, later), *self._about_coco]

    def to_dict(self) -> dict[str, Any]:
        return self._own._document(
            identical=self.identical,
            explained=self.explained,
            metrics=self._own.metrics,
            reference=self.reference,
            differences=self.differences,
            explanations=self.explanations,
            steps=self.steps,
        )

    def __str__(self) -> str:
        rows = [
            [
                row["rule"],
                row["protocol"] or "",
                *("-" if math.isnan(row[key]) else f"{row[key]:.4f}" for key in ("AP50", "AP")),
                "" if math.isnan(row["change"]) else f"{row['change']:+.4f}",
            ]
            for row in self.steps
        ]
        header = ["Each row changes one rule", "Protocol", "AP50", self._own._evaluation.headline]
        lines = [wrapped(found["message"], "- ", "  ") for found in self._about_coco]
        if not self.explained:
            lines.append("A difference is left unexplained. Please report it, with these files.")
        elif self._coco_is_identical:
            lines.append("pycocotools gives the last row, bit for bit.")
        else:
            lines.append("With that fixed, pycocotools gives the last row, bit for bit.")
        table = text_table([*header, "Change"], rows, left=2)
        return "\n\n".join([heading(self._own._evaluation), table, "\n".join(lines)])


def _walked_back(steps: list[Step], predictions: Predictions, threads: int) -> list[dict[str, Any]]:
    """A row for each step, from the last to COCO's, which says what was undone to reach it."""
    rows: list[dict[str, Any]] = []
    code, rule, before = "start", "", math.nan
    for step in reversed(steps):
        run = Evaluation(predictions, step.rules, threads)
        mean, at_half = (
            metric.measure.value(run, metric) for metric in list(step.rules.metrics.values())[:2]
        )
        rows.append(
            {"code": code, "rule": rule or "The oldest rules", "protocol": step.protocol or None}
            | {"AP": mean, "AP50": at_half, "change": mean - before}
        )
        code, rule, before = step.code, step.undone, mean
    return rows


def _explanation(row: dict[str, Any]) -> dict[str, str]:
    message = f"{row['rule']}: AP changes by {row['change']:+.5f}, to {row['AP']:.5f}."
    return {"code": row["code"], "message": message}
