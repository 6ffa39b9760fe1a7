"""Step 1 of the default model under an atlas that never saw the data. Step 2 changes neither purity.

Each atlas takes most of a minute to fit, and is kept in build/atlases until the code changes.
"""

import hashlib
import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from harness import ROOT, data_set

from isopure_pm.data.atlas import Atlas
from isopure_pm.inference.tissue import TissueStep1, apply_step1, solve_step1
from isopure_pm.inference.tissue.intervals import draw
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.model.data import OF_EACH_TUMOR, ModelData, Preparation
from isopure_pm.model.tissue.priors import Priors
from isopure_pm.runtime.cluster import installation

sys.path.append(str(ROOT / "scripts"))
from atlas_dosage import dosage_slopes
from atlas_organs import read_tissues
from fit_atlas import fit_atlas
from training_data import by_symbol, read_cohorts, read_references

__all__ = ["DATA", "Solved", "atlas_without", "by_symbol", "dosage_slopes", "training"]

DATA = data_set("tcga-luad").parents[1]
LUNG = ("luad", "lusc")


@cache
def training() -> tuple:
    """The cohorts, the references and the normal tissues."""
    return read_cohorts(DATA), read_references(DATA), read_tissues(DATA)


def atlas_without(cancer: str = "", tissues: tuple[str, ...] = ()) -> Atlas:
    """Either lung cancer takes the other with it. `tissues` are samples of hosts/normal-tissues."""
    gone = LUNG if cancer in LUNG else (cancer,)
    code = [installation(), *(path.read_bytes() for path in sorted(ROOT.glob("scripts/*.py")))]
    path = ROOT / "build" / "atlases" / hashlib.sha256(repr([gone, tissues, code]).encode()).hexdigest()
    if not path.exists():
        print(f"Fitting the atlas without {' and '.join(gone) or 'some normal tissues'}", file=sys.stderr)
        cohorts, references, normals = training()
        kept = {name: each for name, each in cohorts.items() if name not in gone}
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.to_pickle(fit_atlas(kept, references, normals.without(pd.Index(tissues))), path)
    return pd.read_pickle(path)


@dataclass(frozen=True)
class Solved:
    data: ModelData
    step1: TissueStep1

    @classmethod
    def of(
        cls, tumors: pd.DataFrame, normals: pd.DataFrame, atlas: Atlas, known_cells: pd.Series | None = None
    ) -> "Solved":
        genes = tumors.index.intersection(normals.index)
        data = ModelData.from_frames(tumors.loc[genes], normals.loc[genes], known_cells=known_cells)
        data = prepare(data, Preparation(atlas=atlas))
        return cls(data, solve_step1(data, priors=Priors(**atlas.calibration)))

    def apply(self, tumors: pd.DataFrame) -> "Solved":
        new = ModelData.from_frames(tumors.loc[self.data.genes], tumors.iloc[:, :0])
        data = replace(self.data, **{name: getattr(new, name) for name in OF_EACH_TUMOR})
        return Solved(data, apply_step1(data, self.step1))

    @property
    def table(self) -> pd.DataFrame:
        """Some of purity.tsv's columns."""
        data, step1 = self.data, self.step1.to_dataset(self.data)
        lower, upper = np.quantile(
            draw(data, step1, 400, 0, compositions=False)["purity"], [0.05, 0.95], axis=0
        )
        table = step1[["cell_purity", "cell_lower", "cell_upper", "cancer_seen"]].to_pandas()
        return table.set_axis(data.samples).assign(
            purity=data.components.purity(self.step1.theta),
            lower=lower,
            upper=upper,
            other_tissue=np.array([*data.organs, ""])[self.step1.organ_named],
        )
