# isopure-pm from R, in place of ISOpureR's ISOpure.step1.CPE and ISOpure.step2.PPE. Needs only base R.
#
# tumors, normals: genes x samples, as matrices or data frames. Without row names, genes are matched by order.
# origins:         candidate tissues of origin, which ISOpureR calls PP.
# model:           "isopure" is the published model; "auto" chooses one for the data.
# options:         further arguments of `isopure-pm fit`, such as c("--threads", "4").
# out:             a folder that keeps the whole result and its report. By default nothing is kept.
# command:         how to start isopure-pm, if it is not on the PATH.
#
# Returns a list: alphapurities, a named vector; cc_cancerprofiles and normal_profiles, genes x tumours;
# theta, tumours x components; and purity, the table purity.tsv.
isopure_pm <- function(tumors, normals, origins = NULL, model = "isopure", options = character(),
                       out = NULL, command = "isopure-pm") {
  scratch <- tempfile("isopure-pm")
  dir.create(scratch)
  on.exit(unlink(scratch, recursive = TRUE))
  if (is.null(out)) {
    out <- file.path(scratch, "fit")
    options <- c(options, "--no-report")
  }

  write_input <- function(values, name) {
    values <- as.matrix(values)
    if (is.null(rownames(values))) {
      if (nrow(values) != nrow(tumors)) stop("Without row names, every matrix needs the same genes in order.")
      rownames(values) <- paste0("gene", seq_len(nrow(values)))
    }
    if (is.null(colnames(values))) colnames(values) <- paste0(name, seq_len(ncol(values)))
    path <- file.path(scratch, paste0(name, ".csv"))
    write.csv(values, path, fileEncoding = "UTF-8")
    path
  }
  arguments <- c(
    command[-1], "fit", write_input(tumors, "tumor"), write_input(normals, "normal"),
    if (!is.null(origins)) c("--origins", write_input(origins, "origin")),
    "--model", model, "--out", path.expand(out), options
  )
  if (system2(command[1], shQuote(arguments)) != 0) stop("isopure-pm failed; its message is above.")

  # The tables put an apostrophe before a name that a spreadsheet would run as a formula.
  unguard <- function(names) sub("^'(?='*\\s*[-=+@])", "", names, perl = TRUE)
  read_output <- function(name) {
    # As text first, so that names such as 001 and NA stay as they are.
    cells <- read.delim(file.path(out, name),
      colClasses = "character", na.strings = character(), check.names = FALSE, encoding = "UTF-8"
    )
    table <- type.convert(cells[-1], as.is = TRUE)
    dimnames(table) <- list(unguard(cells[[1]]), unguard(names(cells)[-1]))
    table
  }
  purity <- read_output("purity.tsv")
  list(
    alphapurities = setNames(purity$purity, rownames(purity)),
    cc_cancerprofiles = as.matrix(read_output("cancer_profiles.tsv")),
    normal_profiles = as.matrix(read_output("normal_profiles.tsv")),
    theta = as.matrix(read_output("composition.tsv")),
    purity = purity
  )
}
