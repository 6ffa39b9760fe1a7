# Writes the files beside it: Rscript make.R. Made with R 4.2 and Bioconductor 3.16.
suppressMessages({library(DESeq2); library(Biobase); library(edgeR); library(Matrix)})

genes <- c("TP53", "EGFR", "CD3E", "COL1A1", "ACTB", "PTPRC")
samples <- c("T1", "T2", "T3", "N1")
counts <- matrix(100L * (1:24), 6, dimnames = list(genes, samples))
sheet <- data.frame(
  tissue = factor(c("tumor", "tumor", "tumor", "normal")), site = c("Zürich", NA, "Oslo", "Oslo"),
  age = c(61L, NA, 70L, 55L), smoker = c(TRUE, FALSE, NA, TRUE), seen = as.Date("2020-01-31") + 0:3,
  row.names = samples
)
unknown <- paste0("feature", 1:6)
renamed <- function(x, ids) `rownames<-`(x, ids)

saveRDS(counts, "matrix.rds")
saveRDS(t(counts) + 0, "turned.rds", compress = "xz", version = 2)
saveRDS(Matrix(counts, sparse = TRUE), "sparse.rds")
saveRDS(as.data.frame(counts), "frame.rds", compress = FALSE)
saveRDS(tibble::tibble(gene = factor(genes), length = 6:1, as.data.frame(counts)), "tibble.rds")
saveRDS(data.table::data.table(gene = genes, counts), "data_table.rds")
saveRDS(data.frame(gene = genes, counts)[c(6, 1:5), ], "sorted_frame.rds")
saveRDS(sheet, "sheet.rds")

experiment <- SummarizedExperiment(list(tpm = counts / 7, counts = counts), colData = sheet)
saveRDS(experiment, "experiment.rds")
ranges <- GRanges("1", IRanges(1:6, width = 9), gene_name = genes)
ranged <- SummarizedExperiment(list(unname(counts)), rowRanges = setNames(ranges, unknown), colData = sheet)
saveRDS(ranged, "ranged.rds")
saveRDS(estimateSizeFactors(DESeqDataSet(SummarizedExperiment(counts, colData = sheet), ~tissue)), "deseq.rds")
saveRDS(DGEList(renamed(counts, unknown), samples = sheet, genes = data.frame(Symbol = genes)), "edger.rds")

probes <- c("201746_at", "201983_s_at", "205456_at", "202310_s_at", "200801_x_at", "207238_s_at")
set <- ExpressionSet(renamed(counts, probes), AnnotatedDataFrame(sheet), annotation = "GPL96")
saveRDS(list(GSE1_series_matrix.txt.gz = set), "geoquery.rds")
features <- AnnotatedDataFrame(data.frame(ID = unknown, `Gene Symbol` = genes, row.names = unknown))
set <- ExpressionSet(renamed(counts, unknown), AnnotatedDataFrame(sheet), features)
save(set, file = "set.rda")

helper <- compiler::cmpfun(function(x) x + 1)
save(counts, sheet, helper, genes, file = "workspace.RData")
tumors <- counts[, 1:3]
normals <- counts[, 4, drop = FALSE]
save(tumors, normals, file = "two.RData")
saveRDS(lm(age ~ 1, sheet), "model.rds")

# Counts with a tissue's spread, and what DESeq2 makes of them.
set.seed(1)
level <- rlnorm(600, 5.5, 2.6)
reads <- matrix(rnbinom(3600, mu = outer(level, 4:9 / 6), size = 1 / (0.05 + 2 / level)), 600)
dimnames(reads) <- list(sprintf("ENSG%011d", 7 * 1:600 + 90000), paste0("S", 1:6))
stabilised <- function(...) round(varianceStabilizingTransformation(reads, ...), 5)
saveRDS(list(
  normalised = round(t(t(reads) / estimateSizeFactorsForMatrix(reads)), 3),
  vst = stabilised(), local = stabilised(fitType = "local"), rlog = round(rlog(reads), 3)
), "stabilised.rds", compress = "xz")

# Counts of real genes, less the silent ones. tximport gives each value a factor of its own, for its length.
set.seed(2)
atlas <- na.omit(read.delim("../../../../isopure_pm/data/atlas/genes.tsv.gz", row.names = 1)[c("typical", "length_effect")])
atlas <- atlas[sample(nrow(atlas), 3500), ]
level <- 30 * exp(atlas$typical + atlas$length_effect / 2)
reads <- matrix(rnbinom(4 * 3500, mu = level, size = 1 / (0.1 + 2 / level)), 3500)
dimnames(reads) <- list(rownames(atlas), paste0("S", 1:4))
imported <- DESeqDataSetFromMatrix(reads, data.frame(row.names = colnames(reads)), ~1)
normalizationFactors(imported) <- matrix(rlnorm(length(reads), 0, 0.1), nrow(reads))
kept <- reads[rowSums(reads >= 10) >= 2, ]
saveRDS(list(
  counts = kept, rlog = round(rlog(kept), 4), tximport = round(assay(varianceStabilizingTransformation(imported)), 4)
), "filtered.rds", compress = "xz")
