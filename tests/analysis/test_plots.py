import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import cocoeval_lite as cl
from cocoeval_lite import plots

from support.reference import reference_counts
from support.scenes import random_scene, scored

SUBJECTS = {
    "calibration": cl.Result.calibration,
    "class_ap": lambda result: result,
    "confidence": cl.Result.curves,
    "confusion": cl.Result.confusion,
    "errors": cl.Result.errors,
    "froc": cl.Result.curves,
    "precision_recall": cl.Result.curves,
    "roc": cl.Result.presence,
    "thresholds": cl.Result.thresholds,
}
NAMES = ["$\\frac{$", "_hidden", "a $b$ c", "<b>"]


@pytest.fixture(scope="module")
def results():
    return {
        "named": cl.evaluate(*random_scene(0, names=NAMES)),
        "many": cl.evaluate(*random_scene(0, classes=1200, images=400)),
        "empty": scored([], []),
    }


def drawn(name, result, **options):
    ax = Figure().subplots()
    assert getattr(plots, name)(SUBJECTS[name](result), ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


@pytest.mark.filterwarnings("error::UserWarning:matplotlib", "error::UserWarning:cocoeval_lite")
@pytest.mark.parametrize("kind", ["named", "many", "empty"])
@pytest.mark.parametrize("name", plots.__all__)
def test_draws_on_the_given_axes_and_nowhere_else(results, name, kind):
    settings, figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    ax = drawn(name, results[kind])
    assert dict(matplotlib.rcParams) == settings
    assert pyplot.get_fignums() == figures
    assert len(ax.get_yticks()) <= 100
    assert ax.get_legend() is None or len(ax.get_legend().get_texts()) <= 9


@pytest.mark.parametrize("name", ["class_ap", "confusion", "precision_recall", "thresholds"])
def test_names_stay_text(results, name):
    texts = drawn(name, results["named"]).findobj(Text)
    assert set(NAMES) <= {text.get_text().strip() for text in texts if not text.get_parse_math()}


def test_makes_a_figure_and_does_not_show_it(results, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    ax = plots.confidence(results["named"].curves(), of=NAMES[0])
    assert ax.get_title("left").startswith(NAMES[0])
    pyplot.close(ax.figure)


def test_draws_the_reference_counts(results):
    tp, fp, fn = reference_counts(*random_scene(0, names=NAMES), 0)[3]
    (line,) = drawn("precision_recall", results["named"], classes=["<b>"], interpolated=False).lines
    assert line.get_xydata()[-1] == pytest.approx([tp / (tp + fn), tp / (tp + fp)])


def test_an_excerpt_of_the_confusion_matrix_keeps_the_total(results):
    ax = drawn("confusion", results["many"])
    assert [label.get_text() for label in ax.get_yticklabels()][20:] == [
        "other classes",
        "background",
    ]
    total = np.sum([int(text.get_text()) for text in ax.texts])
    assert total == results["many"].confusion().matrix().sum()
