# Write a fitted maxnet model as a problem file and an answer file, for `hme-cvx certify`.
# Give p, data, f and addsamplestobackground as you gave them to maxnet(). This needs jsonlite.
write_maxnet <- function(model, p, data, f = maxnet::maxnet.formula(p, data),
                         addsamplestobackground = TRUE,
                         problem = "problem.json", answer = "answer.json") {
  presences <- which(p == 1)
  space <- which(p == 0)
  # maxnet compares rows through apply(), which first makes the table into a matrix.
  keys <- function(rows) {
    cells <- unname(as.matrix(data[rows, , drop = FALSE]))
    if (is.numeric(cells)) cells[] <- sprintf("%a", as.double(cells))
    apply(cells, 1, paste, collapse = "\r")
  }
  records <- match(keys(presences), keys(space))
  added <- presences[is.na(records) & addsamplestobackground]
  records[presences %in% added] <- length(space) + seq_along(added)
  space <- c(space, added)

  features <- stats::model.matrix(f, data)
  coef <- model$beta[, ncol(model$beta)]
  if (!identical(colnames(features), names(coef))) {
    stop("f and data do not give this model's features. Give those that maxnet() was given")
  }
  points <- features[space, , drop = FALSE]
  if (!isTRUE(all.equal(-log(sum(exp(points %*% coef))), model$alpha))) {
    stop("p, data and addsamplestobackground do not give this model's background")
  }
  numeric <- names(data)[!vapply(data, is.factor, TRUE)]
  means <- colMeans(data[presences, numeric, drop = FALSE])
  if (!isTRUE(all.equal(unname(means), unname(model$samplemeans[seq_along(numeric)])))) {
    stop("p and data do not give this model's presences")
  }

  fields <- list(
    format = "hme-cvx-problem", version = 1, classes = I("species"),
    feature_names = I(names(coef)), class_widths = t(unname(model$penalty.factor)),
    counts = I(length(presences)), means = t(unname(colMeans(features[presences, , drop = FALSE])))
  )
  if (!anyNA(records) && all(points[records, ] == features[presences, ])) {
    fields <- c(fields, list(first_row = 1, samples = list(I(records))))
  }
  write <- function(fields, path) {
    draft <- tempfile(tmpdir = dirname(path))
    on.exit(unlink(draft))
    jsonlite::write_json(fields, draft, digits = I(17), auto_unbox = TRUE)
    stopifnot(file.rename(draft, path))
  }
  write(c(fields, list(features = unname(points))), problem)
  write(list(format = "hme-cvx-answer", version = 1, solver = "maxnet", coef = t(unname(coef))), answer)
  invisible(c(problem, answer))
}
