import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from cocoeval_lite import InputError
from cocoeval_lite._files.images import find_images, measure_images

from support.files import write


def test_images_are_found_by_path_then_name_then_stem(tmp_path):
    root = tmp_path / "images"
    for name in ("one/a.jpg", "two/a.jpg", "two/b.v2.PNG", "c.jpg", "c.png", "../outside.jpg"):
        write(root / name, "")
    sought = {
        "two/a.jpg": "two/a.jpg",
        "D:\\data\\one\\a.jpg": "one/a.jpg",
        "a.jpg": None,
        "b.v2": "two/b.v2.PNG",
        "b.v2.jpg": "two/b.v2.PNG",
        "c.png": "c.png",
        "../outside.jpg": None,
        str(tmp_path / "outside.jpg"): None,
        "": None,
    }
    assert find_images(root, list(sought)) == [name and root / name for name in sought.values()]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_sizes_are_those_displayed(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", (30, 20)).save(tmp_path / f"a.{suffix}", exif=exif)
    expected = [20, 30] if orientation > 4 else [30, 20]
    sizes = measure_images([None, tmp_path / f"a.{suffix}"] * 20, threads=2)
    np.testing.assert_array_equal(sizes, [[np.nan, np.nan], expected] * 20)


def test_a_huge_image_is_measured_from_its_header_alone(tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 90_000, 70_000, 8, 2, 0, 0, 0)
    path = write(tmp_path / "a.png", b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))
    assert measure_images([path], 1).tolist() == [[90_000, 70_000]]


@pytest.mark.parametrize("content", [b"", b"text", b"\xff\xd8\xff\xe0\0", b"\x89PNG\r\n\x1a\n"])
def test_a_damaged_image_is_named(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.jpg: it is damaged"):
        measure_images([write(tmp_path / "a.jpg", content)], 1)
