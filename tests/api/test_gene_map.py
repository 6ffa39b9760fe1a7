"""A fit of probes is the fit of their genes, and knows those probes again."""

import pandas as pd
import pytest

import isopure_pm as iso


@pytest.mark.pymc
def test_a_saved_fit_of_mapped_probes_applies_to_the_same_probes(tmp_path):
    cohort = iso.simulate(12, 4, 200)
    genes = cohort.tumors.index
    gene_map = pd.DataFrame({"probe": [f"p{number}x" for number in range(400)], "gene": [*genes, *genes]})
    tumors, normals = (
        pd.concat([table / 3, table]).set_axis(gene_map["probe"]) for table in (cohort.tumors, cohort.normals)
    )
    options = {"model": "robust", "intervals": False}
    clean = iso.fit(cohort.tumors, cohort.normals, **options)
    fit = iso.fit(tumors, normals, gene_map=gene_map, **options)
    pd.testing.assert_series_equal(fit.purity, clean.purity, atol=1e-6)

    fit.save(tmp_path / "fit", report=False)
    listed = pd.read_csv(tmp_path / "fit" / "gene_ids.tsv", sep="\t")
    assert listed.to_numpy().tolist() == gene_map.assign(combined="highest").to_numpy().tolist()
    applied = iso.load(tmp_path / "fit").apply(tumors.iloc[:, :2], intervals=False)
    expected = clean.apply(cohort.tumors.iloc[:, :2], intervals=False)
    pd.testing.assert_series_equal(applied.purity, expected.purity, atol=1e-6)
