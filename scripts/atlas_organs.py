"""Fit the normal organs that biopsies hold: each one's profile, and the markers that its share is read from.

The profiles are fitted to normal tissue of the TCGA Research Network and the GTEx Consortium (some as
processed by Wang et al. 2018), and to the single cells of Wu et al. 2021. Markers are checked against TCGA's
tumours, the xenografts of Gao et al. 2015 and the Human Protein Atlas's cell lines.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from atlas_genes import WHOLE_GENOME, harmonised
from training_data import TrainingCohort, by_symbol

from isopure_pm.data.atlas import COMPARTMENTS


@dataclass(frozen=True)
class Organ:
    """Where an organ's profile comes from. The gene lists are model-labelled, and the data prune them."""

    normals: str
    """The tissues whose samples may hold it."""
    gtex: str | None
    """None for a layer that GTEx's profile mixes with others."""
    seeds: str
    """Genes that name it. They find its samples, and may be markers though a kind of cancer has them."""
    lost: str = ""
    """Genes that its cancers lose: those of its other cell types, and of terminal differentiation."""
    cancers: str = ""
    """Its own cancers, among the cohorts and the xenografts."""


ORGANS = {
    "liver": Organ(
        "lihc",
        "Liver",
        "ALB APOA2 APOC3 FGA FGB AHSG HRG HPX F9 CYP2C8 CYP2E1 SERPINC1",
        "CLEC4M CLEC4G CLEC1B FCN2 FCN3 STAB2 CRHBP OIT3 CD5L MARCO DNASE1L3 HAMP CYP1A2 MT1H MT1G MT1M MT1F "
        "MT1X MT1E IGFALS NAT2 C9 CXCL14 VIPR1 COLEC10 LCAT APOF",
        "lihc",
    ),
    "lung": Organ(
        "luad lusc",
        "Lung",
        "SFTPC SFTPA1 SFTPA2 AGER CLDN18 SFTPD SFTPB NAPSA",
        "CA4 TMEM100 FAM107A GPM6A EDNRB RTKN2 FHL1 CAV1 TCF21 CLIC5 ADH1B INMT FMO2 WIF1",
        "luad lusc lung",
    ),
    "brain": Organ(
        "gbm",
        "Brain",
        "SNAP25 SYT1 NRGN SLC17A7 CAMK2A SNCB STMN2 SYN1 MBP PLP1",
        "NEFM NEFL GABRA1 SLC12A5 GRIN1 SV2B VSNL1 SYN2 RBFOX3 CAMK2A SLC17A7 PACSIN1 CREG2 CCK",
        "gbm",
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
    "spleen": Organ(
        "",
        "Spleen",
        "CD5L STAB2 SPIC HBB HBA1 HBA2 CETP ITGAD LILRB5 VCAM1 MADCAM1 FCGR3B PPBP S100A12 DEFA3 KLRF1 CXCR1",
        "HBB HBA1 HBA2 CETP LILRB5 LYVE1 PGLYRP1 PADI4 ITGAD MADCAM1 VCAM1 S100A12",
    ),
    "lymph_node": Organ(
        "",
        None,
        "MS4A1 CD22 FCER2 TCL1A CR2 PAX5 BANK1 FCRL1 FCRL3 CXCR5 VPREB3 NIBAN3 SELL LTB TNFRSF13C CD37 FCMR "
        "SPIB CD52 P2RX5",
        "TCF7 IL7R CD40LG CD28 CCL21 FCER2 CR2 CAMK4 TRABD2A",
    ),
    "kidney": Organ(
        "kidney kirc kirp",
        "Kidney",
        "UMOD SLC12A1 KCNJ1 AQP2 KNG1 SLC12A3",
        "UMOD SLC12A1 KCNJ1 AQP2 KNG1 NPHS2 NPHS1 CLDN19 SLC12A3 EGF SFRP1 DUSP9 CALB1 SLC13A3",
        "kirc",
    ),
    "pancreas": Organ("", "Pancreas", "CPA1 CPA2 CPB1 CELA3A CTRB1 CTRC CEL GP2", cancers="paad"),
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
        "KRT5 KRT15 TP63 TRIM29 GSTM1 GSTP1 AOX1 SLC14A1 WFDC2 GPX2 SERPINA5 CYP4B1 DUOX1 OLFM4",
        "prad",
    ),
    "breast": Organ(
        "brca",
        "Breast",
        "SCGB2A2 SCGB1D2 ANKRD30A MUCL1 TFAP2B ELF5 SOX10 GABRP OXTR STAC2 PIP",
        "OXTR KIT SFRP1 KRT14 KRT17 PTN SAA1 ID4 TSHZ2",
        "brca breast",
    ),
    "colon": Organ(
        "coad read",
        None,
        "CA1 MS4A12 GUCA2A SLC26A3 CLCA4 AQP8 CEACAM7 ZG16",
        "CA1 MS4A12 GUCA2A GUCA2B CLCA4 AQP8 OTOP2 TMIGD1 BEST4 CA7 CA2 PYY CD177",
        "coad",
    ),
    "small_intestine": Organ("stad", None, "FABP2 APOA4 RBP2 ALPI SI DEFA5 DEFA6"),
    "stomach": Organ(
        "stad esca",
        None,
        "GKN1 GKN2 TFF1 TFF2 MUC5AC PSCA VSIG1 ANXA10 MUCL3 CAPN9",
        "GKN1 GKN2 CHGA SST ADH7 FCGBP",
    ),
    "gastric_glands": Organ("stad esca", None, "PGA3 PGA4 PGA5 LIPF ATP4A ATP4B CBLIF PGC"),
    "salivary_gland": Organ("salivary hnsc", None, "MUC7 ZG16B BPIFB2 CRISP3 SMR3B FDCSP"),
    "serous_glands": Organ("hnsc", None, "PRR4 PRB3 PRB4 PRH2 PRB1 PRB2 STATH LTF BPIFB1 LPO CST4"),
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
        "EMX2 HOXA11 HOXA10 HOXD10 HOXD11 WT1 HAND2 TCF23 ZCCHC12 JPH4 PGR",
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
WIDESPREAD = {
    "muscle",
    "fat",
    "smooth_muscle",
    "lymph_node",
    "squamous_mucosa",
    "stomach",
    "gastric_glands",
    "spleen",
    "uterus",
}
"""The cells of these occur in other organs too, which therefore do not count against their seeds."""
SEEDS_ONLY = {"lymph_node", "breast", "serous_glands"}
"""The data would pick artefacts of dissociation for the first, and fat and airway genes for the others."""
BESIDE = {"coad": "coad", "read": "coad", "kirc": "kirc", "lihc": "lihc"}
"""Tissues that are the normals of a cohort, and so are left out with it."""
MARKERS, FEWEST_SAMPLES = 99, 4
LEAST_CPM, LEAST_FOLD, USUAL_FOLD = 8.0, 4.0, 15.0
"""A marker's least level, and how far it is above its highest rival and above the usual cancer."""
USUAL_SD = 0.5
"""A marker's log SD between people, where one profile is all there is."""


@dataclass(frozen=True)
class Tissues:
    """Genes × samples."""

    normals: pd.DataFrame
    labels: pd.Series
    """The tissue of each of `normals`."""
    breast: pd.DataFrame
    """Normals with all their genes, which the cohort's lack."""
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
        by_symbol(data / "cohorts" / "tcga-brca-50" / "normals.tsv.gz"),
        # In each row with a zero (28% of them), the values are in the wrong tissues' columns.
        gtex[(gtex > 0).all(axis=1)],
        by_symbol(data / "hosts" / "breast-cell-states" / "states.tsv.gz"),
        pure | {"cell lines": lines.loc[:, kinds == "solid cancer"]},
    )


