"""Keep the folders of the user's machine out of what is shared."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from cocoeval_lite._base.output import printable

_ROOT = re.compile(r"(?<![^\s'\"`(\[=])(?:[A-Za-z]:|~|\.\.)?[\\/]+(?=\S)")
_FOLDERS = re.compile(r"(?:[^\s'\"\\/]*[\\/])*(?=[^\s'\"\\/])|")


def without_folders(message: str) -> str:
    """Full paths cut to their last part. The folders are no business of a page's readers."""
    kept = ""
    while root := _ROOT.search(message):
        kept, message = kept + message[: root.start()], message[root.start() :]
        end = len(root[0])
        if not message.startswith(("//", "\\\\")):  # A network share is not to be asked.
            # Only the disk can tell a folder with spaces in its name from the words after a path.
            ends = (slash.end() for slash in re.finditer(r"[\\/](?=\S)", message))
            end = max([end, *(at for at in ends if os.path.isdir(message[:at]))])  # noqa: PTH112
        message = _FOLDERS.sub("", message[end:], count=1)
    return printable(kept + message)


def without_roots(names: Sequence[str]) -> dict[str, str]:
    """For the names that are full paths, as little of their ends as tells them apart."""
    paths = {name: re.split(r"[\\/]+", name) for name in names if _ROOT.match(name)}
    depth, distinct = 1, len({tuple(parts) for parts in paths.values()})
    while len({tuple(parts[-depth:]) for parts in paths.values()}) < distinct:
        depth += 1
    return {name: "/".join(parts[-depth:]) for name, parts in paths.items()}
