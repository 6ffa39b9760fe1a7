# Regenerates glmnet.json.gz. Run from this folder: Rscript glmnet.R
suppressMessages({library(glmnet); library(jsonlite)})
set.seed(1)
n <- 40; p <- 120
y <- rep(0:1, c(23, 17))
x <- matrix(rnorm(n * p), n) + rnorm(n) %o% rnorm(p, sd = 0.7)
x[, 1:8] <- x[, 1:8] + y
x <- round(sweep(x, 2, runif(p, 0.5, 2), "*") + 5, 2)
folds <- rep_len(1:5, n)
case <- function(alpha, standardize, columns) {
  path <- glmnet(x[, 1:columns], y, "binomial", alpha = alpha, standardize = standardize, thresh = 1e-13)
  cv <- cv.glmnet(x[, 1:columns], y, family = "binomial", alpha = alpha, standardize = standardize,
                  foldid = folds, lambda = path$lambda, thresh = 1e-13)
  steps <- c(5, 25, length(path$lambda))
  list(alpha = alpha, standardize = standardize, columns = columns, lambdas = path$lambda, steps = steps - 1,
       coefficients = t(as.matrix(coef(path))[, steps]), deviance = cv$cvm, best = cv$index[1] - 1)
}
cases <- list(case(1, TRUE, p), case(0.5, TRUE, p), case(0.5, FALSE, p), case(0.1, TRUE, p),
              case(0, TRUE, p), case(0, TRUE, 10), case(0.5, TRUE, 3))
out <- gzfile("glmnet.json.gz", "w")
writeLines(toJSON(list(version = as.character(packageVersion("glmnet")), x = x, y = y, folds = folds,
                       cases = cases), digits = I(8), auto_unbox = TRUE), out)
close(out)
