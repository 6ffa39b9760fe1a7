import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm import InputError
from isopure_pm.data.samples.outcomes import read_outcomes

SAMPLES = ["a", "b", "c", "d"]


def table(**columns):
    return pd.DataFrame(
        {"time": [4, 3, 2, 1], "event": [1, 0, 1, 0]} | columns, pd.Index(SAMPLES, name="sample")
    )


@pytest.mark.parametrize(
    "cells",
    [
        [1.0, 0.0, 1.0, 0.0],
        [True, False, True, False],
        ["Dead", "alive ", "DEAD.", "Alive"],
        ["TRUE", "false", "yes", "No"],
        ["1:DECEASED", "0:LIVING", "deceased", "censored"],
        ["1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE", "1:Recurred/Progressed", "0:Not Recurred"],
        ["0:dead", "1:alive", "0:dead", "1:alive"],
        ["1,0", "0,0", "Dead of disease", "Alive with disease"],
    ],
)
def test_events_as_people_write_them(cells):
    assert list(read_outcomes(table(event=cells), SAMPLES).event) == [True, False, True, False]


@pytest.mark.parametrize("cells", [[2, 1, 2, 1], [2, 0, 2, 1], ["D", "A", "D", "A"]])
def test_an_ambiguous_coding_names_the_flag_that_settles_it(cells):
    with pytest.raises(InputError, match=r"column 'event'.*ambiguous.*--event-value"):
        read_outcomes(table(event=cells), SAMPLES)
    outcomes = read_outcomes(table(event=cells), SAMPLES, event_values=[cells[0]])
    assert list(outcomes.event) == [True, False, True, False]


def test_a_one_two_coding_is_noticed_when_our_patients_all_have_one():
    with pytest.raises(InputError, match="--event-value"):
        read_outcomes(table(event=[2, 1, 2, 1]), ["b", "d"])


@pytest.mark.parametrize(
    "name", ["alive", "Censored", "os_cnsr", "event_free", "Relapse-free (1=yes)", "no_event"]
)
def test_a_column_named_for_the_opposite_is_not_guessed(name):
    clinical = table(**{name: ["no", "yes", "no", "yes"]})
    with pytest.raises(InputError, match=r"either way round.*--event-value"):
        read_outcomes(clinical, SAMPLES, event=name)
    assert list(read_outcomes(clinical, SAMPLES, event=name, event_values="no").event) == [1, 0, 1, 0]


def test_a_mistyped_event_value_does_not_censor_everyone():
    with pytest.raises(InputError, match="no cell is 'daed'"):
        read_outcomes(table(event=["dead", "alive"] * 2), SAMPLES, event_values=["daed"])


@given(
    st.sampled_from([("1", "I"), ("2", "II"), ("3", "III"), ("4", "IV")]),
    st.booleans(),
    st.sampled_from(["", "A", "B", "C"]),
    st.sampled_from(["{}{}", "Stage {}{}", " stage_{} {}", "p{}{}"]),
    st.sampled_from([str.lower, str.upper, str]),
)
def test_stages_in_any_spelling(numerals, roman, letter, pattern, case):
    cell = case(pattern.format(numerals[roman], letter))
    patient = read_outcomes(table(stage=[cell, "Ⅱa", "IA2", "3.0"]), SAMPLES, stage="stage").patients
    assert list(patient["stage"]) == [numerals[1], "II", "I", "III"]
    assert list(patient["substage"]) == [numerals[1] + letter, "IIA", "IA", "III"]


def test_a_main_stage_holds_its_substages():
    clinical = table(stage=["1b", "I", "IIA", "Stage IB"], sex=["F", "f", "M", None])
    groups = read_outcomes(clinical, SAMPLES, stage="stage", subgroups=["sex"]).subgroups
    assert {name: "".join(members) for name, members in groups.items()} == {
        "stage I": "abd", "stage IB": "ad", "stage II": "c", "stage IIA": "c", "sex f": "ab", "sex m": "c",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"stage": ["I", "II", "T2", "I"]}, "column 'stage': sample c has 'T2', which is no stage"),
        ({"stage": ["I"] * 4, "time": [1, -3, 2, 2]}, "column 'time': sample b has the time -3"),
        ({"stage": ["I"] * 4, "time": ["1", "2", "soon", "2"]}, "column 'time': 'soon', in the row of 'c'"),
    ],
)
def test_a_bad_cell_is_named(columns, message, tmp_path):
    table(**columns).to_csv(tmp_path / "clinical.csv")
    with pytest.raises(InputError, match=f"clinical.csv, {message}"):
        read_outcomes(tmp_path / "clinical.csv", SAMPLES, stage="stage")


def test_a_column_that_drops_everyone_is_refused():
    with pytest.raises(InputError, match=r"no patient is left \(4 without a stage\)"):
        read_outcomes(table(stage=["unknown"] * 4), SAMPLES, stage="stage")


def test_everyone_dropped_has_a_reason_and_a_time_of_zero_is_kept():
    clinical = pd.DataFrame(
        [
            ("normal", "NA", "healthy", ""),
            ("e", "0", "dead", "IV"),
            ("c", "3", "Not Reported", "I"),
            ("a", "2,5", "alive", "II"),
            ("d", "3", "dead", "[Discrepancy]"),
            ("b", "unknown", "dead", "I"),
        ],
        columns=["id", "time", "event", "stage"],
    )
    outcomes = read_outcomes(clinical, list("abcdef"), stage="stage")
    np.testing.assert_array_equal(outcomes.time, [2.5, 0])
    assert outcomes.dropped.to_dict() == {
        "b": "without a time",
        "c": "without an event",
        "d": "without a stage",
        "f": "not in the clinical table",
        "normal": "without a profile",
    }


@pytest.mark.parametrize("time", ["days_to_death", "days_to_last_follow_up"])
def test_either_half_of_the_time_is_completed_by_the_other(time):
    clinical = table(days_to_death=[4, None, 2, None], days_to_last_follow_up=[None, 3, 0, 1])
    assert list(read_outcomes(clinical, SAMPLES, time=time).time) == [4, 3, 2, 1]


def test_the_time_without_a_recurrence_ends_at_death_or_the_last_visit():
    clinical = table(
        days_to_recurrence=[4, None, 2, None],
        days_to_death=[9, 3, None, None],
        days_to_last_followup=[8, 1, 7, 1],
    )
    assert list(read_outcomes(clinical, SAMPLES, time="days_to_recurrence").time) == [4, 3, 2, 1]


@pytest.mark.parametrize(("lacking", "who"), [(0, "censored"), (1, "with an event")])
def test_a_time_that_only_one_side_has_is_refused(lacking, who):
    clinical = pd.DataFrame({"event": [0, 1] * 5, "time": 5.0}, pd.Index(list("abcdefghij"), name="id"))
    clinical.loc[clinical["event"] == lacking, "time"] = np.nan
    with pytest.raises(InputError, match=f"column 'time': 5 of the 5 patients {who}"):
        read_outcomes(clinical, clinical.index)


def test_normal_tissue_is_no_patient_but_a_control_arm_is():
    tissue = table(tissue=["tumor", "adjacent normal", "tumor", "tumor"])
    assert read_outcomes(tissue, SAMPLES).dropped.to_dict() == {"b": "of normal tissue"}
    assert read_outcomes(table(group=["case", "control"] * 2), SAMPLES).dropped.empty
