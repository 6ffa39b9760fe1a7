"""The lung adenocarcinoma cohort of Beer et al. (2002), as ISOpure's authors publish it, and its survival."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from isopure_pm.data.samples.table import read_sample_table
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent

FILE = "beer02natmed.mat"
URL = f"https://raw.githubusercontent.com/gquon/ISOpure/0cf5fc028a3df9c72ac26ccadf874792fb645452/{FILE}"
SHA256 = "4885206678b5ba639b25575e421828b5c7564d38055c26943e11d67caa273d56"
# ISOpure's authors publish no outcomes. The R package pensim (GPL >= 2) has them, under the same names.
SURVIVAL_FILE = "beer.survival.rda"
SURVIVAL_URL = f"https://raw.githubusercontent.com/cran/pensim/a113a3cfa6ba8b1d3a1d2c66224dc3bfaedcb2f2/data/{SURVIVAL_FILE}"
SURVIVAL_SHA256 = "5be21d8e41c8d2579fe3798fad5941cacadacf6c8cff3576a15f5455742d6cd0"
CACHE_VARIABLE = "ISOPURE_PM_CACHE"


@dataclass(frozen=True)
class BeerCohort:
    tumors: pd.DataFrame  # Entrez IDs × samples, linear
    normals: pd.DataFrame
    symbols: pd.Series  # as published: some repeat, some are N/A


def fetch_beer(*, url: str = URL, cache: str | Path | None = None, progress: Progress = silent) -> BeerCohort:
    """The cohort's expression: a download of 3.8 MB."""
    import scipy.io

    stored = scipy.io.loadmat(_fetch(FILE, url, SHA256, cache, progress), simplify_cells=True)
    genes = pd.Index([str(gene) for gene in stored["genes"]], name="entrez_id")
    return BeerCohort(
        pd.DataFrame(stored["tumordata"], genes, list(stored["tumornames"])),
        pd.DataFrame(stored["normaldata"], genes, list(stored["normalnames"])),
        pd.Series(list(stored["genenames"]), genes, name="symbol"),
    )


def fetch_survival(*, cache: str | Path | None = None, progress: Progress = silent) -> pd.DataFrame:
    """By tumour: the `months` of follow-up, and whether the patient `died` (1 or 0)."""
    table = read_sample_table(_fetch(SURVIVAL_FILE, SURVIVAL_URL, SURVIVAL_SHA256, cache, progress))
    return pd.DataFrame({"months": table["os"], "died": table["status"]}).rename_axis("sample")


def _fetch(name: str, url: str, sha256: str, cache: str | Path | None, progress: Progress) -> str:
    """Download a file unless it is in the cache, and check it against its SHA-256."""
    import pooch

    cache = Path(cache or os.environ.get(CACHE_VARIABLE) or pooch.os_cache("isopure-pm"))
    by_hand = f"You can also download {name} yourself and put it in {cache}."

    def download(url: str, file: str, _: object) -> None:
        progress(f"Downloading {name}", 0, None)
        pooch.HTTPDownloader(timeout=30)(url, file, None)

    pooch.get_logger().setLevel(logging.WARNING)  # it would print
    try:
        return pooch.retrieve(url, f"sha256:{sha256}", name, cache, downloader=download)
    except OSError as error:
        raise InputError(f"Could not download {url} to {cache}: {error}. {by_hand}") from error
    except ValueError as error:
        raise InputError(
            f"The file at {url} does not have the expected checksum, so it was not kept. Try again. {by_hand}"
        ) from error
