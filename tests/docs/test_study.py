"""docs/study.md, run as written, and its figures held to what comes out.

To renew its images, run this with `--basetemp DIR`, and copy the PNG files from there to docs/images/study.
"""

import re
import shutil
import socket

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from isopure_pm.data import beer
from isopure_pm.stats.cox import concordance
from tests.data.beer_files import survival_file
from tests.docs.blocks import ROOT, fenced_blocks, run_shell

PAGE = "docs/study.md"
TEXT = " ".join((ROOT / PAGE).read_text(encoding="utf-8").replace("−", "-").split())
NUMBER = r"(?<![\w.])-?\d+(?:[.,]\d+)?"


def quoted(words):
    """The page's numbers, at each # of these words."""
    found = re.search(re.escape(words).replace(r"\#", f"({NUMBER})"), TEXT)
    assert found, f"the page no longer says: {words}"
    return [float(number.replace(",", "")) for number in found.groups()]


def assert_shown(printed, shown):
    """The same words, and each number within three in its last digit."""
    assert re.sub(NUMBER, "#", printed).split() == re.sub(NUMBER, "#", shown).split()
    for ours, theirs in zip(re.findall(NUMBER, printed), re.findall(NUMBER, shown), strict=True):
        last_digit = 10.0 ** -len(theirs.partition(".")[2])
        assert abs(float(ours) - float(theirs)) < 3.5 * last_digit, printed


@pytest.fixture
def downloaded(shared_data, tmp_path, monkeypatch):
    """An empty folder to work in, both downloads in the cache, and no network."""
    folder, cache = shared_data / "cohorts/beer", tmp_path / "cache"
    cache.mkdir()
    shutil.copy(folder / beer.FILE, cache)
    (cache / beer.SURVIVAL_FILE).write_bytes(survival_file(folder))
    monkeypatch.setenv(beer.CACHE_VARIABLE, str(cache))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the study needs the network"))
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore:The inplace keyword::gseapy")  # its use of pandas 3.1
def test_the_study_runs_and_gives_what_it_says(downloaded, run, capsys, tmp_path):
    names, printed = {}, ""
    for language, block in fenced_blocks(PAGE):
        if language == "sh":
            printed = run_shell(block, run, skip=["pip"])
        elif language == "python":
            exec(block, names)
            printed = capsys.readouterr().out
        else:
            assert_shown(printed, block)

    shown = set(re.findall(r"\(images/study/(.*?)\)", TEXT))
    assert shown == {path.name for path in tmp_path.glob("*.png")}
    assert shown == {path.name for path in (ROOT / "docs/images/study").iterdir()}
    for check in (check_cohort, check_pathways, check_genes, check_survival, check_patient):
        check(**names)


def check_cohort(tumors, fit, **_):
    assert quoted("follows # lung") + quoted("arrays of # genes") == [*tumors.shape[::-1]]
    assert tumors.loc[2064].idxmax() == "L94"  # ERBB2
    assert [check.name for check in fit.record.checks if not check.passed] == ["samples_fit"]
    assert set(fit.purity_table.query("fits_badly").index) == {"L102", "L81"}
    assert fit.purity_table["cancer_seen"].all()

    lower, upper = (fit.cell_type_intervals[end].iloc[:, 2:].median() for end in ("lower", "upper"))
    assert quoted("spans about #-fold") == pytest.approx([(upper / lower).median()], rel=0.2)
    shares = fit.cell_types[lower.index]
    assert (shares.ge(lower) & shares.le(upper)).to_numpy().mean() > 0.9


def check_pathways(scores, samples, **_):
    bulk, cancer = (scores[name].corrwith(samples["purity"]) for name in ("bulk", "cancer"))
    said = quoted("purity (r = #) and DNA replication rises with it (#)") + quoted("these are # and #.")
    pathways = ["Inflammation", "DNA replication"]
    assert said == pytest.approx([*bulk[pathways], *cancer[pathways]], abs=0.04)
    assert max(abs(bulk["Hypoxia"]), abs(cancer["Hypoxia"])) < 0.2


def check_genes(result, **_):
    counts = result.summary
    said = quoted("about # genes differ in the bulk") + quoted("explains about # of")
    assert said == pytest.approx([counts["bulk_significant"], counts["composition_effects"]], rel=0.2)
    # Five genes have an FDR within 0.001 of the threshold.
    assert quoted("about # in the cancer cells") == pytest.approx([counts["significant"]], abs=6)
    purities = result.composition.loc["purity", ["positive", "negative"]]
    assert quoted("the purer (# against #") == pytest.approx([*purities], abs=0.02)
    assert quoted("# tumours are too few") == [counts["patients"]]


def check_survival(samples, scores, p, **_):
    months, died = samples["months"].to_numpy(), samples["died"].to_numpy() == 1
    assert p > 0.05 and quoted("With # deaths") == [died.sum()]
    # Schoenfeld's formula, for a power of 80% at a level of 5%.
    detectable = np.exp(2.8 / np.sqrt(died.sum() * np.var(samples["cluster"] == "B")))
    assert quoted("hazard ratio of about #") == pytest.approx([detectable], abs=0.5)
    errors = [concordance(score, months, died)[1] for table in scores.values() for score in table.T.values]
    assert quoted("about ±#") == pytest.approx([1.96 * np.mean(errors)], abs=0.01)


def check_patient(outliers, **_):
    patient = pd.read_table("patient/purity.tsv", index_col="sample").loc["L94"]
    percent = 100 * patient[["cell_purity", "cell_lower", "cell_upper"]]
    assert patient["cancer_seen"]
    assert quoted("cell purity of #% (90% interval # to #%)") == pytest.approx([*percent], abs=2)
    assert outliers.index[0] == "ERBB2"
    assert quoted("this one of # genes") == pytest.approx([len(outliers)], abs=3)
