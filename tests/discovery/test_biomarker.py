import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from isopure_pm.discovery import Predictor, load_signature
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.errors import InputError
from isopure_pm.storage.checksum import read_json


@pytest.mark.parametrize(
    ("kind", "predictor"), list(zip(["counts", "cpm", "rpkm"] * 2, PREDICTORS, strict=False))
)
def test_a_saved_signature_repeats_the_validation_scores(cohort, find, tmp_path, kind, predictor):
    counts, _, lengths = cohort
    result = find(grid={"inputs": kind, "predictors": predictor, "splits": 1}, gene_lengths=lengths)
    result.save(tmp_path / "out")
    signature, expected = load_signature(tmp_path / "out"), result.validation.drop(columns="label")
    assert_frame_equal(signature.predict(counts).loc[expected.index], expected)
    one = counts[expected.index[:1]].iloc[::-1].rename(index=str.lower)
    assert_frame_equal(signature.predict(one), expected[:1])
    others = counts.index.difference(signature.genes)
    fewer = signature.predict(counts.drop(others[::4])).loc[expected.index]
    np.testing.assert_allclose(fewer["score"], expected["score"], atol=0.15 * expected["score"].abs().max())


@pytest.mark.parametrize("kind", ["counts", "cpm", "rpkm"])
def test_prediction_normalises_as_training_did(cohort, find, kind):
    seen, voting = {}, PREDICTORS["weighted_voting"]
    spy = Predictor(
        "spy",
        lambda x, *rest: seen.update(fit=x) or voting.fit(x, *rest),
        lambda state, x: seen.update(score=x) or voting.score(state, x),
    )
    result = find(grid={"inputs": kind, "predictors": spy, "splits": 1}, gene_lengths=cohort[2])
    result.predict(cohort[0].loc[:, result.sides["side"] == "discovery"])
    np.testing.assert_allclose(seen["score"], seen["fit"])


def test_new_samples_that_cannot_be_scored_are_refused(cohort, find):
    counts, result = cohort[0], find()
    with pytest.raises(InputError, match=f"lacks 1 of .* {result.genes.index[0]}"):
        result.predict(counts.drop(result.genes.index[0]))
    with pytest.raises(InputError, match="whole matrix"):
        result.predict(counts[:60])
    with pytest.raises(InputError, match="learnt from counts"):
        result.predict(counts / 1.7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content.update(format_version=99), "newer format"),
        (lambda content: content.pop("format"), "not a signature"),
        (lambda content: content.pop("background"), "damaged"),
        (lambda content: content["state"]["left"].__setitem__(0, 10**9), "damaged"),
        (lambda content: content["model"].update(predictor="mine"), "--predictor"),
    ],
)
def test_a_damaged_or_newer_file_is_named(find, tmp_path, change, message):
    find(grid={"predictors": "forest", "splits": 1}).save(tmp_path)
    content = read_json(tmp_path / "signature.json")
    change(content)
    (tmp_path / "signature.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_signature(tmp_path)
