"""The server of `browse`, its pictures and shapes, and its command."""

import http.client
import io
import json
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl
from cocoeval_lite._geometry import GEOMETRIES

from support.browsing import Client
from support.scenes import documents, scored, with_every_shape

BOX = [20, 40, 60, 80]


def ask(url, path=None, host=None, method="GET", body=None):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)
    try:
        connection.request(method, path or parts.path, body, {"Host": host or parts.netloc})
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_needs_the_token_and_its_own_name():
    with scored([(0, 1, BOX)], []).browse() as browser:
        url, (_, _, _, token, _) = browser.url, browser.url.split("/")
        assert ask(url) == ask(url, host="localhost:8765") == ask(url, host="[::1]:1") == 200
        for path in ("/", "/picture/0", f"/{token[:-1]}/", f"/{token}x/list.csv"):
            assert ask(url, path) == 403
        for host in ("example.test", "127.0.0.1.example.test", "192.0.2.1", "["):
            assert ask(url, host=host) in (400, 403)
        assert url in browser._repr_html_()
    assert not browser._thread.is_alive()


def test_a_cell_that_is_run_again_takes_over_its_port_but_no_other_programs():
    result = scored([(0, 1, BOX)], [])
    with result.browse() as first, result.browse(port=urlsplit(first.url).port) as second:
        assert (ask(first.url), ask(second.url)) == (403, 200)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(cl.InputError, match="Cannot listen on port"):
            result.browse(port=port)


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
def test_links_out_of_the_folder_are_followed_only_on_request(tmp_path):
    folder, elsewhere, alias = tmp_path / "images", tmp_path / "elsewhere", tmp_path / "alias"
    for path in (folder / "0.png", elsewhere / "3.png"):
        path.parent.mkdir()
        Image.new("RGB", (8, 8)).save(path)
    (folder / "1.png").symlink_to("0.png")
    (folder / "2.png").symlink_to(elsewhere / "3.png")
    (folder / "more").symlink_to(elsewhere)
    alias.symlink_to(folder)
    result = scored([(image, 1, BOX) for image in range(4)], [])
    for follow, due in ((False, [200, 200, 404, 404]), (True, [200] * 4)):
        client = Client(result, images=alias, follow_links=follow)
        assert [client.get(f"picture/{at}").status_code for at in range(4)] == due
    with pytest.warns(cl.InputWarning, match="for 2 images.*follow_links=True"):
        result.browse(images=folder).close()
    result.browse(images=folder, follow_links=True).close()


def test_pictures_come_only_from_the_folder(tmp_path):
    folder, outside = tmp_path / "images", tmp_path / "outside.png"
    folder.mkdir()
    picture = Image.new("RGB", (100, 100), "blue")  # Half the size that the labels state.
    picture.paste("red", (50, 0, 100, 50))
    picture.save(outside)
    picture.save(folder / "good.png")
    (folder / "broken.png").write_text("no image")
    names = ["good.png", "../outside.png", str(outside), "broken.png", "absent.png"]
    truth, predictions = documents([(image, 1, BOX) for image in range(len(names))], [])
    for image, name in zip(truth["images"], names, strict=True):
        image["file_name"] = name
    result = cl.evaluate(truth, predictions)
    client = Client(result, images=folder)
    assert [client.get(f"picture/{at}").status_code for at in range(6)] == [200, *[404] * 5]
    assert client.get("picture/0?part=0,0,nan,1").status_code == 400
    part = Image.open(io.BytesIO(client.get("picture/0?part=0.6,0,0.4,0.2&side=80").data))
    assert part.size == (80, 40)
    assert np.abs(np.asarray(part, int) - [255, 0, 0]).max() < 8
    assert len(client.page().xpath("//figure//path[@class='label']")) == len(names)
    with pytest.warns(cl.InputWarning, match="does not hold 3 images"):
        result.browse(images=folder).close()


@pytest.mark.parametrize("iou_type", GEOMETRIES)
def test_every_geometry_is_drawn_where_it_lies(iou_type):
    truth, predictions = documents([(0, 1, BOX)], [(0, 1, BOX, 0.9)])
    with_every_shape(truth, predictions)
    truth["annotations"][0] |= {"iscrowd": 0, "num_keypoints": 4}
    options = {"sigmas": [0.1] * 4} if iou_type == "keypoints" else {}
    client = Client(cl.evaluate(truth, predictions, iou_type=iou_type, **options))
    for query in ("?outcome=TP", "?view=images", "?open=1"):
        paths = client.page(query).xpath("//path[@class='label' or @class='prediction']/@d")
        assert len(paths) == 2
        for path in paths:
            points = np.array(path.replace("M", " ").replace("Z", " ").split(), float).reshape(
                -1, 2
            )
            assert np.allclose(
                [points.min(axis=0), points.max(axis=0)], [[20, 40], [80, 120]], atol=2
            )


def test_marks_without_a_file_outlast_the_command(example, monkeypatch, run_cli, tmp_path):
    def mark_and_interrupt(browser):
        assert ask(f"{browser.url}mark/0/0", method="PUT", body="loose") == 204
        raise KeyboardInterrupt

    monkeypatch.setattr(cl.Browser, "wait", mark_and_interrupt)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    run = run_cli("browse", example / "coco" / "gt.json", example / "coco" / "pred.json")
    (path,) = tmp_path.rglob("marks.json")
    assert (run.code, str(path) in run.err) == (0, True)
    assert [entry["mark"] for entry in json.loads(path.read_text())["marks"]] == ["loose"]


def test_without_flask_it_says_what_to_install(monkeypatch, run_cli):
    monkeypatch.setitem(sys.modules, "flask", None)
    run = run_cli("browse", "gt.json", "pred.json")
    assert (run.code, "Install the browse extra" in run.err) == (2, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
def test_the_command_serves_until_it_is_interrupted(example):
    files = ["coco/gt.json", "coco/pred.json", "checkpoints/epoch_1.json"]
    command = [sys.executable, "-m", "cocoeval_lite", "browse", *(example / file for file in files)]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        try:
            assert ask(json.loads(process.stdout.readline())["url"]) == 200
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode in (0, 130)  # The second, if a busy machine is slow to close it.
