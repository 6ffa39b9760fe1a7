"""Fit the normal organs that biopsies hold: each one's profile, and the markers that its share is read from.

    python scripts/atlas_organs.py ../shared/data

The profiles are fitted to normal tissue of the TCGA Research Network and the GTEx Consortium (some as
processed by Wang et al. 2018), and to the single cells of Wu et al. 2021. Markers are checked against TCGA's
tumours, the xenografts of Gao et al. 2015 and the Human Protein Atlas's cell lines.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from atlas_genes import harmonised
from training_data import TrainingCohort, by_symbol, read_cohorts

from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.atlas.table import GENES_FILE

ORGANS_FILE = GENES_FILE.with_name("organs.tsv.gz")


@dataclass(frozen=True)
class Organ:
    """Where an organ's profile comes from. The gene lists are model-labelled, and the data prune them."""

    normals: str
    """The tissues whose samples may hold it."""
    gtex: str | None
    """None for a layer that GTEx's profile mixes with others."""
    seeds: str
    """Genes that name it. They find its samples, and may be markers though other organs hold its cells."""
    lost: str = ""
    """Genes that its cancers lose: those of its other cell types, and of terminal differentiation."""


ORGANS = {
    "liver": Organ(
        "lihc",
        "Liver",
        "ALB APOA2 APOC3 FGA FGB AHSG HRG HPX F9 CYP2C8 CYP2E1 SERPINC1",
        "CLEC4M CLEC4G CLEC1B FCN2 FCN3 STAB2 CRHBP OIT3 CD5L MARCO DNASE1L3 HAMP CYP1A2 MT1H MT1G MT1M MT1F "
        "MT1X MT1E IGFALS NAT2 C9 CXCL14 VIPR1 COLEC10 LCAT APOF",
    ),
    "lung": Organ(
        "luad lusc",
        "Lung",
        "SFTPC SFTPA1 SFTPA2 AGER CLDN18 SFTPD",
        "CA4 TMEM100 FAM107A GPM6A EDNRB RTKN2 FHL1 CAV1 TCF21 CLIC5 ADH1B INMT FMO2 WIF1",
    ),
    "brain": Organ(
        "gbm",
        "Brain",
        "SNAP25 SYT1 NRGN SLC17A7 CAMK2A SNCB STMN2 SYN1 MBP PLP1",
        "NEFM NEFL GABRA1 SLC12A5 GRIN1 SV2B VSNL1 SYN2 RBFOX3 CAMK2A SLC17A7 PACSIN1 CREG2 CCK",
    ),
    "muscle": Organ(
        "",
        "Muscle",
        "ACTA1 CKM MYH1 MYH2 NEB TNNT3 TNNC2 MYBPC1",
        "MB PYGM CA3 MYOZ1 TCAP COX6A2 CKMT2 MYL2",
    ),
    "heart": Organ("", "Heart", "MYH6 NPPA TNNI3 MYL7 MYBPC3 TNNT2"),
    "fat": Organ(
        "",
        "Adipose.Tissue",
        "ADIPOQ PLIN1 PLIN4 FABP4 CIDEC CIDEA GPD1 LIPE LEP LPL CD36 AQP7 TRARG1 THRSP CFD G0S2 ACVR1C",
    ),
    "spleen": Organ("", "Spleen", "CD5L STAB2 FCN1 HBB HBA2 SPIC"),
    "lymph_node": Organ(
        "",
        None,
        "MS4A1 CD22 FCER2 TCL1A CR2 PAX5 BANK1 FCRL1 FCRL3 CXCR5 VPREB3 NIBAN3 SELL LTB TNFRSF13C CD37 FCMR "
        "SPIB CD52 P2RX5",
        "TCF7 IL7R LEF1 CD40LG CD28 CCL19 CCL21",
    ),
    "kidney": Organ(
        "kidney kirc kirp",
        "Kidney",
        "UMOD SLC12A1 KCNJ1 AQP2 KNG1 SLC12A3",
        "UMOD SLC12A1 KCNJ1 AQP2 KNG1 NPHS2 NPHS1 CLDN19 SLC12A3 EGF SFRP1 DUSP9 CALB1 SLC13A3",
    ),
    "pancreas": Organ("", "Pancreas", "CPA1 CPA2 CPB1 CELA3A CTRB1 CTRC CEL GP2"),
    "adrenal": Organ(
        "",
        "Adrenal.Gland",
        "CYP11B1 CYP17A1 CYP21A2 STAR HSD3B2 CYP11A1",
        "AADAC ADH1B KCNQ1 CYP11B1 HSD3B2 NPY1R RARRES2 C7 ABLIM1 ALDH1A1",
    ),
    "skin": Organ(
        "",
        "Skin",
        "KRT1 KRT2 KRT10 LORICRIN FLG FLG2 DCD",
        "KRT2 LORICRIN FLG FLG2 DCD KRT77 LCE1C LCE2B",
    ),
    "thyroid": Organ(
        "thca",
        "Thyroid",
        "TG TPO TSHR IYD SLC26A4 SLC26A7",
        "TPO TFF3 DIO1 CRABP1 MT1G PKHD1L1 SLC5A8 CDH16 MPPED2 IPCEF1 OTOS CCL21 SEMA3D LRP1B DPP6 EDN3",
    ),
    "prostate": Organ(
        "prad",
        "Prostate",
        "KLK3 KLK2 ACP3 MSMB NKX3-1",
        "KRT5 KRT15 TP63 KRT14 TRIM29 GSTM1 GSTP1 AOX1 SLC14A1 WFDC2 GPX2 SERPINA5 CYP4B1 DUOX1 OLFM4",
    ),
    "colon": Organ(
        "coad read",
        None,
        "CA1 MS4A12 GUCA2A SLC26A3 CLCA4 AQP8 CEACAM7 ZG16",
        "CA1 MS4A12 GUCA2A GUCA2B CLCA4 AQP8 OTOP2 TMIGD1 BEST4 CA7 CA2 PYY CD177",
    ),
    "small_intestine": Organ("stad", None, "FABP2 APOA4 RBP2 ALPI SI DEFA5 DEFA6"),
    "stomach": Organ(
        "stad esca",
        None,
        "GKN1 GKN2 TFF1 TFF2 MUC5AC PSCA",
        "GKN1 GKN2 CHGA SST ADH7 FCGBP",
    ),
    "gastric_glands": Organ("stad esca", None, "PGA3 PGA4 PGA5 LIPF ATP4A ATP4B CBLIF PGC"),
    "salivary_gland": Organ("salivary hnsc", None, "MUC7 STATH ZG16B BPIFB2 CRISP3 PRR4 MUC5B"),
    "squamous_mucosa": Organ(
        "hnsc esca stad cervix",
        None,
        "KRT4 KRT13 CRNN SPRR3 TGM3 MAL",
        "KRT4 CRNN TGM3 MAL KRT78 SPINK5 TMPRSS11B MUC21 ENDOU SCEL",
    ),
    "bladder_lining": Organ(
        "bladder blca",
        None,
        "UPK1A UPK2 UPK1B UPK3A DHRS2 SNX31",
        "PI16 SCARA5 CLEC3B MYOC C7 TNXB DPT PLAC9 FXYD1",
    ),
    "smooth_muscle": Organ(
        "bladder blca esca stad coad read",
        None,
        "MYH11 DES ACTG2 CNN1 LMOD1 SYNM SYNPO2 PLN KCNMB1 CASQ2 PGM5 HSPB6 HSPB7 SORBS1 MYLK SMTN",
    ),
    "uterus": Organ(
        "uterus ucec cervix",
        "Uterus",
        "PGR ESR1 EMX2 HOXA11 HOXA10 HOXD10 WT1 HAND2",
        "HAND2 OGN MAMDC2 JPH4 PGR TCF23 ZCCHC12 SPARCL1",
    ),
    "nerve": Organ("", "Nerve", "MPZ PMP2 PRX PMP22", "PRX MPZ MBP PMP2 DRP2"),
    "testis": Organ("", "Testis", "PRM1 PRM2 TNP1"),
}
LYMPH_NODE = {
    "B cells Naive": 0.25,
    "B cells Memory": 0.2,
    "T_cells_c0_CD4+_CCR7": 0.2,
    "T_cells_c1_CD4+_IL7R": 0.08,
    "T_cells_c3_CD4+_Tfh_CXCL13": 0.04,
    "T_cells_c5_CD8+_GZMK": 0.06,
    "Plasmablasts": 0.01,
    "Myeloid_c11_cDC2_CD1C": 0.03,
    "Myeloid_c5_Macrophage_3_SIGLEC1": 0.04,
    "CAFs MSC iCAF-like s1": 0.05,
    "Endothelial ACKR1": 0.04,
}
"""Model-labelled shares of RNA, as there is no bulk lymph node to fit them to."""
BESIDE = {"coad": "coad", "read": "coad", "kirc": "kirc", "lihc": "lihc"}
"""Tissues that are the normals of a cohort, and so are left out with it."""
MARKERS, FEWEST_SAMPLES = 80, 4
LEAST_CPM, LEAST_FOLD = 20.0, 8.0
UNKNOWN_SD = 0.7
"""A marker's log SD between people, where one profile is all there is."""


