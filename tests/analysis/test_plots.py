import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn import metrics
from sklearn.calibration import calibration_curve

import cocoeval_lite as cl
from cocoeval_lite import plots

from support.reference import pycocotools_run, reference_counts
from support.scenes import random_scene, scored

SUBJECTS = {
    "calibration": cl.Result.calibration,
    "class_ap": lambda result: result,
    "confidence": cl.Result.curves,
    "confusion": cl.Result.confusion,
    "errors": cl.Result.errors,
    "froc": cl.Result.curves,
    "miss_rate": cl.Result.curves,
    "precision_recall": cl.Result.curves,
    "roc": cl.Result.presence,
    "thresholds": cl.Result.thresholds,
}
NAMES = ["$\\frac{$", "_hidden", "a $b$ c", "<b>"]
HERE = (10, 10, 40, 40)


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
    return ax


@pytest.mark.filterwarnings("error::UserWarning:matplotlib", "error::UserWarning:cocoeval_lite")
@pytest.mark.parametrize("kind", ["many", "empty"])
@pytest.mark.parametrize("name", plots.__all__)
def test_draws_on_the_given_axes_and_nowhere_else(results, name, kind):
    settings, figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    ax = drawn(name, results[kind])
    ax.figure.savefig(io.BytesIO(), dpi=30)
    assert dict(matplotlib.rcParams) == settings
    assert pyplot.get_fignums() == figures
    assert len(ax.get_yticks()) <= 100
    assert ax.get_legend() is None or len(ax.get_legend().get_texts()) <= 9


@pytest.mark.parametrize("name", ["class_ap", "confusion", "precision_recall", "thresholds"])
def test_names_stay_text(results, name):
    ax = drawn(name, results["named"])
    ax.figure.savefig(io.BytesIO(), dpi=30)
    texts = ax.findobj(Text)
    assert set(NAMES) <= {text.get_text().strip() for text in texts if not text.get_parse_math()}


