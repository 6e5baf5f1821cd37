test_that("a simulated tree is a sound phylo", {
  folder <- new_folder()
  rw_save(simulated, folder)
  expect_equal(unclass(tree), unclass(ape::read.tree(file.path(folder, "tree.nwk"))))
})

test_that("the order of the edges and quotes around labels do not matter", {
  expected <- rw_fit(brain ~ 1, animals, tree)$loglik
  expect_equal(rw_fit(brain ~ 1, animals, ape::reorder.phylo(tree, "postorder"))$loglik, expected)
  tree$tip.label[tree$tip.label == animals$species[1]] <- "'O''Brien (\u86d9), 1'"
  animals$species[1] <- "O'Brien (\u86d9), 1"
  expect_equal(rw_fit(brain ~ 1, animals, tree)$loglik, expected)
})

test_that("a multiPhylo is pooled over", {
  longer <- tree
  longer$edge.length <- 2 * tree$edge.length
  rate <- coef(rw_fit(brain ~ 1, animals, tree), all = TRUE)[["sigma2"]]
  for (trees in list(c(tree, longer), ape::.compressTipLabel(c(tree, longer)))) {
    expect_equal(rw_fit(brain ~ 1, animals, trees)$trees, 2)
    second <- rw_fit(brain ~ 1, animals, trees, tree_index = 2)
    expect_equal(coef(second, all = TRUE)[["sigma2"]], rate / 2, tolerance = 1e-4)
  }
})

test_that("the map of a simmap gives the regimes", {
  painted <- phytools::paintSubTree(tree, 43, "wet", "dry", stem = 0.25)
  parts <- phytools::multiC(painted)
  covariance <- (0.5 * parts$dry + 3 * parts$wet)[animals$species, animals$species]
  distances <- animals$brain - 1
  dense <- -(determinant(2 * pi * covariance)$modulus + distances %*% solve(covariance, distances)) / 2
  fix <- list(`sigma2[dry]` = 0.5, `sigma2[wet]` = 3, root = 1)
  expect_equal(rw_loglik(brain ~ 1, animals, painted, fix = fix)$loglik, c(dense))
  expect_equal(
    rw_fit(brain ~ 1, animals, painted, painted = FALSE)$loglik,
    rw_fit(brain ~ 1, animals, tree)$loglik
  )
})

test_that("the pieces of an edge keep their order", {
  early <- late <- phytools::paintSubTree(tree, 41, "dry")
  tip <- which(tree$edge[, 2] == 1)
  early$maps[[tip]] <- c(wet = 0.5, dry = 0.5) * tree$edge.length[tip]
  late$maps[[tip]] <- rev(early$maps[[tip]])
  fix <- list(sigma2 = 1, alpha = 3, `theta[dry]` = 0, `theta[wet]` = 1)
  mean_of_tip <- function(painted) {
    data <- data.frame(name = tree$tip.label[40], x = 0)
    nodes <- rw_states(x ~ 1, data, painted, model = "ou", fix = fix)$nodes
    nodes$mean[nodes$node == 1]
  }
  decay <- exp(-1.5 * tree$edge.length[tip])
  expect_equal(c(mean_of_tip(late), mean_of_tip(early)), (1 - decay) * c(1, decay))
})

test_that("states have ape's numbers", {
  values <- setNames(animals$brain, animals$species)
  root <- coef(rw_fit(brain ~ 1, animals, tree))[[1]]
  states <- rw_states(brain ~ 1, animals, tree, fix = list(sigma2 = 1, root = root), joint_draws = 2)
  theirs <- phytools::fastAnc(tree, values)
  expect_equal(
    states$nodes$mean[match(names(theirs), states$nodes$node)],
    as.vector(unclass(theirs)),
    tolerance = 1e-4
  )
  expect_equal(states$tree, tree)
  expect_equal(states$joint_draws[2, match(1:40, states$nodes$node), 1], unname(values[tree$tip.label]))
})
