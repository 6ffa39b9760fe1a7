"""What we write through h5py is what xarray reads, and would have written."""

import numpy as np
import pytest
import xarray as xr

from isopure_pm.storage.netcdf import is_plain, read_groups, write_groups

GROUP = xr.Dataset(
    {
        "zeta": (("sample", "kind"), np.array([[np.nan, 1], [2, np.inf], [4, 5]]).astype(np.float32)),
        "held": ("sample", [True, False, True]),
        "turned": (("kind", "sample"), np.arange(6).reshape(3, 2).T),
        "panel": (("normal", "sample"), np.empty((0, 3))),
        "mixture": (("sample", "nothing"), np.empty((3, 0))),
        "floor": 0.25,
        "flag": True,
    },
    {"sample": np.array(["=1", "é b", "007"], object), "normal": []},
)


@pytest.mark.parametrize("second", [GROUP.isel(sample=[0]), GROUP.assign_attrs(a="b"), GROUP.isel(sample=0)])
def test_both_readers_give_the_groups_back(second, tmp_path):
    groups = {"first": GROUP, "second": second}
    assert is_plain(GROUP) and is_plain(second) == (second.sizes.get("sample") == 1)
    write_groups(tmp_path / "a.nc", "kind", 1, groups, {"fact": 1})
    ours, facts = read_groups(tmp_path / "a.nc", "kind", 1)
    with xr.open_datatree(tmp_path / "a.nc", engine="h5netcdf") as tree:
        theirs = {name: node.to_dataset().load() for name, node in tree.children.items()}
    for found in (ours, theirs):
        for name, group in groups.items():
            xr.testing.assert_identical(found[name], group)
            assert list(found[name].dtypes.items()) == list(group.dtypes.items())
    assert facts == {"fact": 1}
