"""Parse XML within limits and without entities, and say what is wrong with it."""

from __future__ import annotations

import codecs
import re
import unicodedata
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from cocoeval_lite._base.errors import InputError, quote

Element: TypeAlias = etree._Element

MAX_XML = 2**26
MAX_NODES = 2_000_000  # Elements and attributes. Each takes over 100 bytes, however short.
ENTITIES = "{} uses XML entities, which are not expanded. Write their text out in the file."


def new_parser() -> etree.XMLParser:
    return etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
    )


def parsed(path: Path, data: bytes, parser: etree.XMLParser) -> Element:
    if len(data) > MAX_XML or (
        len(data) > MAX_NODES
        and data.count(b"<") - data.count(b"</") + data.count(b"=") > MAX_NODES
    ):
        raise InputError(
            f"{path} is past the limit of {MAX_XML >> 20} MiB, or of {MAX_NODES:,} elements and "
            "attributes, for one image's XML. Convert the annotations to COCO JSON."
        )
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(syntax_fault(path, data, error)) from None
    doctype: Any = root.getroottree().docinfo.internalDTD
    if doctype is not None and (doctype.entities() or list(root.iter(etree.Entity))):
        raise InputError(ENTITIES.format(path))
    if not data.isascii() and (word := garbled_gbk(data)):
        raise InputError(
            f"{path} names no encoding, and seems to be GBK: {quote(word.encode().decode('gbk'))} "
            f"reads as {quote(word)} in UTF-8. Save the file as UTF-8, or name its encoding in "
            "the XML declaration."
        )
    return root


def garbled_gbk(data: bytes) -> str | None:
    """Some Chinese words in GBK happen to be valid UTF-8 too, as a jumble of alphabets."""
    if data.startswith(codecs.BOM_UTF8) or b"encoding" in data[:100]:
        return None
    try:
        data.decode("gb2312")
        words: list[str] = re.findall(r"[\xc0-\u07ff]{2,}", data.decode())
    except UnicodeDecodeError:
        return None
    for word in words:
        letters = [letter for letter in word if letter.lower() != letter.upper()]
        if len({unicodedata.name(letter).split()[0] for letter in letters}) > 1:
            return word
    return None


def syntax_fault(path: Path, data: bytes, error: etree.XMLSyntaxError) -> str:
    said = " ".join(str(error.msg).split())
    if not data.strip():
        return f"{path} is empty. For an image with no objects, write <annotation/> in it."
    if b"<!ENTITY" in data:
        return ENTITIES.format(path)
    remedy = "Fix the file or, if it was cut short, export it again"
    if "encoding" in said.lower() or "UTF-8" in said:
        remedy = "Save the file as UTF-8, or name its encoding in the XML declaration"
    elif "depth" in said:
        remedy = "Its elements are nested past the limit of 256 levels"
    return f"{path}, line {error.lineno}: not well-formed XML ({said[:200]}). {remedy}."
