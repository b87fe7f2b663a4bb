# Plain maxent by L-BFGS-B. Usage: Rscript solver.R PROBLEMS ANSWERS
folders <- commandArgs(trailingOnly = TRUE)
dir.create(folders[2], showWarnings = FALSE)
for (name in list.files(folders[1])) {
  problem <- jsonlite::read_json(file.path(folders[1], name), simplifyVector = TRUE)
  unit <- pmax(apply(problem$features, 2, sd), 1e-12)
  f <- scale(problem$features, center = problem$means[1, ], scale = unit)
  width <- rep(problem$class_widths[1, ] / unit, 2)
  lambda <- function(parts) head(parts, ncol(f)) - tail(parts, ncol(f))
  score <- function(parts) drop(f %*% lambda(parts))
  mass <- function(parts) exp(score(parts) - max(score(parts)))
  loss <- function(parts) log(sum(mass(parts))) + max(score(parts)) + sum(width * parts)
  gradient <- function(parts) {
    residual <- drop(mass(parts) %*% f) / sum(mass(parts))
    c(residual, -residual) + width
  }
  fit <- optim(0 * width, loss, gradient, method = "L-BFGS-B", lower = 0,
               control = list(factr = 1, maxit = 10000))
  jsonlite::write_json(list(coef = lambda(fit$par) / unit), file.path(folders[2], name), digits = NA)
}
