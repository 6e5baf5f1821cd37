# A function for each verb of the command line.

analysis <- function(verb) {
  function(
    formula = NULL,
    data = NULL,
    tree = NULL,
    ...,
    series = NULL,
    tracks = NULL,
    progress = interactive()
  ) {
    options <- list(...)
    if (length(options) > sum(nzchar(names(options)))) {
      refuse("an option has no name", "Name each argument after `tree`, as in `model = \"ou\"`.")
    }
    if (is.null(data)) {
      data <- options[["traits"]]
    }
    is_series <- is.null(tree) && (!is.null(series) || !is.null(options[["time"]]))
    if (is_series && !is.null(series)) {
      data <- series
    }
    if (stats::is.ts(data)) {
      data <- data.frame(time = as.vector(stats::time(data)), x = unclass(data))
      options[["time"]] <- "time"
    }
    design <- if (!is.null(formula)) read_formula(formula, data, options)
    if (!is.null(design)) {
      data <- design$table
      options <- design$options
    }
    if (
      is_painted(tree) && verb != "inspect" && !any(c("painted", "regimes", "shifts") %in% names(options))
    ) {
      options[["painted"]] <- !identical(options[["model"]], "mk")
    }
    inputs <- c(
      list(
        tree = tree_input(tree),
        traits = if (!is_series) table_input(data, "data"),
        series = if (is_series) table_input(data, "series") else table_input(series, "series"),
        at = table_input(options[["at"]], "at")
      ),
      track_inputs(tracks)
    )
    options[c("traits", "at")] <- NULL
    result <- carry_out(verb, inputs[lengths(inputs) > 0], options, progress)
    attr(result, "labels") <- design$labels
    result
  }
}

rw_inspect <- analysis("inspect")
rw_loglik <- analysis("loglik")
rw_fit <- analysis("fit")
rw_sample <- analysis("sample")
rw_states <- analysis("states")
rw_compare <- analysis("compare")
rw_filter <- analysis("filter")

rw_simulate <- function(tree = NULL, ..., data = NULL, progress = interactive()) {
  analysis("simulate")(formula = NULL, data = data, tree = tree, ..., progress = progress)
}

rw_resume <- function(folder, threads = NULL, progress = interactive()) {
  carry_out("resume", list(), list(out = folder, threads = threads), progress)
}

rw_replay <- function(folder, threads = NULL, progress = interactive()) {
  carry_out("replay", list(), list(out = folder, threads = threads), progress)
}

rw_save <- function(x, folder, force = FALSE, no_report = FALSE) {
  options <- plain_options(list(out = folder, force = force, no_report = no_report))
  listening(FALSE, function(listener) .Call(C_save, handle_of(x), options, listener))
  invisible(folder)
}

rw_files <- function(x, report = FALSE) {
  listening(FALSE, function(listener) .Call(C_files, handle_of(x), isTRUE(report), listener))
}

rw_report <- function(x, file = tempfile("report", fileext = ".html")) {
  page <- rw_files(x, report = TRUE)[["report.html"]]
  if (is.null(page)) {
    refuse(
      "this kind of result has no report",
      "Those of `rw_fit`, `rw_sample` and `rw_states` have one.",
      "x"
    )
  }
  writeLines(page, file, sep = "", useBytes = TRUE)
  file
}

rw_options <- function() list2DF(.Call(C_options))
