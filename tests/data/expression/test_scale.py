"""Logarithms are never taken for linear values, nor linear values for logarithms."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.cli.options import Scale
from isopure_pm.data import load_cohort, read_expression
from isopure_pm.data.simulate import simulate
from isopure_pm.data.transforms import SCALES
from tests.data.forms import NORMALS, TUMORS, saved, tsv

COUNTS = simulate(n_tumors=8, n_normals=1, n_genes=1500, seed=2).tumors


def shares(x):
    return x / x.sum()


def thinned(x, depth):
    return pd.DataFrame(np.random.default_rng(0).poisson(shares(x) * depth), x.index, x.columns)


LINEAR = {
    "as_given": lambda x: x,
    "tpm": lambda x: 1e6 * shares(x),
    "proportions": shares,
    "percentages": lambda x: 100 * shares(x),
    "small_units": lambda x: 20 * x / x.max().max(),
    "shallow_counts": lambda x: thinned(x, 400),
    "uneven_depth": lambda x: x * np.logspace(-5, 2, x.shape[1]),
    "all_zero_genes": lambda x: x.mul(np.arange(len(x)) % 3 > 0, axis=0),
    "one_sample": lambda x: x.iloc[:, :1],
}
LOGGED = {
    "log2": (lambda x: np.log2(x + 0.5), "log2"),
    "log2p1": (lambda x: np.log2(x + 1), "log2p1"),
    "log2p1_of_shallow_counts": (lambda x: np.log2(thinned(x, 5000) + 1), "log2p1"),
    "log_cpm": (lambda x: np.log2(1e6 * shares(x + 0.5)), "log2"),
    "log_of_small_units": (lambda x: np.log2((x + 0.5) / x.mean()), "log2"),
    "log_proportions": (lambda x: np.log2(shares(x + 0.5)), "log2"),
    "log10": (lambda x: np.log10(x + 1), "log10p1"),
    "natural_log": (np.log1p, "log1p"),
    "one_sample": (lambda x: np.log2(x.iloc[:, :1] + 1), "log2p1"),
}
MISTAKES = {
    "roots": (np.sqrt, "linear", "square roots.*--input-scale sqrt"),
    "log10_as_log2": (lambda x: np.log10(x + 1), "log2p1", "--input-scale log10"),
    "natural_log_as_log2": (np.log1p, "log2p1", "--input-scale (log1p|ln)"),
    "log2_as_log10": (lambda x: np.log2(x + 1), "log10p1", "--input-scale"),
    "rounded_logs": (lambda x: np.log2(x + 1).round(), "linear", "rounded to whole numbers"),
    "rounded_logs_as_log2": (lambda x: np.log2(x + 1).round(), "log2p1", "rounded to whole numbers"),
    "rounded_log10": (lambda x: np.log10(x + 1).round(), "linear", "rounded to whole numbers"),
}
UNDO = {"log2": np.exp2, "log2p1": lambda x: 2**x - 1, "log1p": np.expm1, "log10p1": lambda x: 10**x - 1}


def check_linear(values):
    np.testing.assert_array_equal(read_expression(values), values)
    for flag in ("log2", "log2p1"):
        with pytest.raises(InputError, match=r"too large for a logarithm|look linear"):
            read_expression(values, input_scale=flag)


def check_logged(values, flag):
    with pytest.raises(InputError, match=rf"log-transformed.*--input-scale.*\b{flag}\b"):
        read_expression(values)
    np.testing.assert_allclose(read_expression(values, input_scale=flag), UNDO[flag](values), atol=1e-9)


@pytest.mark.parametrize("name", LINEAR)
def test_linear_values_pass_and_refuse_a_log_flag(name):
    check_linear(LINEAR[name](COUNTS))


@pytest.mark.parametrize("name", LOGGED)
def test_logs_are_refused_with_the_flag_that_reads_them(name):
    transform, flag = LOGGED[name]
    check_logged(transform(COUNTS), flag)


@pytest.mark.parametrize(
    "name",
    ["cohorts/beer", "cohorts/bhattacharjee", "cohorts/tcga-luad", "cohorts/tcga-prad", "mixtures/seqc"],
)
def test_real_data_on_every_scale(name, shared_data):
    real = pd.read_csv(
        shared_data / name / "normals.tsv.gz", sep="\t", index_col=0, usecols=range(5), nrows=2500
    )
    real = read_expression(real)  # probes become genes
    for transform in LINEAR.values():
        check_linear(transform(real))
    for transform, flag in LOGGED.values():
        check_logged(transform(real), flag)
    for transform, flag, message in MISTAKES.values():
        with pytest.raises(InputError, match=message):
            read_expression(transform(real), input_scale=flag)


def test_logs_of_a_whole_annotation_that_is_mostly_silent():
    rng = np.random.default_rng(0)
    fpkm = np.vstack([rng.lognormal(1.5, 2, (12_000, 2)), rng.lognormal(-3.5, 1.5, (48_000, 2))])
    check_logged(np.log2(pd.DataFrame(fpkm) + 1), "log2p1")


def test_the_log_of_zero_is_zero_again(tmp_path):
    with np.errstate(divide="ignore"):
        path = saved(tmp_path, tsv(np.log2(sparse := thinned(COUNTS, 20000))))
    with pytest.raises(InputError, match="--input-scale log2 "):
        read_expression(path)
    np.testing.assert_allclose(read_expression(path, input_scale="log2"), sparse)


def test_repeated_ids_are_summed_after_unlogging():
    halves = np.log2(pd.concat([TUMORS, TUMORS]) / 2 + 1)
    np.testing.assert_allclose(read_expression(halves, input_scale="log2p1"), TUMORS)


@pytest.mark.parametrize("flag", ["linear", "log2", "log2p1"])
@pytest.mark.parametrize(
    "centre",
    [
        lambda x: x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1) + 1e-9, axis=0),
        lambda x: x.sub(x.median(axis=1), axis=0),
        lambda x: (x - x.mean()) / x.std(),
    ],
)
def test_z_scores_are_refused_under_any_flag(centre, flag):
    with pytest.raises(InputError, match=r"gene 'GENE\d+' is -.* in sample 'T00\d'.*z-scores"):
        read_expression(centre(np.log2(COUNTS + 1)), input_scale=flag)


def test_negative_values_do_not_fit_log2p1():
    with pytest.raises(InputError, match=r"cannot be negative. Pass --input-scale log2 "):
        read_expression(np.log2(COUNTS + 1) - 3, input_scale="log2p1")


@pytest.mark.parametrize("flag", ["linear", "log2p1"])
def test_one_table_logged_and_the_other_not(flag):
    for tables in [(np.log2(TUMORS + 1), NORMALS), (TUMORS, np.log2(NORMALS + 1))]:
        with pytest.raises(InputError, match="Put them on one scale"):
            load_cohort(*tables, input_scale=flag)


@pytest.mark.parametrize("counts", [COUNTS, TUMORS])
def test_one_logged_sample_is_named(counts):
    with pytest.raises(InputError, match="'T003' look log-transformed"):
        read_expression(counts.assign(T003=np.log2(counts["T003"] + 1)))


def test_an_unknown_scale():
    with pytest.raises(InputError, match="'log3' is unknown"):
        read_expression(TUMORS, input_scale="log3")


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("unit", ["counts", "tpm", "fpkm"])
def test_a_wrong_scale_is_refused_with_its_remedy(name, unit):
    transform, flag, message = MISTAKES[name]
    values = {"counts": COUNTS, "tpm": 1e6 * shares(COUNTS), "fpkm": COUNTS / np.pi / 10}[unit]
    if unit == "fpkm":  # no arithmetic shows this one, only how real genes spread
        values = values.set_axis([f"ENSG{7 * i + 90_000:011d}" for i in range(len(values))])
    with pytest.raises(InputError, match=message):
        read_expression(transform(values).round(4), input_scale=flag)


@pytest.mark.parametrize(
    ("transform", "flag"),
    [
        (np.sqrt, "sqrt"),
        (lambda x: np.log(x + 1), "ln"),
        (lambda x: np.log10(x + 1), "log10"),
        (lambda x: np.log2(x + 0.001), "log2"),
        (lambda x: np.log2(x + 1), "log2"),
    ],
)
def test_other_scales_are_undone(transform, flag):
    counts = thinned(COUNTS, 50_000)
    read = read_expression(transform(counts).round(4), input_scale=flag)
    np.testing.assert_allclose(read, counts + (flag in ("ln", "log10")), rtol=3e-4, atol=1e-9)


@pytest.mark.parametrize("known_genes", [False, True])
def test_a_cohort_centred_on_a_larger_one_is_refused(known_genes):
    logs = np.log2(COUNTS + 1)
    if known_genes:
        top = logs.mean(axis=1).nlargest(12).index
        logs = logs.rename(
            dict(zip(top, [f"RPL{n}" for n in (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)], strict=True))
        )
    other_cancers = logs.mean(axis=1) + np.random.default_rng(0).normal(0, 0.8, len(logs))
    with pytest.raises(InputError, match="centred"):
        read_expression(logs.sub(other_cancers, axis=0), input_scale="log2")
    assert read_expression(logs - logs.median(), input_scale="log2").shape == logs.shape


def test_the_commands_offer_every_scale():
    assert get_args(Scale) == tuple(SCALES)
