import csv
import gzip
import io
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cocoeval_lite as cl
from cocoeval_lite._formats.tables import delimited

from support import codes
from support.files import (
    CLASSES,
    FOUND,
    STEMS,
    assert_scores_rightly,
    coco_results,
    coco_truth,
    read_predictions,
    refusal,
    write,
    write_voc,
    xywh,
)

PLAIN = "image_id,category_id,x,y,w,h,score"
LAYOUTS = {
    PLAIN: lambda stem, n, box, score: [STEMS.index(stem) + 1, n + 1, *xywh(box), score],
    "filename,width,height,class,xmin,ymin,xmax,ymax,confidence": (
        lambda stem, n, box, score: [f"{stem}.png", 512, 256, CLASSES[n], *box, score]
    ),
    "Image,Y1,X1,Y2,X2,Conf,Class,Name": (
        lambda stem, n, b, score: [stem, b[1], b[0], b[3], b[2], score, n, CLASSES[n]]
    ),
    ",Image Path,label,x_center,y_center,width,height,prob": (
        lambda stem, n, b, score: [
            *(0, f"val/{stem}.png", f"{n + 1}.0", (b[0] + b[2]) / 2, (b[1] + b[3]) / 2),
            *(*xywh(b)[2:], score),
        ]
    ),
    "image_id,category_id,bbox,score": (
        lambda stem, n, box, score: [STEMS.index(stem) + 1, n + 1, xywh(box), score]
    ),
    "file,class_name,bbox_x,bbox_y,bbox_width,bbox_height,score": (
        lambda stem, n, box, score: [stem, CLASSES[n], *xywh(box), score]
    ),
}


def table(header=PLAIN, **dialect):
    text = io.StringIO()
    rows = [header.split(","), *(LAYOUTS[header](*row) for row in FOUND)]
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_headers_decide_the_columns(tmp_path, header, delimiter):
    path = write(tmp_path / "p.csv", table(header, delimiter=delimiter))
    assert codes(assert_scores_rightly(predictions=path)) == []


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffsep=;\r\n" + table(delimiter=";").replace(".", ",").replace("\n", ";\r\n;;;\r\n"),
        "Results, epoch 3\n\n" + table(quoting=csv.QUOTE_ALL) + PLAIN,
        table().replace(",", ", ").replace("\n", "\r"),
        table(delimiter="\t").encode("utf-16"),
        gzip.compress(table().encode()),
    ],
    ids=range(5),
)
def test_ways_of_saving_a_table(tmp_path, content, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_ROWS", 11)
    assert_scores_rightly(predictions=write(tmp_path / "p.csv.gz", content))


def test_a_table_goes_with_voc_files(tmp_path):
    path = write(tmp_path / "p.txt", table(list(LAYOUTS)[1]))
    assert_scores_rightly(write_voc(tmp_path / "gt"), path, pred_format="csv")


def test_a_header_alone_is_no_predictions(tmp_path):
    assert cl.evaluate(coco_truth(), write(tmp_path / "p.csv", PLAIN)).metrics["AP"] == 0


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("1,1,1,2,3", "5 fields"),
        ("1,1,1,2,3,4,0,5", "8 fields"),
        ("1,1,1,2,3,4,", "score ''"),
        ('1,1,"1,234",2,3,4,0.5', "coordinate '1,234'"),
        (",1,1,2,3,4,0.5", "no image"),
        ("1,,1,2,3,4,0.5", "no class"),
    ],
)
def test_a_bad_row_is_named_or_dropped(tmp_path, bad, cause, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_ROWS", 8)
    path = write(tmp_path / "p.csv", f"{table()}\n{bad}\n")
    message = refusal(predictions=path)
    assert f"p.csv, line {len(FOUND) + 3}" in message
    assert cause in message
    assert codes(assert_scores_rightly(predictions=path, drop_invalid=True)) == ["records-dropped"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("1,1,1,2,3,4,0.5", "no header"),
        ("image_id,category_id,x,y,w,h", "no column for the score"),
        ("category_id,x,y,w,h,score", "no column for the image"),
        ("image_id,category_id,x,y,w,score", "no columns for the box"),
        (PLAIN + ",x1,y1,x2,y2\n1,1,5,5,9,9,0.5,5,5,30,30", "several sets of columns"),
        (PLAIN + ",x", "several sets of columns"),
        (PLAIN + ",conf", "'score', 'conf'"),
        (PLAIN + '\n1,"1,1,2', "quote"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, content, cause):
    assert cause in refusal(predictions=write(tmp_path / "p.csv", content))


def test_a_table_is_no_ground_truth_and_holds_no_masks(tmp_path):
    path = write(tmp_path / "p.csv", table())
    assert "swapped" in refusal(path)
    with pytest.raises(cl.InputError, match="only boxes"):
        read_predictions(path, "segm")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_data_frames(make):
    assert_scores_rightly(predictions=make(coco_results()))
    gaps = [*coco_results(), {"image_id": None, "category_id": 1, "bbox": None, "score": None}]
    assert f"row {len(gaps)}: it has no image" in refusal(predictions=make(gaps))
    assert_scores_rightly(predictions=make(gaps), drop_invalid=True)


@pytest.mark.parametrize("header", list(LAYOUTS)[:3])
def test_parquet(tmp_path, header):
    pd.read_csv(io.StringIO(table(header))).to_parquet(tmp_path / "p.parquet", row_group_size=7)
    assert_scores_rightly(predictions=tmp_path / "p.parquet")


def test_parquet_that_is_cut_off_or_lacks_its_library(tmp_path, monkeypatch):
    path = tmp_path / "p.parquet"
    pq.write_table(pa.Table.from_pylist(coco_results()), path)
    assert_scores_rightly(predictions=path)
    write(path, path.read_bytes()[:-20])
    assert "cut-off" in refusal(predictions=path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(predictions=path)


def test_parquet_that_expands_too_far(tmp_path):
    column = pa.repeat(pa.scalar(1, pa.int8()), 2_000_000)
    pq.write_table(pa.table(dict.fromkeys(PLAIN.split(","), column)), tmp_path / "p.parquet")
    assert "limit" in refusal(predictions=tmp_path / "p.parquet")