def fit_organs(
    atlas_genes: pd.DataFrame, tissues: Tissues, cohorts: dict[str, TrainingCohort]
) -> pd.DataFrame:
    """By symbol: each organ's level in the atlas's CPM, and the `tissue_marker_` columns.

    Those give a marker's `organ` (its place among the organs' columns), its `rank` among the genes that name
    the organ and among those that cancers have `lost`, its log `sd`, and whether the organ is known from a
    `single` profile.
    An organ with no data, such as the colon without its cohort, has no column.
    """
    organs = measure_organs(atlas_genes, tissues, cohorts)
    levels = pd.DataFrame({name: organ["level"] for name, organ in organs.items()})
    cancers = {name: purer_half(cohort) for name, cohort in cohorts.items()} | tissues.pure
    in_cancers = pd.DataFrame(
        {name: quantile(in_cpm(table, atlas_genes), 0.75) for name, table in cancers.items()}
    )
    markers = choose_markers(atlas_genes, levels, organs, in_cancers, list(cohorts))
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
) -> dict[str, pd.DataFrame]:
    """For each organ that has data, by gene: its `level` (NaN if unmeasured), its log `sd` between people,
    that with the `doubt` about the level added, and whether the organ is known from a `single` profile."""
    normals = in_cpm(tissues.normals, atlas)
    left_out = [label for label, cancer in BESIDE.items() if cancer not in cohorts]
    pools = {
        name: in_cpm(tissues.breast if name == "brca" else cohort.normals, atlas)
        for name, cohort in cohorts.items()
        if cohort.normals.shape[1] and name not in BESIDE
    } | {label: normals.loc[:, tissues.labels == label] for label in set(tissues.labels) - set(left_out)}
    gtex = in_cpm(tissues.gtex, atlas)

    single = {"sd": USUAL_SD, "doubt": USUAL_SD, "single": 1.0}
    found = {}
    for name, organ in ORGANS.items():
        pool = [pools[label] for label in organ.normals.split() if label in pools]
        if pool:
            found[name] = summarise(richest(pd.concat(pool, axis=1), organ), gtex.get(organ.gtex))
        elif organ.gtex:
            found[name] = pd.DataFrame({"level": gtex[organ.gtex]} | single)
        elif name == "lymph_node":
            found[name] = pd.DataFrame({"level": lymph_node(atlas, tissues.cell_states, cohorts)} | single)
    return found


