"""The division of the compartments, and of normal tissue, into cell types."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm import report
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.atlas.cell_types import SUBTYPES, shipped_markers
from isopure_pm.data.genes import catalogue
from isopure_pm.inference.tissue import cell_types as division
from isopure_pm.model.data import Preparation
from isopure_pm.model.platform import Platform

WITHIN = {
    "lymphoid": ["cd8_t", "cd4_t", "treg", "nk"],
    "b_plasma": ["b", "plasma"],
    "myeloid": ["macrophage", "dendritic", "mast"],
    "fibroblast": ["fibroblast", "mural"],
    "endothelial": ["endothelial"],
}
TYPES = [name for names in WITHIN.values() for name in names]
COLUMNS = ["cancer", "normal", *TYPES]
ENDS = ("lower", "upper")


def read(path, **options):
    return pd.read_csv(path, sep="\t", **{"index_col": 0} | options)


def assert_adds_up(fit):
    fit = fit.passing()
    found, parts, ends = fit.cell_types, fit.composition, fit.cell_type_intervals
    assert list(found) == COLUMNS
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(found["cancer"], fit.purity)
    for name in fit.data.compartments:
        np.testing.assert_allclose(found[WITHIN[name]].sum(axis=1), parts[name])
    assert ((ends["lower"] >= 0) & (ends["lower"] <= found)).all(axis=None)
    assert ((found <= ends["upper"]) & (ends["upper"] <= 1)).all(axis=None)


@pytest.fixture(scope="module")
def cohort():
    """Tumours, normals and true shares. The markers are those of subtypes in known amounts, with noise."""
    rng, simulated = np.random.default_rng(0), iso.simulate(16, 4, 1500, infiltrate=True, seed=1)
    markers, atlas = shipped_markers(), shipped_atlas().genes
    amounts = pd.DataFrame(rng.lognormal(0, 1, (16, len(SUBTYPES))), simulated.tumors.columns, SUBTYPES.index)
    amounts = amounts.T.mul(SUBTYPES["usual"], axis=0)
    amounts /= amounts.groupby(SUBTYPES["compartment"]).transform("sum")
    amounts *= simulated.composition.T.loc[SUBTYPES["compartment"]].to_numpy()

    def with_markers(table, cpm):
        unit = Platform.of(table.to_numpy().T, atlas.loc[table.index]).unit(atlas.loc[markers.index]).T
        counts = rng.poisson(cpm * unit * table.sum().to_numpy() * rng.lognormal(0, 0.3, unit.shape))
        return table.combine_first(pd.DataFrame(counts, markers.index, table.columns).astype(float))

    # Step 1 keeps its own markers, which know nothing of the subtypes.
    tumors = with_markers(
        simulated.tumors, (markers[SUBTYPES.index] @ amounts).add(markers["cancer"], axis=0)
    )
    normals = with_markers(simulated.normals, 0.1)
    return tumors, normals, amounts.groupby(SUBTYPES["cell_type"]).sum().T[TYPES]


@pytest.fixture(scope="module")
def fit(cohort):
    tumors, normals, _ = cohort
    junk = pd.Series(np.random.default_rng(0).permutation(tumors["T001"]), tumors.index, name="=junk")
    return iso.fit(pd.concat([tumors.iloc[:, :3], junk, tumors.iloc[:, 3:]], axis=1), normals)


def without(fit, genes):
    """The fit's division again, as if these markers had not been measured."""
    signature = fit.division.drop_sel(marker=fit.division.indexes["marker"].intersection(genes))
    return replace(
        fit,
        division=division.divide(
            fit.data, fit.step1, fit.passing().composition.to_numpy(), Preparation(), signature
        ),
    )


def test_the_types_add_up_and_follow_the_truth(fit, cohort):
    assert_adds_up(fit)
    truth, found, ends = cohort[2], fit.passing().cell_types[TYPES], fit.passing().cell_type_intervals
    assert found.corrwith(truth).min() > 0.8
    assert ((ends["lower"][TYPES] <= truth) & (truth <= ends["upper"][TYPES])).to_numpy().mean() > 0.85
    assert (ends["upper"] / ends["lower"])[TYPES].median().median() < 10


@pytest.mark.pymc
def test_the_solver_has_the_declared_models_mode_and_curvature(fit):
    from isopure_pm.inference.density import Density

    density, found = Density(fit.pymc_model("cell_types")), fit.division
    mode = {name: found[name].values for name in density.domains}
    assert max(np.abs(each).max() for each in density(mode)[1].values()) < 1e-3
    np.testing.assert_allclose(density.deterministics(mode)["fraction"], found["fraction"], rtol=1e-8)

    # Tumours are independent, so one step in all of them gives a column of each one's Hessian.
    def slopes(name, place, step):
        moved = mode[name] + step * np.eye(mode[name].shape[1])[place]
        gradient = density(mode | {name: moved})[1]
        return np.hstack([gradient[each] for each in mode])

    places = [(name, place) for name in mode for place in range(mode[name].shape[1])]
    hessian = np.stack([(slopes(*each, -1e-5) - slopes(*each, 1e-5)) / 2e-5 for each in places], axis=1)
    b, plasma = (places.index(("logit", found.indexes["subtype"].get_loc(name))) for name in ("b", "plasma"))
    covariance = np.linalg.inv(hessian)
    variance = covariance[:, b, b] + covariance[:, plasma, plasma] - 2 * covariance[:, b, plasma]
    np.testing.assert_allclose(found["type_logit_sd"].sel(cell_type="b"), np.sqrt(variance), rtol=1e-4)


