import pandas as pd

from isopure_pm.data import read_expression
from tests.data.forms import GENES, TUMORS, saved, tsv


def with_controls(values):
    controls = pd.DataFrame(30_000, ["POS_A(128)", "NEG_A(0)", "spike-1"], values.columns)
    table = pd.concat([controls, values]).rename_axis("Name").reset_index()
    table.insert(
        0, "CodeClass", ["Positive", "Negative", "SpikeIn"] + ["Endogenous"] * 290 + ["Housekeeping"] * 10
    )
    table.insert(2, "Accession", [f"NM_{number}.1" for number in range(len(table))])
    return table


def test_an_nsolver_export(tmp_path):
    table = with_controls(TUMORS).rename(columns={"CodeClass": "Code Class"})
    read = read_expression(saved(tmp_path, tsv(table, sep=",", index=False)))
    pd.testing.assert_frame_equal(read, TUMORS, check_names=False)


def test_control_probes_are_known_by_name_too():
    table = with_controls(TUMORS).drop(index=2, columns="CodeClass")
    assert list(read_expression(table).index) == list(GENES)


def test_a_folder_of_rcc_files(tmp_path):
    for name in TUMORS:
        counts = tsv(with_controls(TUMORS[[name]]).rename(columns={name: "Count"}), sep=",", index=False)
        text = "<Header>\nFileVersion,1.7\n</Header>\n\n"
        text += "<Lane_Attributes>\nID,1\nFovCount,555\n</Lane_Attributes>\n"
        saved(
            tmp_path,
            f"{text}\n<Code_Summary>\n{counts}</Code_Summary>\n\n<Messages>\n</Messages>\n",
            f"{name}.RCC",
        )
    pd.testing.assert_frame_equal(read_expression(tmp_path), TUMORS, check_names=False)