def summarise(samples: pd.DataFrame, in_gtex: pd.Series | None) -> pd.DataFrame:
    count = samples.shape[1]
    # Near the mean, which keeps the total right where genes vary, but deaf to a stray tumour.
    level = sum(quantile(samples, q) for q in (0.15, 0.5, 0.85)) / 3
    # The SD is drawn towards the usual one, which is all that a single sample can say.
    squares = np.log(samples + 1).var(axis=1, ddof=0).fillna(USUAL_SD**2) * count
    doubt = variance = (squares + 2 * USUAL_SD**2) / (count + 1)
    if in_gtex is not None:
        # A level that a second study confirms is the safer.
        doubt = variance + (np.log((level + 1) / (in_gtex + 1)) ** 2 / 2).fillna(2 * USUAL_SD**2)
        level = np.sqrt(level * in_gtex).fillna(level).fillna(in_gtex)
    single = float(count < FEWEST_SAMPLES)
    return pd.DataFrame({"level": level, "sd": variance**0.5, "doubt": doubt**0.5, "single": single})


def amount(samples: pd.DataFrame, organ: Organ) -> pd.Series:
    return np.exp(np.log(samples.reindex(organ.seeds.split()) + 1).mean())


def richest(samples: pd.DataFrame, organ: Organ) -> pd.DataFrame:
    """The samples that are mostly this organ: a normal "stomach" can be muscle, or oesophagus."""
    found = amount(samples, organ)
    least = found.median() / 8 if organ.gtex else found.nlargest(2).mean() / 4
    return samples.loc[:, (found >= least).to_numpy()]


