"""Several cancers in a file, metastases and normal organs are no mistakes, and hide none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.qc.metrics import typical
from isopure_pm.qc.panel import describing_atlas
from isopure_pm.qc.samples import OTHER_UNIT, QCReference
from tests.cohorts import read_shared
from tests.qc.test_mistakes import screened

COHORT = iso.simulate(40, 16, 1200, seed=5, infiltrate=True)
ATLAS = shipped_atlas().genes
CELL_CYCLE = ["MKI67", "TOP2A", "CCNB1", "CDC20", "BIRC5"]


def cpm(table):
    return 1e6 * table / table.sum()


def as_organ(table, seed):
    """With an organ's own genes switched on, another organ's off, and the rest at its own levels."""
    free = np.flatnonzero(ATLAS.loc[table.index].eval("steady == 0 and marker != marker"))
    factor = np.ones(len(table))
    factor[free] = np.random.default_rng(seed).lognormal(0, 1.2, free.size)
    factor[free[1 - seed :: 10]] = 1e-4
    return table.mul(factor, axis=0).add_prefix(f"{seed}-")


@pytest.mark.parametrize("model", ["tissue", "robust"])
@pytest.mark.parametrize(("tumors", "normals"), [(20, 8), (32, 12), (32, 16), (8, 16)])
def test_two_organs_pass_and_a_tumour_in_either_panel_is_found(tumors, normals, model):
    ours, panel = (
        as_organ(table.iloc[:, :cut], 0).join(as_organ(table.iloc[:, cut:], 1))
        for table, cut in ((COHORT.tumors, tumors), (COHORT.normals, normals))
    )
    data, checks = screened(ours, panel, model)
    assert all(check.passed for check in checks.values())
    assert (len(data.tumors), len(data.panel)) == (40, 16) and "panel_sd" not in getattr(
        data.gene_table, "columns", []
    )

    hidden = [f"0-{COHORT.purity.iloc[:tumors].idxmax()}"]
    hidden += [f"1-{COHORT.purity.iloc[tumors:].idxmax()}"] * (normals < 16)
    assert (
        screened(ours.drop(columns=hidden), panel.join(ours[hidden]), model)[1]["clean_panel"].samples
        == hidden
    )


def test_real_panels_of_two_organs(shared_data):
    (colon, mucosa), (liver, lobes) = (
        read_shared(shared_data / "cohorts" / f"tcga-{name}") for name in ("coad", "lihc")
    )
    genes, hidden = colon.index.intersection(liver.index), [colon.columns[0], liver.columns[0]]
    tumors, normals = colon.join(liver).loc[genes], mucosa.join(lobes).loc[genes]
    data, _ = screened(tumors.drop(columns=hidden), normals.join(tumors[hidden]))
    assert list(data.normals) == list(normals) and len(data.tumors) == tumors.shape[1] - 2


def test_an_organ_from_another_study_is_not_another_unit():
    tumors, normals = (table.to_numpy(dtype=float).T for table in (COHORT.tumors, COHORT.normals))
    qc_reference = QCReference.of(
        tumors[:32], normals, describing_atlas(COHORT.tumors.index, typical(tumors))
    )
    shorter = np.exp(-0.6 * ATLAS.loc[COHORT.tumors.index, "length_effect"])
    new, organ = COHORT.tumors.iloc[:, 32:], as_organ(COHORT.normals, 1).iloc[:, 0] * shorter
    assert qc_reference.reasons(new.mul(shorter, axis=0).to_numpy().T) == [OTHER_UNIT] * 8
    for part in (0.2, 0.5, 0.9, 1):
        assert not any(
            qc_reference.reasons(((1 - part) * cpm(new)).add(part * cpm(organ), axis=0).to_numpy().T)
        )


def with_cell_cycle(table, level):
    """`level` is a part of a typical carcinoma's."""
    steady = table.index[ATLAS.loc[table.index, "steady"] > 0]
    unit = table.loc[steady].div(np.exp(ATLAS.loc[steady, "typical"]), axis=0).median()
    genes = np.outer(level * np.exp(ATLAS.loc[CELL_CYCLE, "typical"]), unit)
    return pd.concat(
        [table.drop(CELL_CYCLE, errors="ignore"), pd.DataFrame(genes, CELL_CYCLE, table.columns)]
    )


@pytest.fixture(scope="module")
def fit():
    return iso.fit(with_cell_cycle(COHORT.tumors.iloc[:, :24], 1), with_cell_cycle(COHORT.normals, 0.1))


@pytest.fixture(scope="module")
def new():
    """Carcinomas, alone and in nine parts of host; and cancers that are a compartment."""
    genes = ATLAS.loc[COHORT.tumors.index]
    cells = cpm(genes[["lymphoid", "b_plasma", "fibroblast"]].mul(np.exp(genes["length_effect"] / 2), axis=0))
    carcinomas = cpm(COHORT.tumors.iloc[:, 24:27])
    cells = cells.add_prefix("pure ").join(cells.iloc[:, :2].mean(axis=1).rename("node"))
    diluted = 0.1 * carcinomas.to_numpy() + 0.9 * cells.iloc[:, [3, 3, 2]].set_axis(
        ["node 1", "node 2", "scar"], axis=1
    )
    cancers = cells.iloc[:, 1:3].add(0.02 * cpm(COHORT.normals.iloc[:, 0]), axis=0)
    return pd.concat(
        [with_cell_cycle(*each) for each in ((carcinomas, 1), (diluted, 0.2), (cancers, 2))], axis=1
    )


def test_dilutions_get_a_number_and_cancers_of_a_compartment_none(fit, new):
    assert list(fit.apply(new).withheld) == ["pure b_plasma", "pure fibroblast"]
    diluted = new[["node 1", "node 2", "scar"]]
    assert not fit.apply(diluted).withheld
    tumors, normals = with_cell_cycle(COHORT.tumors, 1), with_cell_cycle(COHORT.normals, 0.1)
    assert len(screened(tumors.join(diluted), normals)[0].tumors) == 43


@settings(max_examples=6, deadline=None, derandomize=True, phases=[Phase.generate])
@given(copies=st.lists(st.sampled_from([0, 0, 1, 2, 12]), min_size=8, max_size=8).filter(any))
def test_under_apply_a_verdict_is_the_same_in_any_company(fit, new, copies):
    company = new.iloc[:, np.repeat(np.arange(8), copies)]
    company = company.set_axis([f"{name} #{number}" for number, name in enumerate(company)], axis=1)
    expected = [name for name in company if name.startswith("pure")]
    if len(expected) == company.shape[1]:
        with pytest.raises(iso.InputError, match="with no sign of any other cancer cell"):
            fit.apply(company)
    else:
        assert list(fit.apply(company).withheld) == expected


def test_a_normal_organ_alone_is_not_a_sarcoma(shared_data):
    folder = shared_data / "hosts" / "normal-tissues"
    normals, samples = (
        pd.read_csv(folder / name, sep="\t", index_col=0) for name in ("normals.tsv.gz", "samples.tsv")
    )
    for name in samples.index[samples["tissue"] == "cervix"]:
        assert all(check.passed for check in screened(normals[[name]], normals.iloc[:, :0])[1].values())