@dataclass(frozen=True)
class Tissues:
    """Genes × samples."""

    normals: pd.DataFrame
    labels: pd.Series
    """The tissue of each of `normals`."""
    gtex: pd.DataFrame
    cell_states: pd.DataFrame
    pure: dict[str, pd.DataFrame]
    """Cancers without a host, by lineage."""

    def without(self, samples: pd.Index) -> "Tissues":
        return replace(self, normals=self.normals.drop(columns=samples), labels=self.labels.drop(samples))


def read_tissues(data: Path) -> Tissues:
    def read(folder: str, file: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
        table = by_symbol(data / folder / file)
        samples = pd.read_csv(data / folder / "samples.tsv", sep="\t", index_col=0)
        return table, samples.loc[table.columns, label]

    xenografts, lineages = read("pure/xenografts", "tumors.tsv.gz", "lineage")
    lines, kinds = read("pure/cell-lines", "tumors.tsv.gz", "kind")
    pure = {name: xenografts.loc[:, lineages == name] for name in lineages.unique()}
    gtex = by_symbol(data / "references" / "gtex_tissues.tsv.gz")
    return Tissues(
        *read("hosts/normal-tissues", "normals.tsv.gz", "tissue"),
        # In a row with a zero, the values have slid into other tissues' columns.
        gtex[(gtex > 0).all(axis=1)],
        by_symbol(data / "hosts" / "breast-cell-states" / "states.tsv.gz"),
        pure | {"cell lines": lines.loc[:, kinds == "solid cancer"]},
    )


def fit_organs(
    atlas_genes: pd.DataFrame, tissues: Tissues, cohorts: dict[str, TrainingCohort]
) -> pd.DataFrame:
    """By symbol: each organ's level in the atlas's CPM, and the `tissue_marker_` columns."""
    levels, sds, single = measure_organs(atlas_genes, tissues, cohorts)
    cancers = [purer_half(cohort) for cohort in cohorts.values()] + list(tissues.pure.values())
    in_cancers = pd.concat([quantile(in_cpm(table, atlas_genes), 0.75) for table in cancers], axis=1)
    markers = choose_markers(atlas_genes, levels, sds, in_cancers)
    markers["single"] = markers["organ"].isin(single).astype(float)
    markers["organ"] = levels.columns.get_indexer(markers["organ"])
    # A gene that was not measured in an organ is taken to be as low as in most others.
    usual = quantile(levels, 0.25).fillna(np.exp(atlas_genes["typical"]))
    profiles = levels.apply(lambda level: level.fillna(usual))
    return profiles.add_prefix("organ_").join(markers.add_prefix("tissue_marker_"))


def in_cpm(table: pd.DataFrame, atlas: pd.DataFrame) -> pd.DataFrame:
    return harmonised(table, atlas).reindex(atlas.index)


def quantile(table: pd.DataFrame, q: float) -> pd.Series:
    """Of each row's known values, without pandas' loop over rows."""
    ordered = np.sort(table.to_numpy(), axis=1)
    place = q * np.maximum(table.count(axis=1).to_numpy() - 1, 0)
    below, above = (ordered[np.arange(len(table)), side(place).astype(int)] for side in (np.floor, np.ceil))
    return pd.Series(below + (above - below) * (place % 1), table.index)


def purer_half(cohort: TrainingCohort) -> pd.DataFrame:
    from_dna = cohort.from_dna.dropna()
    return cohort.tumors[from_dna.index[from_dna >= from_dna.median()]]


def measure_organs(
    atlas: pd.DataFrame, tissues: Tissues, cohorts: dict[str, TrainingCohort]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Genes × organs: the level and its log SD, NaN where unmeasured. Also the organs with one profile."""
    normals = in_cpm(tissues.normals, atlas)
    left_out = [label for label, cancer in BESIDE.items() if cancer not in cohorts]
    pools = {
        name: in_cpm(cohort.normals, atlas)
        for name, cohort in cohorts.items()
        if cohort.normals.shape[1] and name not in BESIDE
    } | {label: normals.loc[:, tissues.labels == label] for label in set(tissues.labels) - set(left_out)}
    gtex = in_cpm(tissues.gtex, atlas)
    node = tissues.cell_states[list(LYMPH_NODE)] @ pd.Series(LYMPH_NODE)

    levels, sds, single = {}, {}, []
    for name, organ in ORGANS.items():
        pool = [pools[label] for label in organ.normals.split() if label in pools]
        count = 0
        if pool:
            samples = richest(pd.concat(pool, axis=1), organ.seeds.split())
            count, level = samples.shape[1], quantile(samples, 0.5)
            levels[name] = level.fillna(gtex[organ.gtex]) if organ.gtex else level
            # The SD is drawn towards the usual one, which is all that a single sample can say.
            squares = np.log(samples + 1).var(axis=1, ddof=0) * count
            sds[name] = np.sqrt((squares + 2 * UNKNOWN_SD**2) / (count + 1))
        elif organ.gtex or name == "lymph_node":
            levels[name] = gtex[organ.gtex] if organ.gtex else in_cpm(node.to_frame(), atlas)[0]
            sds[name] = levels[name] * 0 + UNKNOWN_SD
        if count < FEWEST_SAMPLES:
            single.append(name)
    return pd.DataFrame(levels), pd.DataFrame(sds), single


def richest(samples: pd.DataFrame, seeds: list[str]) -> pd.DataFrame:
    """The samples that are mostly this organ: a normal "stomach" can be muscle, or oesophagus."""
    amount = np.exp(np.log(samples.reindex(seeds) + 1).mean())
    return samples.loc[:, (amount >= amount.nlargest(2).mean() / 3).to_numpy()]


def choose_markers(
    atlas: pd.DataFrame, levels: pd.DataFrame, sds: pd.DataFrame, in_cancers: pd.DataFrame
) -> pd.DataFrame:
    """By gene: its one organ, its `rank` among the markers that name it, and whether cancers have `lost` it."""
    free = atlas["marker"].isna()
    elsewhere = pd.concat([in_cancers, atlas[list(COMPARTMENTS)]], axis=1)
    listed = {
        gene: name for name in levels for gene in f"{ORGANS[name].lost} {ORGANS[name].seeds}".split()
    } | {gene: name for name in levels for gene in ORGANS[name].seeds.split()}
    owner = pd.Series(listed).reindex(atlas.index).fillna(levels.fillna(0).idxmax(axis=1))

    found = []
    for name in levels:
        mine = atlas.index[free & (owner == name) & (levels[name] > LEAST_CPM / 4) & sds[name].notna()]
        level, others = levels.loc[mine, name], levels.loc[mine].drop(columns=name)
        seed = mine.isin(ORGANS[name].seeds.split())
        rivals = pd.concat([others, elsewhere.loc[mine]], axis=1).max(axis=1)
        # Muscle, fat and lymphocytes are part of other organs too, and are to be read there.
        rivals[seed] = in_cancers.loc[mine].max(axis=1)[seed]
        fold = level / (rivals + 1)
        merit = (np.log(fold.clip(upper=100)) + 0.2 * np.log(level) - 2 * sds.loc[mine, name])[
            (fold > LEAST_FOLD) & (level > LEAST_CPM)
        ]
        rank = merit.nlargest(MARKERS).rank(ascending=False, method="first")
        lost = pd.Series(1.0, mine.intersection(ORGANS[name].lost.split()))
        found.append(pd.DataFrame({"rank": rank, "lost": lost}).fillna({"lost": 0}).assign(organ=name))
    return pd.concat(found)


def main(data: Path) -> None:
    write_organs(fit_organs(shipped_atlas().genes, read_tissues(data), read_cohorts(data)))


def write_organs(organs: pd.DataFrame) -> None:
    """Two significant digits are well within the differences between people."""
    rounded = organs.round(1).map(lambda value: float(f"{value:.2g}")).rename_axis("symbol")
    rounded.to_csv(ORGANS_FILE, sep="\t", float_format="%g", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
