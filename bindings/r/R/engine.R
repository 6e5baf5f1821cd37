# Calls of the engine: their options, their progress, their errors and their results.

refuse <- function(cause, remedy, argument = NULL) {
  signal_failure(paste(cause, remedy, sep = "\n"), argument, is_input = TRUE)
}

signal_failure <- function(message, argument, is_input) {
  classes <- c(if (is_input) "rootward_input_error", "rootward_error")
  stop(errorCondition(message, argument = argument, class = classes))
}

# Gives `work` a function that shows notes and progress, and raises the engine's failure if it returns one.
listening <- function(progress, work) {
  shown <- ""
  show <- function(line) {
    if (line != shown) {
      message("\r", formatC(line, width = -nchar(shown)), if (line == "") "\r", appendLF = FALSE)
    }
    shown <<- line
  }
  on.exit(show(""))
  result <- work(function(notes, step) {
    for (note in notes) {
      show("")
      message(note)
    }
    if (isTRUE(progress) && length(step) > 0) show(step)
  })
  if (inherits(result, "rootward_failure")) {
    do.call(signal_failure, unclass(result))
  }
  result
}

# A matrix becomes a list of its rows. Only `NAME=VALUE` keeps its names.
plain_options <- function(options) {
  plain <- function(value) {
    if (is.matrix(value)) {
      value <- lapply(seq_len(nrow(value)), function(row) as.list(value[row, ]))
    }
    if (is.list(value)) {
      return(unname(lapply(value, plain)))
    }
    if (is.factor(value) || is.character(value)) enc2utf8(as.character(value)) else unname(value)
  }
  known <- .Call(C_options)
  assignments <- c(known$name[grepl("=", known$value, fixed = TRUE)], "priors")
  if (is.character(options[["out"]])) {
    options[["out"]] <- path.expand(options[["out"]])
  }
  Map(
    function(name, value) {
      keeps_names <- name %in% assignments && !is.null(names(value))
      stats::setNames(plain(value), if (keeps_names) enc2utf8(names(value)))
    },
    as.character(names(options)),
    options
  )
}

carry_out <- function(verb, inputs, options, progress) {
  options <- plain_options(options)
  handle <- listening(progress, function(listener) .Call(C_run, verb, inputs, options, listener))
  parts <- .Call(C_parts, handle)
  if (!is.null(parts$shortfall)) {
    warning(warningCondition(parts$shortfall, class = "rootward_convergence_warning"))
  }
  tables <- lapply(parts$tables[lengths(parts$tables) > 0], as_frame)
  tables <- number_nodes(
    tables,
    has_phylogeny = !any(c("series", "tracks") %in% c(names(inputs), names(tables)))
  )
  result <- c(parts$fields, tables)
  # This takes the place of their number.
  if (length(parts$draws) > 0) {
    result$draws <- parts$draws
  }
  if (length(parts$joint_draws) > 0) {
    result$joint_draws <- aperm(parts$joint_draws)
  }
  structure(
    result,
    class = c(paste0("rw_", parts$kind), "rw_result"),
    text = parts$text,
    handle = handle,
    summary = names(parts$tables)[1]
  )
}

as_frame <- function(columns) {
  frame <- list2DF(columns)
  if (names(frame)[1] == "parameter") {
    rownames(frame) <- frame$parameter
    frame$parameter <- NULL
  }
  frame
}

handle_of <- function(x) {
  if (!inherits(x, "rw_result")) {
    refuse("`x` is no result of Rootward", "Give what `rw_fit` or the like returns.", "x")
  }
  attr(x, "handle")
}
