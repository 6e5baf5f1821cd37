test_that("data that R has read give the digest of their files", {
  folder <- new_folder()
  # So many numbers hold some that R does not read as the nearest double.
  large <- rw_simulate(tips = 3000, columns = c("body", "brain"), fix = list(sigma2 = 0.1, root = 9))
  ape::write.tree(large$tree, file.path(folder, "tree.nwk"))
  write.csv(cbind(large$traits, diet = c("a", "b")), file.path(folder, "data.csv"))
  phylo <- ape::read.tree(file.path(folder, "tree.nwk"))
  data <- read.csv(file.path(folder, "data.csv"))
  fit <- rw_fit(log(brain) ~ log(body) * diet, data, phylo, model = "lambda")
  files <- c("--tree", "tree.nwk", "--traits", "data.csv", "--columns", "brain")
  expect_equal(
    fit$digest,
    command_digest(
      folder,
      "fit",
      files,
      "--log",
      "brain,body",
      "--predictors",
      "body*diet",
      "--model",
      "lambda"
    )
  )
  fixed <- c("--fix", "sigma2=1", "--fix", "root=0")
  states <- rw_states(brain ~ 1, data, phylo, fix = c(sigma2 = 1, root = 0))
  expect_equal(states$digest, command_digest(folder, "states", files, fixed))
})

test_that("folders pass between R and the command line", {
  folder <- new_folder()
  run <- rw_sample(brain ~ 1, animals, tree, model = "ou", priors = list(alpha = "exponential(1)"), seed = 7)
  rw_save(run, file.path(folder, "ours"))
  expect_equal(command_digest(folder, "replay", "ours"), run$digest)
  expect_error(rw_save(run, file.path(folder, "ours")), "`force`")

  rw_save(simulated, folder)
  theirs <- command_digest(
    folder,
    "sample",
    "--tree",
    "tree.nwk",
    "--traits",
    "traits.csv",
    "--columns",
    "u",
    "--out",
    "theirs"
  )
  expect_equal(rw_replay(file.path(folder, "theirs"))$digest, theirs)
  expect_equal(rw_resume(file.path(folder, "theirs"))$digest, theirs)
  expect_equal(rw_sample(u ~ 1, simulated$traits, tree)$digest, theirs)
  paths <- file.path(folder, c("traits.csv", "tree.nwk"))
  expect_equal(rw_sample(data = paths[1], tree = paths[2], columns = "u")$digest, theirs)
})
