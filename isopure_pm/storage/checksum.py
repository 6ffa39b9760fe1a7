"""A checksum that travels inside its file, and is checked before any parser sees the bytes.

A binary file gets one more line at its end, which HDF5 ignores. A JSON object gets a last member.
Files of the first release, with fits in format 1, have neither.
"""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

_MARK = b"\nisopure-pm sha256 "
CHECKSUM_BYTES = len(_MARK) + 64 + 1
_BLOCK_BYTES = 2**20
_LAST_MEMBER = re.compile(rb',\s*"sha256":\s*"([0-9a-f]{64})"\s*}\s*\Z')


class ChecksumError(ValueError):
    """The file is not as it was written."""


def append_checksum(path: Path) -> None:
    with path.open("rb+") as file:
        file.write(_last_line(file, file.seek(0, os.SEEK_END)))


def verify_checksum(file: BinaryIO) -> bool:
    """Whether the file has one, which leaves it at its start. Raises `ChecksumError` if that does not fit."""
    length = file.seek(max(file.seek(0, os.SEEK_END) - CHECKSUM_BYTES, 0))
    found = file.read()
    if (present := found.startswith(_MARK)) and found != _last_line(file, length):
        raise ChecksumError("its checksum does not match")
    file.seek(0)
    return present


def _last_line(file: BinaryIO, length: int) -> bytes:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, length, _BLOCK_BYTES):
        digest.update(file.read(min(_BLOCK_BYTES, length - start)))
    return _MARK + digest.hexdigest().encode() + b"\n"


def with_checksum(text: bytes) -> bytes:
    """The text of a JSON object that has members, with `sha256` after them."""
    members = text.rstrip().removesuffix(b"}").rstrip()
    return members + b',\n  "sha256": "' + _json_digest(members) + b'"\n}\n'


def read_json(path: Path) -> Any:
    """What a JSON file holds, less its checksum. Raises `ValueError` if it is damaged."""
    text = path.read_bytes()
    if last := _LAST_MEMBER.search(text, max(len(text) - 200, 0)):
        members = text[: last.start()]
        if last[1] != _json_digest(members):
            raise ChecksumError("its checksum does not match (after an edit of your own, remove `sha256`)")
        text = members + b"}"
    return json.loads(text)


def _json_digest(members: bytes) -> bytes:
    # Git and editors change line ends and indentation, which harms nothing.
    return hashlib.sha256(b"".join(members.split())).hexdigest().encode()