def lymph_node(atlas: pd.DataFrame, states: pd.DataFrame, cohorts: dict[str, TrainingCohort]) -> pd.Series:
    """Put together from single cells. Its markers are moved halfway to the bulk samples richest in them."""
    organ = ORGANS["lymph_node"]
    level = in_cpm((states[list(LYMPH_NODE)] @ pd.Series(LYMPH_NODE)).to_frame(), atlas)[0]
    tumors = [cohort.tumors for cohort in cohorts.values() if len(cohort.tumors) > WHOLE_GENOME]
    candidates = pd.concat(
        [in_cpm(table[(amount(table, organ) / table.sum()).nlargest(3).index], atlas) for table in tumors],
        axis=1,
    )
    genes = level.index.intersection(f"{organ.seeds} {organ.lost}".split())
    bulk = candidates.loc[genes, amount(candidates, organ).nlargest(3).index].median(axis=1)
    # Those samples hold other tissue too, so a node has at least their level.
    bulk *= max(1, (level[genes] / bulk).median())
    # Dissociation loses the cells that make some of these genes.
    level[genes] = np.fmax(np.sqrt(bulk * level[genes]), bulk / 1.5)
    return level


def choose_markers(
    atlas: pd.DataFrame,
    levels: pd.DataFrame,
    organs: dict[str, pd.DataFrame],
    in_cancers: pd.DataFrame,
    tumors: list[str],
) -> pd.DataFrame:
    """By gene: its one organ, and its ranks among the genes that name it and those that cancers lose."""
    listed = {gene: name for name in levels for gene in ORGANS[name].lost.split()}
    listed |= {gene: name for name in levels for gene in ORGANS[name].seeds.split()}
    owner = pd.Series(listed).reindex(atlas.index).fillna(levels.fillna(0).idxmax(axis=1))
    found = []
    for place, name in enumerate(levels):
        organ = ORGANS[name]
        mine = atlas.index[atlas["marker"].isna() & (owner == name) & (levels[name] > LEAST_CPM)]
        level, doubt, cancers = levels.loc[mine, name], organs[name].loc[mine, "doubt"], in_cancers.loc[mine]
        own = cancers.columns.intersection(organ.cancers.split())
        # Xenografts lack the genes of any stroma, so only tumours can say what is lost. An organ with no
        # list is held against all of them.
        against = own.intersection(tumors) if organ.lost else cancers.columns
        loss = level / (cancers[against].max(axis=1) + 1)
        cancers = cancers.drop(columns=own)
        normal = pd.concat([levels.loc[mine].drop(columns=name), atlas.loc[mine, list(COMPARTMENTS)]], axis=1)
        seed = mine.isin(organ.seeds.split())
        rival = np.fmax(
            normal.max(axis=1).mask(seed & (name in WIDESPREAD)),
            cancers.max(axis=1).mask(seed, quantile(cancers, 0.9)),
        )
        fold = level / (rival + 1)
        names = (fold > LEAST_FOLD) & (level > USUAL_FOLD * (quantile(cancers, 0.5) + 1))
        if name in SEEDS_ONLY:
            names &= seed
        merit = np.log(fold.clip(upper=50)) + 0.2 * np.log(level) - 3 * doubt
        listed_lost = mine.isin(organ.lost.split())
        lost = (loss > LEAST_FOLD) | (listed_lost & ~(loss < 2))
        lost_merit = np.log(loss.fillna(LEAST_FOLD).clip(upper=20)) + listed_lost - 3 * doubt
        ranks = {"rank": best(merit[names]), "lost": best(lost_merit[lost])}
        found.append(pd.DataFrame(ranks).join(organs[name][["sd", "single"]]).assign(organ=place))
    return pd.concat(found)


def best(merit: pd.Series) -> pd.Series:
    return merit.dropna().nlargest(MARKERS).rank(ascending=False, method="first")
