# Usage: Rscript peers.R glmnet|maxnet PROBLEMS ANSWERS

# Q′ as a Poisson lasso on every class and point, with an unpenalised intercept for each class.
with_glmnet <- function(P) {
  n <- nrow(P$features)
  n_classes <- length(P$classes)
  A <- diag(n_classes)
  widths <- P$class_widths
  if (length(P$groups)) {
    pooled <- sweep(P$membership, 2, P$counts, "*")
    A <- rbind(A, pooled / rowSums(pooled))
    widths <- rbind(widths, P$group_widths)
  }
  widths <- as.numeric(t(widths))
  kept <- is.finite(widths)
  base <- rep_len(if (is.null(P$base)) 1 else t(P$base), n * n_classes)
  share <- unlist(lapply(P$samples, function(rows) tabulate(unlist(rows) + 1, n) / length(rows)))
  # glmnet wants two columns or more, and ignores the last of these, which is constant.
  intercepts <- cbind(kronecker(diag(n_classes), rep(1, n))[, -1, drop = FALSE], 0)
  x <- cbind(kronecker(t(A) / P$importance, P$features)[, kept, drop = FALSE], intercepts)
  costs <- c(widths[kept], rep(0, n_classes))
  weights <- rep(P$importance, each = n)[base > 0]
  # It rescales the penalty factors to mean 1, and is meant to follow a path down to its target.
  path <- unique(mean(costs) / sum(weights) * 10^seq(2, 0, length.out = 10))
  fit <- glmnet::glmnet(
    x[base > 0, ], share[base > 0], family = "poisson", weights = weights,
    offset = log(base[base > 0]), standardize = FALSE, lambda = path,
    penalty.factor = if (any(costs > 0)) costs else costs + 1
  )
  stopifnot(fit$jerr == 0, length(fit$lambda) == length(path))
  w <- numeric(length(widths))
  w[kept] <- fit$beta[seq_len(sum(kept)), length(path)]
  list(coef = t(A) %*% matrix(w, nrow(A), byrow = TRUE) / P$importance)
}

with_maxnet <- function(P) {
  records <- unlist(P$samples) + 1
  data <- as.data.frame(P$features[c(records, seq_len(nrow(P$features))), ])
  present <- rep(1:0, c(length(records), nrow(P$features)))
  fit <- maxnet::maxnet(
    present, data, maxnet::maxnet.formula(present, data, classes = "l"),
    regfun = function(p, m) P$class_widths[1, ], addsamplestobackground = FALSE
  )
  list(coef = fit$beta[, ncol(fit$beta)])
}

arguments <- commandArgs(trailingOnly = TRUE)
solver <- list(glmnet = with_glmnet, maxnet = with_maxnet)[[arguments[1]]]
invisible(loadNamespace(arguments[1]))
for (name in list.files(arguments[2])) {
  path <- file.path(arguments[2], name)
  problem <- jsonlite::read_json(path, simplifyVector = TRUE)
  problem$samples <- jsonlite::read_json(path)$samples
  seconds <- system.time(
    answer <- tryCatch(suppressWarnings(solver(problem)), error = function(e) list(status = "failed"))
  )
  answer$seconds <- seconds[["user.self"]] + seconds[["sys.self"]]
  jsonlite::write_json(answer, file.path(arguments[3], name), digits = NA, auto_unbox = TRUE)
}
