# Tables and tracks as the engine's inputs.

# Errors call it `name`. Text with several lines is what a file would hold.
file_input <- function(text, name, is_content = grepl("\n", text, fixed = TRUE)) {
  text <- enc2utf8(as.vector(text))
  if (is_content) list(name = name, text = text) else list(name = text, path = path.expand(text))
}

is_one_text <- function(x) is.character(x) && length(x) == 1 && !is.na(x)

table_input <- function(table, argument, name = argument) {
  if (is.null(table)) {
    return(NULL)
  }
  if (is_one_text(table) && is.null(names(table))) {
    return(file_input(table, name))
  }
  list(name = name, columns = table_columns(table, argument))
}

# Row names that are text come first, without a header, as `write.csv` has them.
table_columns <- function(table, argument) {
  if (is.atomic(table) && length(dim(table)) < 2 && !is.null(names(table))) {
    columns <- list(names(table), x = c(table))
  } else if (is.matrix(table) && !is.data.frame(table)) {
    return(table_columns(as.data.frame(table), argument))
  } else if (is.list(table) && !is.null(names(table))) {
    keys <- attr(table, "row.names")
    columns <- c(if (is.character(keys)) list(keys), as.list(table))
  } else {
    refuse(
      sprintf("`%s` cannot be this %s", argument, class(table)[1]),
      "Give a data frame, a matrix, a vector with names, or the path of a file.",
      argument
    )
  }
  is_plain <- function(column) (is.atomic(column) || inherits(column, "POSIXlt")) && NCOL(column) == 1
  columns <- lapply(Filter(is_plain, columns), cells)
  stats::setNames(columns, enc2utf8(names(columns)))
}

cells <- function(column) {
  if (inherits(column, "POSIXt")) {
    format(as.POSIXct(column) + 5e-7, "%Y-%m-%dT%H:%M:%OS6", tz = "UTC")
  } else if (inherits(column, "integer64") || !(is.numeric(column) || inherits(column, "difftime"))) {
    enc2utf8(as.character(column))
  } else {
    as.double(column)
  }
}

# One for each condition. Within a named one, a list holds its cells, as a folder holds files.
track_inputs <- function(tracks, name = NULL) {
  if (is.null(tracks)) {
    return(list())
  }
  if (is.data.frame(tracks) || is.matrix(tracks) || (is_one_text(tracks) && is.null(names(tracks)))) {
    input <- table_input(tracks, "tracks")
    # The engine takes what follows the last point for the ending of a file's name.
    if (!is.null(name)) {
      input$name <- enc2utf8(paste0(name, if (grepl(".", name, fixed = TRUE)) ".csv"))
    }
    return(list(tracks = input))
  }
  if (!is.list(tracks) && !is.character(tracks) || anyNA(tracks)) {
    refuse("`tracks` is no table of spots", "Give a data frame or a path, or a list of those.", "tracks")
  }
  one <- function(place) {
    label <- names(tracks)[place]
    is_unnamed <- is.null(label) || label == ""
    if (is_unnamed) {
      label <- if (!is.null(name) || !is.character(tracks[[place]])) place
    }
    track_inputs(tracks[[place]], if (!is.null(label)) paste(c(name, label), collapse = "/"))
  }
  do.call(c, lapply(seq_along(tracks), one))
}
