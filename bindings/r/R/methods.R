# The methods that R's models have.

print.rw_result <- function(x, max_lines = 100, ...) {
  lines <- strsplit(attr(x, "text"), "\n", fixed = TRUE)[[1]]
  half <- max_lines %/% 2
  if (length(lines) > max_lines) {
    lines <- c(lines[seq_len(half)], "...", rev(rev(lines)[seq_len(half)]))
  }
  writeLines(lines)
  invisible(x)
}

summary.rw_result <- function(object, ...) {
  name <- attr(object, "summary")
  if (inherits(object, "rw_loglik")) {
    data.frame(unclass(object)[intersect(c("loglik", "error"), names(object))])
  } else if (is.na(name)) {
    unlist(unclass(object)[c("digest", "converged")])
  } else if (name == "parameters") {
    parameter_table(object)
  } else {
    object[[name]]
  }
}

summary.rw_fit <- function(object, ...) {
  table <- parameter_table(object)
  is_tested <- if (is.null(table[["se"]])) logical(nrow(table)) else !is.na(table$se)
  tested <- table[is_tested, , drop = FALSE]
  coefficients <- if (any(is_tested)) {
    matrix(
      c(tested$estimate, tested$se, tested$estimate / tested$se, tested$p),
      ncol = 4,
      dimnames = list(rownames(tested), c("Estimate", "Std. Error", "t value", "Pr(>|t|)"))
    )
  }
  others <- table[!is_tested, intersect(c("estimate", "lower", "upper", "unit"), names(table)), drop = FALSE]
  shown <- c(
    "model",
    "columns",
    "converged",
    "loglik",
    "aic",
    "observations",
    "r2",
    "terms",
    "tests",
    "signal"
  )
  fields <- unclass(object)[intersect(shown, names(object))]
  fields$columns <- relabelled(fields$columns, object)
  if (!is.null(fields[["terms"]])) {
    fields$terms[1:2] <- lapply(fields$terms[1:2], relabelled, object)
  }
  structure(c(list(coefficients = coefficients, parameters = others), fields), class = "rw_summary")
}

print.rw_summary <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat(sprintf("Fit of %s for %s, on %s values\n", x$model, toString(x$columns), x$observations))
  if (!x$converged) {
    cat("NOT CONVERGED\n")
  }
  if (!is.null(x[["coefficients"]])) {
    cat("\nCoefficients:\n")
    stats::printCoefmat(x$coefficients, digits = digits, ...)
  }
  headings <- c(parameters = "Other parameters", terms = "Tests of terms", tests = "Likelihood-ratio tests")
  for (name in intersect(names(headings), names(x))) {
    if (nrow(x[[name]]) > 0) {
      cat("\n", headings[[name]], ":\n", sep = "")
      print(x[[name]], digits = digits, row.names = name == "parameters")
    }
  }
  numbers <- unlist(list(
    `Log-likelihood` = x$loglik,
    AIC = x$aic,
    `R-squared` = x[["r2"]],
    K = x[["signal"]]$k
  ))
  cat("\n", paste(names(numbers), signif(numbers, digits + 2), sep = ": ", collapse = ", "), "\n", sep = "")
  invisible(x)
}

relabelled <- function(names, object) {
  labels <- c(attr(object, "labels"), character())[names]
  ifelse(is.na(unname(labels)), names, labels)
}

# With the names that `lm` would give the coefficients of a formula.
parameter_table <- function(object) {
  table <- object[["parameters"]]
  if (!is.data.frame(table)) {
    refuse("this result has no table of free parameters", "`summary` gives its main table.", "object")
  }
  labels <- attr(object, "labels")
  names <- rownames(table)
  is_mean <- grepl("^(root|theta|beta)(\\[|$)", names)
  if (!is.null(labels)) {
    names[names == if ("theta" %in% names) "theta" else "root"] <- "(Intercept)"
    relabel <- function(name) {
      own <- labels[strsplit(sub("^beta\\[(.*)\\]$", "\\1", name), "*", fixed = TRUE)[[1]]]
      if (anyNA(own)) name else paste(own, collapse = ":")
    }
    is_slope <- startsWith(names, "beta[")
    names[is_slope] <- vapply(names[is_slope], relabel, "")
  }
  rownames(table) <- make.unique(names)
  structure(table, coefficients = rownames(table)[if (!is.null(labels) && any(is_mean)) is_mean else TRUE])
}

coef.rw_result <- function(object, all = FALSE, ...) {
  table <- parameter_table(object)
  estimates <- stats::setNames(table[[intersect(c("estimate", "mean"), names(table))]], rownames(table))
  if (all) estimates else estimates[attr(table, "coefficients")]
}

confint.rw_result <- function(object, parm, level = 0.95, ...) {
  if (!isTRUE(all.equal(level, 0.95))) {
    refuse("`level` can only be 0.95", "For another, take quantiles of `as.mcmc(rw_sample(...))`.", "level")
  }
  table <- parameter_table(object)
  if (is.null(table[["lower"]])) {
    refuse("this result has no intervals", "Leave out `no_intervals`.", "object")
  }
  coefficients <- attr(table, "coefficients")
  parm <- if (missing(parm)) {
    coefficients
  } else if (is.character(parm)) {
    parm
  } else {
    coefficients[parm]
  }
  if (!all(parm %in% rownames(table))) {
    refuse("`parm` names no parameter", sprintf("Choose from %s.", toString(rownames(table))), "parm")
  }
  ends <- cbind(`2.5 %` = table$lower, `97.5 %` = table$upper)
  rownames(ends) <- rownames(table)
  ends[parm, , drop = FALSE]
}

logLik.rw_fit <- function(object, ...) {
  free <- NROW(object[["parameters"]]) - length(object$derived)
  structure(object$loglik, df = free, nobs = object$observations, class = "logLik")
}

logLik.rw_loglik <- function(object, ...) structure(object$loglik, df = 0, class = "logLik")

nobs.rw_fit <- function(object, ...) object$observations

residuals.rw_fit <- function(object, type = c("response", "normalized"), ...) {
  per_value(object, if (match.arg(type) == "response") "residual" else "standardised")
}

fitted.rw_fit <- function(object, ...) per_value(object, "fitted")

# One column of the residuals. With several traits, the names are those of the tip and the trait.
per_value <- function(object, column) {
  table <- object[["residuals"]]
  if (is.null(table)) {
    refuse("this fit has no residuals", "Normal data on one tree or on a series have them.", "object")
  }
  names <- if (length(object$columns) > 1) paste(table$name, table$column, sep = ":") else table$name
  stats::setNames(table[[column]], names)
}

as.mcmc.list.rw_result <- function(x, ...) {
  draws <- x[["draws"]]
  if (!is.list(draws)) {
    refuse("this result has no draws", "Use `rw_sample`.", "x")
  }
  thin <- if (is.null(x[["thin"]])) 1 else x$thin
  chain <- function(number) {
    columns <- do.call(cbind, lapply(draws, function(own) own[, number]))
    # Only `rw_states` leaves the derived quantities out of its table.
    shown <- rownames(parameter_table(x))
    colnames(columns)[seq_along(shown)] <- shown
    coda::mcmc(columns, thin = thin)
  }
  coda::mcmc.list(lapply(seq_len(ncol(draws[[1]])), chain))
}

as.mcmc.rw_result <- function(x, ...) coda::mcmc(as.matrix(as.mcmc.list(x)))
