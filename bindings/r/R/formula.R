# A formula as columns of a table, and the options that name them.

# Returns the `table`, the `options`, and R's `labels` of the engine's columns and terms.
read_formula <- function(formula, data, options) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    refuse(
      "`formula` has no response",
      "Write it as in `size ~ 1`. Without one, name `data` and `tree`.",
      "formula"
    )
  }
  if (is.character(data) && !is.matrix(data)) {
    refuse(
      "a formula needs `data` in memory",
      "Read the file first, or give `columns` and no formula.",
      "data"
    )
  }
  for (name in intersect(names(options), c("columns", "predictors"))) {
    refuse(sprintf("`%s` cannot be used with a formula", name), "Leave one of the two out.", name)
  }
  if (!is.null(data)) {
    data <- as.data.frame(data, optional = TRUE)
  }
  terms <- stats::terms(formula, data = data)
  if (!is.null(attr(terms, "offset"))) {
    refuse(
      "`formula` has an offset",
      "Make it a predictor, and give its slope the value 1 with `fix`.",
      "formula"
    )
  }
  variables <- read_variables(terms, data)
  responses <- Filter(function(own) own$is_response, variables)
  predictors <- Filter(function(own) !own$is_response, variables)

  table <- if (is.null(data)) list(attr(variables, "keys")) else table_columns(data, "data")
  is_whole <- attr(terms, "intercept") == 1 &&
    all(attr(terms, "factors") < 2) &&
    all(vapply(predictors, function(own) NCOL(own$values) == 1, TRUE))
  design <- if (is_whole) whole_terms(terms, variables, options) else matrix_terms(terms, predictors, options)
  for (own in c(responses, design$variables)) {
    table[[own$name]] <- own$values
  }

  options <- design$options
  options$columns <- names_of(responses)
  options$log <- c(
    options[["log"]],
    names_of(Filter(function(own) own$is_log, c(responses, design$variables)))
  )
  first <- responses[[1]]$values
  if (is.factor(first) && length(responses) == 1 && is.null(options[["states"]])) {
    is_discrete <- any(c(options[["model"]], options[["family"]]) %in% c("mk", "bernoulli", "threshold"))
    if (is_discrete) options$states <- levels(droplevels(first))
  }
  labels <- c(
    design$labels,
    stats::setNames(vapply(responses, function(own) own$label, ""), names_of(responses))
  )
  list(table = Filter(Negate(is.null), table), options = options, labels = labels)
}

names_of <- function(variables) vapply(variables, function(own) own$name, "", USE.NAMES = FALSE)

# These signs have a meaning in the names of the engine's parameters.
column_name <- function(label) gsub("[][*,=]", "_", label)

is_call_of <- function(expression, name) is.call(expression) && identical(expression[[1]], as.name(name))

# The engine takes the logarithm of a column itself, since R's has other bits on other machines.
read_variables <- function(terms, data) {
  expressions <- as.list(attr(terms, "variables"))[-1]
  responses <- if (is_call_of(expressions[[1]], "cbind")) as.list(expressions[[1]])[-1] else expressions[1]
  is_used <- if (length(attr(terms, "factors")) > 0) rowSums(attr(terms, "factors"))[-1] > 0
  expressions <- c(responses, expressions[-1][is_used])
  keys <- if (is.character(attr(data, "row.names"))) rownames(data)
  variable <- function(expression, is_response) {
    is_log <- is_call_of(expression, "log") &&
      length(expression) == 2 &&
      is.name(expression[[2]]) &&
      !any(vapply(expressions, identical, TRUE, expression[[2]]))
    source <- if (is_log) expression[[2]] else expression
    values <- eval(source, data, environment(terms))
    if (is.null(data) && is.null(keys)) {
      keys <<- names(values)
    }
    # Vectors from outside the data are matched by their names, where they have them.
    if (any(keys %in% names(values))) {
      values <- values[match(keys, names(values))]
    }
    list(
      name = column_name(if (is.name(source)) as.character(source) else deparse1(source)),
      label = deparse1(expression, backtick = TRUE),
      values = values,
      is_log = is_log,
      is_response = is_response
    )
  }
  variables <- unname(Map(variable, expressions, seq_along(expressions) <= length(responses)))
  if (any(vapply(variables[seq_along(responses)], function(own) NCOL(own$values) > 1, TRUE))) {
    refuse("the response of `formula` is a matrix", "Name its columns, as in `cbind(a, b) ~ 1`.", "formula")
  }
  structure(variables, keys = keys)
}

# Where each interaction has its margins, the engine makes the contrasts, and can test each term.
whole_terms <- function(terms, variables, options) {
  predictors <- Filter(function(own) !own$is_response, variables)
  rows <- vapply(predictors, function(own) own$label, "")
  joined <- function(term) paste(names_of(predictors[attr(terms, "factors")[rows, term] > 0]), collapse = "*")
  options$predictors <- vapply(attr(terms, "term.labels"), joined, "", USE.NAMES = FALSE)

  given <- options[["reference"]]
  given <- if (is.null(names(given))) as.character(given) else paste0(names(given), "=", given)
  is_complete <- do.call(stats::complete.cases, lapply(variables, function(own) own$values))
  labels <- character()
  for (own in predictors) {
    if (is.factor(own$values) || is.character(own$values) || is.logical(own$values)) {
      levels <- levels(factor(own$values))
      labels[paste0(own$name, ":", levels)] <- paste0(own$label, levels)
      first <- c(levels(factor(own$values[is_complete])), levels)[1]
      if (!any(startsWith(given, paste0(own$name, "=")))) given <- c(given, paste0(own$name, "=", first))
    }
  }
  options$reference <- given
  labels[options$predictors] <- attr(terms, "term.labels")
  list(variables = predictors, options = options, labels = labels)
}

# Any other design is R's own matrix, with a predictor for each column.
matrix_terms <- function(terms, predictors, options) {
  values <- lapply(predictors, function(own) if (own$is_log) log(own$values) else own$values)
  formula <- stats::reformulate(c("1", attr(terms, "term.labels")), intercept = attr(terms, "intercept") == 1)
  columns <- list()
  if (length(values) > 0) {
    names(values) <- vapply(predictors, function(own) sub("^`(.*)`$", "\\1", own$label), "")
    rows <- seq_len(NROW(values[[1]]))
    frame <- structure(values, class = "data.frame", row.names = rows, terms = stats::terms(formula))
    matrix <- stats::model.matrix(formula, droplevels(frame))
    columns <- asplit(matrix[, attr(matrix, "assign") > 0, drop = FALSE], 2)
  }
  names <- make.unique(column_name(as.character(names(columns))))
  options$predictors <- names
  if (attr(terms, "intercept") == 0) {
    intercept <- if (identical(options[["model"]], "ou")) "theta" else "root"
    given <- options[["fix"]]
    options$fix <- if (is.character(given) && is.null(names(given))) {
      c(given, paste0(intercept, "=0"))
    } else {
      c(as.list(given), stats::setNames(list(0), intercept))
    }
  }
  variable <- function(name, values) list(name = name, values = as.vector(values), is_log = FALSE)
  list(
    variables = Map(variable, names, columns),
    options = options,
    labels = stats::setNames(names(columns), names)
  )
}
