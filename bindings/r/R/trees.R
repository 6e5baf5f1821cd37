# The trees of ape and phytools, to the engine and back.

# A `multiPhylo` may keep its labels once for all its trees.
tree_list <- function(tree) {
  if (inherits(tree, "phylo")) {
    return(list(tree))
  }
  shared <- attr(tree, "TipLabel")
  trees <- if (is.list(tree)) unname(unclass(tree))
  if (
    length(trees) == 0 || !all(vapply(trees, function(own) is.list(own) && is.matrix(own[["edge"]]), TRUE))
  ) {
    refuse(
      sprintf("`tree` cannot be this %s", class(tree)[1]),
      "Give a `phylo`, a `multiPhylo`, a `simmap`, Newick text, or the path of a file.",
      "tree"
    )
  }
  lapply(trees, function(own) if (is.null(shared)) own else replace(own, "tip.label", list(shared)))
}

is_painted <- function(tree) is.list(tree) && !is.null(tree_list(tree)[[1]][["maps"]])

tree_input <- function(tree) {
  if (is.null(tree)) {
    return(NULL)
  }
  if (is.character(tree) && length(tree) > 0) {
    text <- paste(tree, collapse = "\n")
    return(file_input(text, "tree", is_content = grepl("\n|;\\s*$", text)))
  }
  list(name = "tree", trees = lapply(tree_list(tree), edges_of))
}

edges_of <- function(tree) {
  if (is.null(tree[["edge.length"]])) {
    refuse("`tree` has no branch lengths", "Give it some, as `ape::compute.brlen` does.", "tree")
  }
  inner <- tree[["node.label"]]
  labels <- c(as.character(tree$tip.label), if (is.null(inner)) character(tree$Nnode) else inner)
  # ape keeps the quotes that a file has around a label.
  is_quoted <- which(startsWith(labels, "'") & endsWith(labels, "'"))
  labels[is_quoted] <- gsub("''", "'", sub("^'(.*)'$", "\\1", labels[is_quoted]), fixed = TRUE)
  edges <- list(
    labels = enc2utf8(labels),
    from = as.integer(tree$edge[, 1]),
    to = as.integer(tree$edge[, 2]),
    lengths = as.double(tree$edge.length)
  )
  pieces <- function(map) stats::setNames(as.double(map), enc2utf8(as.character(names(map))))
  if (!is.null(tree[["maps"]])) {
    edges$maps <- lapply(tree$maps, pieces)
  }
  edges
}

# The engine counts nodes from 0, in the order in which a tree is written. ape counts from 1, tips first.
number_nodes <- function(tables, has_phylogeny) {
  tree <- tables[["tree"]]
  tables[["tree"]] <- NULL
  renumber <- function(nodes) nodes + 1L
  if (has_phylogeny && !is.null(tree)) {
    is_tip <- !tree$node %in% tree$parent
    numbers <- order(order(!is_tip))
    renumber <- function(nodes) numbers[nodes + 1L]
    labels <- replace(tree$name, is.na(tree$name), "")
    phylo <- list(
      edge = cbind(renumber(tree$parent), numbers, deparse.level = 0)[-1, , drop = FALSE],
      edge.length = tree$length[-1],
      Nnode = sum(!is_tip),
      tip.label = labels[is_tip]
    )
    if (any(labels[!is_tip] != "")) {
      phylo$node.label <- labels[!is_tip]
    }
    tables$tree <- structure(phylo, class = "phylo", order = "cladewise")
  }
  for (name in intersect(names(tables), c("nodes", "states", "imputed"))) {
    columns <- intersect(names(tables[[name]]), c("node", "parent"))
    tables[[name]][columns] <- lapply(tables[[name]][columns], function(own) renumber(as.integer(own)))
  }
  tables
}
