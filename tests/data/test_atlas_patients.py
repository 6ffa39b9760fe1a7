import pandas as pd

from isopure_pm.data.atlas.patients import count_in_atlas


def test_the_training_cohorts_tumours_are_known_and_no_others(shared_data):
    def tumors(name):
        return pd.read_csv(
            shared_data / f"cohorts/tcga-{name}/tumors.tsv.gz", sep="\t", index_col=0, nrows=0
        ).columns

    for name in ("brca", "coadread", "gbm", "kirc", "lihc", "luad", "lusc", "paad", "prad-all"):
        assert count_in_atlas(tumors(name)) == len(tumors(name)) > 0
    assert count_in_atlas(tumors("dlbc")) == 0
