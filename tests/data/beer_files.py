"""The file that `isopure-pm example --survival` downloads. The public data have only its table."""

import struct
import zlib

import pandas as pd
import pytest


def survival_file(folder):
    """pensim's beer.survival.rda, byte for byte: the table as R 2.14.0's `save` wrote it.

    Its MD5 is e09512751e9d236783d6dc3c2f6efbf2, which is what CRAN lists for that file in pensim 1.3.6.
    """
    if "zlib-ng" in zlib.ZLIB_RUNTIME_VERSION:
        pytest.skip("zlib-ng compresses to other bytes than R's zlib did")
    table = pd.read_table(folder / "samples.tsv").query("type == 'tumor'")

    def integers(*values):
        return struct.pack(f">{len(values)}i", *values)

    def text(word):
        return integers(9, len(word)) + word.encode()

    def attribute(name, words):
        return integers(0x402, 1) + text(name) + integers(16, len(words)) + b"".join(map(text, words))

    parts = [
        b"RDX2\nX\n" + integers(2, 0x20E00, 0x20300),
        integers(0x402, 1) + text("beer.survival") + integers(0x313, 2),
        integers(13, len(table), *table["os_event"].astype(int)),
        integers(14, len(table)) + table["os_months"].to_numpy(">f8").tobytes(),
        attribute("names", ["status", "os"]),
        attribute("row.names", table["sample"]),
        attribute("class", ["data.frame"]),
        integers(254, 254),
    ]
    packed = zlib.compress(b"".join(parts), level=6, wbits=31)
    return packed[:9] + b"\x03" + packed[10:]  # gzip's header names the system: Unix
