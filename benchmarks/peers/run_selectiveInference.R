# Time R's selectiveInference. Arguments and output are as in driver.py.
# All but groupfsInf always compute 90% intervals.

suppressPackageStartupMessages(library(selectiveInference))

workloads <- list(
  stepwise = function(x, y) fsInf(fs(x, y, maxsteps = 8), sigma = 1, k = 8, type = "all"),
  lar = function(x, y) larInf(lar(x, y, maxsteps = 8), sigma = 1, k = 8, type = "all"),
  grouped = function(x, y) {
    groups <- (seq_len(ncol(x)) + 3) %/% 4
    # groupfs subtracts one mean per group, which is not the same as fitting an intercept.
    x <- scale(x, scale = FALSE)
    groupfsInf(groupfs(x, y, groups, maxsteps = 8, sigma = 1), verbose = FALSE)
  },
  lasso = function(x, y) {
    fit <- glmnet(x, y, lambda = 0.25, standardize = FALSE, thresh = 1e-12)
    # Its loss is RSS / 2, where glmnet's and scikit-learn's is RSS / (2 n).
    result <- fixedLassoInf(x, y, as.numeric(fit$beta), 0.25 * nrow(x), sigma = 1)
    # condition="path" also fixes the estimate's sign: a region that crosses 0 is another event.
    result$pv[result$vlo < 0] <- NaN
    result
  }
)

timed <- function(table) {
  x <- table[, -1]
  y <- table[, 1]
  calls <- 0
  start <- Sys.time()
  repeat {
    result <- analyse(x, y)
    calls <- calls + 1
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    if (seconds >= 0.2) break
  }
  sprintf(
    '{"seconds": %g, "terms": [%s], "pvalues": [%s]}',
    seconds / calls, toString(result$vars - 1), toString(result$pv)
  )
}

arguments <- commandArgs(trailingOnly = TRUE)
analyse <- workloads[[arguments[1]]]
tables <- lapply(arguments[-1], function(path) as.matrix(read.csv(path, header = FALSE)))
invisible(timed(tables[[1]]))  # warm-up
runs <- vapply(tables, timed, "")
cat(sprintf(
  '{"version": "%s", "runs": [%s]}\n', packageVersion("selectiveInference"), toString(runs)
))