def test_intervals_are_those_of_draws_from_both_posteriors(fit):
    passing, rng = fit.passing(), np.random.default_rng(0)
    drawn = passing.sample(draws=2000)["posterior"]["composition"][0].to_series().unstack()
    b = passing.division.sel(cell_type="b")
    odds = b["type_fraction"].values / (1 - b["type_fraction"].values)
    odds = odds * np.exp(b["type_logit_sd"].values * rng.normal(size=(2000, 1)))
    of = {name: each.unstack()[passing.purity.index] for name, each in drawn.items()}
    normal = sum(of[name] for name in [*passing.normals, "other_host"])
    for name, draws in {
        "b": of["b_plasma"] * odds / (1 + odds),
        "cancer": of["cancer"],
        "normal": normal,
    }.items():
        ends = np.array([passing.cell_type_intervals[end][name] for end in ENDS])
        assert np.median(np.abs(np.log(ends / np.quantile(draws, [0.05, 0.95], axis=0)))) < 0.2


def test_a_type_without_its_markers_or_on_an_array_has_a_wide_interval(fit):
    def width(fit, name):
        return np.log(
            fit.cell_type_intervals["upper"][name] / fit.cell_type_intervals["lower"][name]
        ).median()

    markers = shipped_markers()
    blind = without(fit, markers.index[markers["mast"] > markers[SUBTYPES.index.drop("mast")].max(axis=1)])
    assert width(blind, "mast") > 1.4 * width(fit, "mast")
    assert width(blind, "cd8_t") == pytest.approx(width(fit, "cd8_t"), rel=0.05)
    array = replace(fit, step1=fit.step1.assign(background=20 * np.exp(fit.step1["steady_level"])))
    assert width(without(array, []), "treg") > 1.15 * width(fit, "treg")


@given(st.floats(0, 1), st.integers(0, 2**16))
def test_any_markers_at_any_level_give_shares_that_add_up(fit, missing, seed):
    rng, rows = np.random.default_rng(seed), slice(2)
    steps = {name: getattr(fit, name).isel(sample=rows) for name in ("step1", "step2")}
    data, genes = fit.data.subset(rows), fit.division.indexes["marker"]
    wild = rng.choice([0, 1, 1, 30], data.tumors.shape) ** data.genes.isin(genes)
    few = replace(fit.passing(), data=replace(data, tumors=data.tumors * wild), **steps)
    assert_adds_up(without(few, genes[rng.random(genes.size) <= missing]))