def test_makes_a_figure_and_does_not_show_it(results, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    ax = plots.confidence(results["named"].curves(), of=NAMES[0])
    assert ax.get_title("left").startswith(NAMES[0])
    pyplot.close(ax.figure)


@pytest.fixture(scope="module")
def sweep():
    """Each score from the top down, and pycocotools' TP, FP and FN there: [class, score]."""
    scene = random_scene(0, names=NAMES)
    scores = np.unique([row["score"] for row in scene[1]])[::-1]
    return scores, *np.array([reference_counts(*scene, score) for score in scores]).T


def line(ax, label):
    (found,) = (one for one in ax.lines if one.get_label().strip().startswith(label))
    return found.get_xydata()


def names_on(labels):
    return [label.get_text().strip() for label in labels]


def test_precision_recall_draws_pycocotools_counts(results, sweep):
    tp, fp, fn = (counts.sum(axis=0) for counts in sweep[1:])
    recall, precision = tp / (tp + fn), tp / (tp + fp)
    ax = drawn("precision_recall", results["named"], interpolated=False)
    assert line(ax, "Pooled")[1:] == pytest.approx(np.c_[recall, precision])
    for name, tp, fp, fn in zip(NAMES, *(counts[:, -1] for counts in sweep[1:]), strict=True):
        assert line(ax, name)[-1] == pytest.approx([tp / (tp + fn), tp / (tp + fp)])
    envelope = [precision[recall >= level].max() for level in recall]
    ax = drawn("precision_recall", results["named"])
    assert line(ax, "Pooled")[1:] == pytest.approx(np.c_[recall, envelope])


def test_froc_draws_pycocotools_counts(results, sweep):
    tp, fp, fn = (counts.sum(axis=0) for counts in sweep[1:])
    points = line(drawn("froc", results["named"]), "Pooled")
    assert points[:-1] == pytest.approx(np.c_[fp / 12, tp / (tp + fn)])


def test_confidence_draws_pycocotools_counts(results, sweep):
    scores, (tp, fp, fn) = sweep[0], (counts.sum(axis=0) for counts in sweep[1:])
    ax, f1 = drawn("confidence", results["named"]), 2 * tp / (2 * tp + fp + fn)
    for name, values in {"Precision": tp / (tp + fp), "Recall": tp / (tp + fn), "F1": f1}.items():
        assert line(ax, name) == pytest.approx(np.c_[scores, values])
    assert line(ax, "Best")[0] == pytest.approx([scores[f1.argmax()], f1.max()])


def test_thresholds_marks_the_best_f1_of_pycocotools_counts(results, sweep):
    scores, tp, fp, fn = sweep
    ax = drawn("thresholds", results["named"])
    marked = dict(zip(names_on(ax.get_yticklabels()), line(ax, "Under 30")[:, 0], strict=True))
    best = (tp / (2 * tp + fp + fn)).argmax(axis=1)
    assert marked == dict(zip(NAMES, scores[best], strict=True))
    pooled = tp.sum(axis=0) / (2 * tp + fp + fn).sum(axis=0)
    assert line(ax, "Pooled")[0, 0] == scores[pooled.argmax()]


def test_class_ap_draws_pycocotools_ap_best_first(results):
    precision = pycocotools_run(*random_scene(0, names=NAMES)).eval["precision"]
    ap = precision[..., 0, -1].mean(axis=(0, 1))
    ax = drawn("class_ap", results["named"])
    assert names_on(ax.get_yticklabels()) == [NAMES[label] for label in np.argsort(-ap)]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(sorted(ap, reverse=True))


def test_roc_and_calibration_draw_scikit_learn_s_curves():
    rng = np.random.default_rng(0)
    scores = rng.random(100)
    right = rng.random(100) < scores
    objects = [(int(image), 1, HERE) for image in np.flatnonzero(right)]
    predictions = [(image, 1, HERE, score) for image, score in enumerate(scores.tolist())]
    result = scored(objects, predictions, names=["cat"])
    ax = drawn("roc", result)
    rates = metrics.roc_curve(right, scores, drop_intermediate=False)[:2]
    assert line(ax, "cat")[:-1] == pytest.approx(np.column_stack(rates))
    assert ax.get_title("left").endswith(f"{metrics.roc_auc_score(right, scores):.3f}")
    precision, mean_score = calibration_curve(right, scores, n_bins=10)
    dots = drawn("calibration", result).collections[0].get_offsets().data
    assert dots == pytest.approx(np.c_[mean_score, precision])


@pytest.fixture(scope="module")
def one_cat_taken_for_a_dog():
    objects = [(0, 1, HERE), (1, 1, HERE), (2, 2, HERE)]
    return scored(objects, [(0, 1, HERE, 0.9), (1, 2, HERE, 0.8), (2, 2, HERE, 0.7)])


def test_confusion_puts_each_count_in_its_cell(one_cat_taken_for_a_dog):
    ax = drawn("confusion", one_cat_taken_for_a_dog)
    assert names_on(ax.get_xticklabels()) == ["cat", "dog", "background"]
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "1", (1, 1): "1"}  # Predicted, and then labelled.


def test_errors_draws_the_ap_lost(one_cat_taken_for_a_dog):
    cat, dog = 51 / 101, 1 / 2  # Half the recall levels, and half the precision.
    ax = drawn("errors", one_cat_taken_for_a_dog)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([1 - (cat + dog) / 2, *[0] * 5])
    assert ax.texts[0].get_text() == "0.498 (n = 1)"


def test_an_excerpt_of_the_confusion_matrix_keeps_the_total(results):
    ax = drawn("confusion", results["many"])
    assert [label.get_text() for label in ax.get_yticklabels()][20:] == [
        "other classes",
        "background",
    ]
    total = np.sum([int(text.get_text()) for text in ax.texts])
    assert total == results["many"].confusion().matrix().sum()
