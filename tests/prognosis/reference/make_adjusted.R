# Freezes survival's figures for the scores that make_reference.R froze. Run it in this folder, after that.
library(survival)
set.seed(2)
freeze <- function(table, name) write.table(table, gzfile(paste0(name, ".tsv.gz")), sep = "\t", quote = FALSE, row.names = FALSE)

scores <- read.delim("test_scores.tsv.gz")
patients <- data.frame(read.delim("test.tsv.gz")[1:3], score = scores$first.score, high = scores$first.high)
patients$main <- sub("[AB]", "", patients$stage)
patients$age <- round(62 + 6 * scale(patients$score)[, 1] + rnorm(150, 0, 8))
patients$smoking <- sample(c("current", "former", "never"), 150, replace = TRUE)
patients$age[c(3, 40, 77)] <- NA
patients$smoking[c(40, 101)] <- NA
freeze(patients[c("age", "smoking")], "test_covariates")

figures <- function(name, adjusted_for, rows) {
  rows <- rows[complete.cases(rows[c("time", adjusted_for)]), ]
  rows$per_sd <- rows$score / sd(rows$score)
  fit <- function(term) coxph(reformulate(c(term, adjusted_for), "Surv(time, event)"), rows, x = TRUE, eps = 1e-11)
  groups <- fit("high")
  score <- fit("per_sd")
  index <- concordance(Surv(time, event) ~ score, rows, reverse = TRUE)
  margin <- qnorm(0.975) * sqrt(index$var)
  log_rank <- survdiff(Surv(time, event) ~ high, rows)$chisq
  ratio <- function(model, names) setNames(as.list(c(summary(model)$conf.int[1, -2], summary(model)$coefficients[1, 5])), names)
  if (name == "stage and covariates") {
    freeze(data.frame(term = names(coef(groups)), hazard_ratio = exp(coef(groups)), wald_p = summary(groups)$coefficients[, 5],
                      proportional_hazards_p = rep(head(cox.zph(groups)$table[, "p"], -1), lengths(groups$assign))), "test_terms")
  }
  data.frame(name, patients = nrow(rows), ratio(groups, c("hazard_ratio", "lower", "upper", "wald_p")),
             ratio(score, c("hazard_ratio_per_sd", "per_sd_lower", "per_sd_upper", "per_sd_p")),
             c_index = index$concordance, c_index_lower = index$concordance - margin, c_index_upper = index$concordance + margin,
             log_rank_chi_square = log_rank, log_rank_p = pchisq(log_rank, 1, lower.tail = FALSE),
             proportional_hazards_p = cox.zph(groups)$table["high", "p"],
             proportional_hazards_global_p = cox.zph(groups)$table["GLOBAL", "p"],
             per_sd_proportional_hazards_p = cox.zph(score)$table["per_sd", "p"])
}
freeze(rbind(figures("unadjusted", NULL, patients),
             figures("stage and covariates", c("main", "age", "smoking"), patients),
             figures("stage IB", c("age", "smoking"), patients[patients$stage == "IB", ]),
             figures("tied", "age", transform(patients, time = ceiling(time / 12), score = round(score, 1)))), "test_adjusted")