def test_saved_applied_and_shown_with_a_withheld_sample(fit, cohort, tmp_path):
    assert list(fit.withheld) == ["=junk"] and fit.cell_types.loc["=junk"].isna().all()
    fit.save(tmp_path, h5ad=True)
    loaded, cells = iso.load(tmp_path), anndata.read_h5ad(tmp_path / "purified.h5ad")
    pd.testing.assert_frame_equal(loaded.cell_type_intervals, fit.cell_type_intervals, check_exact=True)
    table, ends = (
        read(tmp_path / "cell_types.tsv"),
        read(tmp_path / "cell_type_intervals.tsv", index_col=[0, 1]),
    )
    assert list(table) == list(cells.uns["cell_types"]) == COLUMNS and table.index[3] == "'=junk"
    np.testing.assert_allclose(table, fit.cell_types, rtol=1e-7)
    np.testing.assert_allclose(cells.obsm["cell_types_upper"], fit.cell_type_intervals["upper"])
    assert ends.loc[("T003", "nk"), "lower"] == pytest.approx(
        fit.cell_type_intervals["lower"].at["T003", "nk"]
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Regulatory T cells</bdi></td><td><bdi>lymphoid" in page
    dots = report.plot_cell_types(fit).axes[0].lines[0].get_xdata().reshape(16, -1)
    np.testing.assert_allclose(dots[:, 1], np.sort(fit.cell_types["cd8_t"].dropna()).clip(1e-4))

    one = loaded.apply(cohort[0][["T005"]], intervals=False)
    np.testing.assert_allclose(one.cell_type_intervals, fit.cell_type_intervals.loc[["T005"]], atol=1e-4)
    fewer = one.apply(cohort[0].drop(["CD8A", "FOXP3", *cohort[0].index[::9]]), intervals=False)
    assert_adds_up(fewer)
    assert fewer.cell_types.corrwith(fit.cell_types).min() > 0.9


def test_blocks_change_nothing(fit, monkeypatch):
    monkeypatch.setattr(division, "_BLOCK_NUMBERS", 30_000)
    np.testing.assert_allclose(without(fit, []).cell_type_intervals, fit.cell_type_intervals, rtol=1e-3)


def test_the_types_of_the_cancers_lineage_are_unknown(carcinomas, cancer_of):
    tumors, _ = cancer_of("b_plasma", [0.5, 0.7, 0.9])
    fit = iso.fit(tumors, carcinomas.normals, cancer_lineage="myeloma", intervals=False)
    assert_adds_up(fit)
    assert (fit.cell_types[["b", "plasma"]] == 0).all(axis=None)
    assert (fit.cell_type_intervals["upper"]["b"] >= fit.purity).all()


@pytest.mark.pymc
def test_a_variants_compartment_is_a_type_in_the_place_of_its_namesake(cohort):
    from isopure_pm.model.tissue import step1

    added = pd.DataFrame({"mast": 5e4}, ["TPSAB1", "CPA3", "MS4A2", "HDC", "CTSG"])
    variant = iso.Variant(step1, base="tissue", compartments=lambda data: added)
    fit = iso.fit(cohort[0].iloc[:, :1], cohort[1], model=variant, intervals=False)
    assert sorted(fit.cell_types) == sorted(COLUMNS)
    np.testing.assert_allclose(fit.cell_types["mast"], fit.composition["mast"])
    np.testing.assert_allclose(
        fit.cell_types["macrophage"] + fit.cell_types["dendritic"], fit.composition["myeloid"]
    )


def test_a_fit_without_compartments_has_none(tmp_path):
    plain = iso.simulate(6, 3, 100)
    fit = iso.fit(plain.tumors, plain.normals, intervals=False)
    fit.save(tmp_path, report=False)
    assert fit.cell_types is None and fit.cell_type_intervals is None and not list(tmp_path.glob("cell_*"))
    for call in (lambda: report.plot_cell_types(fit), lambda: fit.pymc_model("cell_types")):
        with pytest.raises(iso.InputError, match="no cell types"):
            call()


def test_a_mouses_ensembl_ids_are_read_by_their_orthologues(fit, cohort):
    mouse = (
        read(catalogue.Path(catalogue.__file__).with_name("mouse.tsv.gz")).dropna().drop_duplicates("human")
    )
    ids = mouse.set_index("human")["ensembl"].str.split().str[0]
    found = iso.fit(*(each[each.index.isin(ids.index)].rename(ids) for each in cohort[:2]), intervals=False)
    assert list(found.data.compartments) == list(COMPARTMENTS)
    assert found.cell_types[TYPES].corrwith(fit.cell_types).median() > 0.9


def test_own_types_are_reported_one_by_one_with_normal_epithelium(shared_data):
    rng = np.random.default_rng(0)
    lung = read(shared_data / "references" / "lung_cell_types.tsv.gz")
    cancers = read(shared_data / "hosts" / "breast-cell-states" / "states.tsv.gz").filter(like="Cancer")
    cancers = cancers.iloc[:, :12].set_axis([f"T{number}" for number in range(12)], axis=1)
    genes = lung.index[lung.max(axis=1) > 100].intersection(cancers.index)
    lung, cancers = (each.loc[genes] / each.loc[genes].sum() for each in (lung, cancers))
    epithelial = lung.columns.str.contains("alveolar|ciliated")
    truth = pd.DataFrame(0.6 * rng.dirichlet(1 + epithelial, 12), cancers.columns, lung.columns)
    tumors = (lung @ truth.T + 0.4 * cancers) * rng.lognormal(16, 0.2, cancers.shape)
    normals = (lung @ rng.dirichlet(0.1 + 8 * epithelial, 5).T).add_prefix("N") * 1e7
    names = {"ciliated.cell": "ciliated", "MARCOpos.macrophage": "normal", "regulatory.T.cell": "Treg"}
    own = lung[["CD8+.cytotoxic.T.cell", "mast.cell", *names, "alveolar.epithelial.cell.type.2"]]
    own = own.rename(columns=names).assign(Malignant=cancers.iloc[:, 0])
    fit = iso.fit(tumors, normals, cell_types=1e6 * own, intervals=False)
    found, truth = fit.cell_types, truth.rename(columns=names | {"MARCOpos.macrophage": "normal_"})
    shipped = {
        "cancer",
        "normal",
        "cd4_t",
        "nk",
        "b",
        "plasma",
        "dendritic",
        "fibroblast",
        "mural",
        "endothelial",
    }
    assert set(found) - set(truth) | {"fibroblast"} == shipped and found.shape[1] == len(shipped) + 6
    np.testing.assert_allclose(found.sum(axis=1), 1)
    tissue = ["normal", "ciliated", "alveolar.epithelial.cell.type.2"]
    np.testing.assert_allclose(
        found[tissue].sum(axis=1), fit.composition[[*normals, "other_host"]].sum(axis=1)
    )
    assert found[["CD8+.cytotoxic.T.cell", "Treg", "mast.cell", *tissue[1:]]].corrwith(truth).min() > 0.8
    np.testing.assert_allclose(
        fit.apply(tumors.iloc[:, :1], intervals=False).cell_types, found[:1], atol=1e-3
    )
