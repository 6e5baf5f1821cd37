# Quick plots in base graphics. `rw_report` has more.

plot.rw_result <- function(x, ...) {
  refuse("this kind of result has no plot", "`summary` gives its main table.", "x")
}

plot.rw_fit <- function(x, ...) {
  table <- x[["residuals"]]
  if (is.null(table)) {
    return(plot_intervals(x, ...))
  }
  before <- graphics::par(mfrow = c(1, 2))
  on.exit(graphics::par(before))
  graphics::plot(table$fitted, table$residual, xlab = "Fitted value", ylab = "Residual", ...)
  graphics::abline(h = 0, lty = 2)
  stats::qqnorm(table$standardised, main = "", ylab = "Standardised residual", ...)
  graphics::abline(0, 1, lty = 2)
  invisible(x)
}

plot_intervals <- function(x, ...) {
  table <- parameter_table(x)
  ends <- range(table$estimate, table[["lower"]], table[["upper"]], finite = TRUE)
  graphics::dotchart(table$estimate, rownames(table), xlim = ends, pch = 19, xlab = "Estimate", ...)
  if (!is.null(table[["lower"]])) {
    frame <- graphics::par("usr")
    graphics::segments(pmax(table$lower, frame[1]), seq_len(nrow(table)), pmin(table$upper, frame[2]))
  }
  invisible(x)
}

plot.rw_sample <- function(x, ...) {
  graphics::plot(as.mcmc.list(x), ...)
  invisible(x)
}

plot.rw_states <- function(x, column = x$columns[1], ...) {
  nodes <- x$nodes
  is_character <- !is.null(nodes[["of_state"]])
  if (!is_character) {
    if (!column %in% x$columns) {
      refuse("`column` is no trait", paste("Choose from", toString(x$columns)), "column")
    }
    nodes <- nodes[nodes$column == column, ]
  }
  nodes <- nodes[order(nodes$node), ]
  chances <- if (is_character) matrix(nodes$mean, ncol = length(x$states), byrow = TRUE)
  colours <- if (is_character) grDevices::hcl.colors(length(x$states), "Dark 3")
  if (!is.null(x[["tree"]])) {
    if (!requireNamespace("ape", quietly = TRUE)) {
      refuse("ape draws the tree", "Install it, or use `rw_report`.")
    }
    if (is_character) {
      plot_pies(x$tree, chances, colours, ...)
    } else {
      plot_shaded(x$tree, nodes$mean, column, ...)
    }
  } else if (is_character) {
    graphics::matplot(chances, type = "l", lty = 1, col = colours, xlab = "Node", ylab = "Probability", ...)
  } else {
    plot_band(nodes$node, nodes$mean, nodes$lower, nodes$upper, xlab = "Node", ylab = column, ...)
  }
  if (is_character) {
    graphics::legend("bottomleft", x$states, fill = colours, bty = "n")
  }
  invisible(x)
}

plot_pies <- function(tree, chances, colours, ...) {
  ape::plot.phylo(tree, ...)
  ape::nodelabels(node = seq_len(nrow(chances)), pie = chances, piecol = colours, cex = 0.4)
}

plot_shaded <- function(tree, means, title, ...) {
  colours <- grDevices::hcl.colors(64)
  shade <- function(values) colours[findInterval(values, seq(min(means), max(means), length.out = 64))]
  ape::plot.phylo(tree, edge.color = shade(means[tree$edge[, 2]]), edge.width = 2, ...)
  keys <- seq(max(means), min(means), length.out = 5)
  graphics::legend("bottomleft", format(keys, digits = 3), fill = shade(keys), title = title, bty = "n")
}

plot_band <- function(time, mean, lower, upper, ...) {
  graphics::plot(time, mean, type = "n", ylim = range(lower, upper, finite = TRUE), ...)
  graphics::segments(time, lower, time, upper, col = "grey80")
  graphics::lines(time, mean)
}

plot.rw_filtered <- function(x, column = x$state$column[1], ...) {
  mean <- x$readings[[paste0(column, "_mean")]]
  if (is.null(mean)) {
    refuse("`column` is no state and no parameter", "See the table `readings`.", "column")
  }
  reach <- 2 * x$readings[[paste0(column, "_sd")]]
  time <- if (is.numeric(x$readings[[1]])) x$readings[[1]] else seq_along(mean)
  plot_band(time, mean, mean - reach, mean + reach, xlab = names(x$readings)[1], ylab = column, ...)
  invisible(x)
}

plot.rw_comparison <- function(x, ...) {
  weights <- rbind(`AICc weight` = x$models$aicc_weight, Probability = x$models$probability)
  graphics::barplot(
    weights,
    names.arg = x$models$model,
    beside = TRUE,
    legend.text = TRUE,
    ylim = c(0, 1),
    ...
  )
  invisible(x)
}
