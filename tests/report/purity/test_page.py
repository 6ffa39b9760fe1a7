"""What the page says, for each kind of fit."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import isopure_pm as iso
from isopure_pm.qc.verdicts import Check
from isopure_pm.report.purity.methods import methods_paragraph

pytestmark = pytest.mark.filterwarnings("error::UserWarning:isopure_pm", "error::RuntimeWarning:isopure_pm")


def with_record(fit, **fields):
    return replace(fit, record=replace(fit.record, **fields))


def test_failed_checks_come_first_and_mark_their_samples(fit, read):
    bad = list(fit.purity.index[:7])
    checks = [Check("converged", True, "All is well."), Check("samples_fit", False, "These fit badly.", bad)]
    text = read(with_record(fit, checks=checks))
    assert "1 of 2 checks needs attention" in text
    assert text.index("These fit badly.") < text.index("All is well.") < text.index("Purity runs from")
    assert ", ".join(bad) in text
    assert text.count("fits badly") == 7


def test_a_suspect_normal_does_not_mark_the_tumour_of_the_same_name(fit, read):
    checks = [Check("clean_panel", False, "It looks like a tumour.", [fit.purity.index[0]])]
    assert "Misfit Note" not in read(with_record(fit, checks=checks))


def test_every_sample_has_its_purity_and_interval(fit, read, with_errors):
    sampled = with_errors(fit, 0.03, 0.01, level=0.8)
    text = read(sampled)
    for place, (name, row) in enumerate(sampled.purity_table.iterrows(), 1):
        assert f"{name} {place} {row.purity:.3f} {row.lower:.3f} {row.upper:.3f}" in text
    assert "The 80% intervals are described under Methods" in text
    assert "90% of its variance is common to the cohort (SD 0.030)" in text
    assert "Drawn for a test." in methods_paragraph(sampled)
    assert "These are point estimates" not in text
    assert "These are point estimates" in read(fit)


def test_the_default_intervals_come_with_every_source_of_their_error(fit, read):
    sampled = fit.with_posterior(fit.sample(draws=100))
    sources = [
        sd for name, sd in sampled.uncertainty.diagnostics.items() if name.startswith("sd_from_") and sd
    ]
    text = read(sampled)
    shown = re.findall(r"(?:own|common) (\d\.\d{3}) ", text.partition("Typical SD")[2])
    assert sources
    assert sorted(shown) == sorted(f"{sd:.3f}" for sd in sources)
    assert " ".join(sampled.uncertainty.description.split()) in text


def test_a_common_error_leaves_the_order_sure_and_an_own_one_does_not(fit, read, with_errors):
    assert "keeps its place among the 40" in read(with_errors(fit, 0.02, 1e-6))
    places = re.search(r"any of (\d+) of the 40 places", read(with_errors(fit, 1e-6, 0.1)))
    # 3.3 SDs of 0.1, among 40 purities that span 0.8.
    assert 12 <= int(places[1]) <= 20


def test_the_samplers_checks_count(fit, read, with_errors):
    sampled = with_errors(fit, 0.02, 0.01)
    doubted = replace(sampled.uncertainty, checks=[Check("chains_agree", False, "The chains disagree.")])
    text = read(sampled.with_posterior(doubted))
    assert text.index("The chains disagree.") < text.index("Purity runs from")
    assert "checks passed" not in text


def test_nuts_has_its_diagnostics_and_an_unknown_common_error_is_not_zero(awkward_fit, read, with_errors):
    text = read(with_errors(awkward_fit, np.nan, 0.01, method="nuts"))
    assert "The error common to the cohort is left out" in text
    assert "--method calibrated gives the intervals that are meant for reporting" in text
    assert f"Divergences {awkward_fit.purity.index[-1]} 1.010 900 0" in text
    assert not re.search(r"\bnan\b|of its variance", text)


def test_agreement_leaves_out_given_purities_and_missing_estimates(awkward_fit, read):
    ours, theirs = awkward_fit.purity.iloc[2:-1], awkward_fit.estimates.iloc[2:-1]
    text = read(awkward_fit)
    assert "9 tumours can be compared" in text
    assert f"(Pearson) {stats.pearsonr(ours, theirs)[0]:.3f}" in text
    assert f"(Spearman) {stats.spearmanr(ours, theirs)[0]:.3f}" in text
    assert f"yours {np.mean(ours - theirs):+.3f}" in text
    assert f"absolute difference {np.mean(abs(ours - theirs)):.3f}" in text
    assert "nothing to compare" in read(awkward_fit.with_estimates(awkward_fit.estimates.iloc[:2]))


def test_equal_estimates_have_no_correlation(fit, read):
    assert "Pearson" not in read(fit.with_estimates(dict.fromkeys(fit.purity.index, 0.7)))


def test_the_page_is_truthful_about_each_model(fit, awkward_fit, read):
    published, robust = read(awkward_fit), read(fit)
    assert "multinomial draw" in published
    assert "understate the differences between patients" in published
    assert "fixed at a known value for 2 tumours" in published
    assert "centred on a mixture of 12 candidate tissues" in published
    assert "Student-t" in robust
    assert not re.search("multinomial draw|rounded|understate|known value|candidate|automatically", robust)
    assert all("not the share of its cells" in text for text in (published, robust))

    own = read(with_record(awkward_fit, model="mine.py", model_checksum="ab" * 32, converged=False))
    assert "a custom variant, mine.py" in own
    assert "stopped short of convergence" in own
    assert "multinomial draw" not in own


def test_one_normal_and_every_purity_given(cohort, read, with_errors):
    tumors = cohort.tumors.iloc[:, :2]
    given = iso.fit(
        tumors, cohort.normals.iloc[:, :1], purity=cohort.purity, model="evenprior", intervals=False
    )
    text = read(with_errors(given, 0.02, 0.01))
    assert "With one normal, all that is not cancer" in text
    assert "the paper's control" in text
    assert not re.search(r"\bnan\b|How sure|1 normals", text)


@pytest.mark.parametrize(
    "folder", ["/home/a person/study 3/", "C:\\Users\\a person\\", "\\\\server\\a person\\"]
)
def test_notes_name_files_without_their_folders(fit, read, folder):
    note = f"{folder}tumors.tsv: read 'A/B/C' and {folder}normals.tsv."
    assert " tumors.tsv: read 'A/B/C' and normals.tsv." in read(with_record(fit, notes=[note]))
