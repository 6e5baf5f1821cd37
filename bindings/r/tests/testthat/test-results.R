test_that("coda gets the draws that are summarised", {
  run <- rw_sample(log(brain) ~ log(body), animals, tree)
  chains <- as.mcmc.list(run)
  expect_equal(coda::nchain(chains), 4)
  expect_equal(colMeans(as.mcmc(run)), coef(run, all = TRUE))
  expect_equal(as.vector(chains[[3]][, "log(body)"]), run$draws[["beta[body]"]][, 3])
  expect_equal(
    confint(run)[2, 1],
    quantile(as.mcmc(run)[, "log(body)"], 0.025, names = FALSE),
    tolerance = 1e-3
  )
  expect_equal(rownames(summary(run)), colnames(as.mcmc(run)))
  expect_match(paste(readLines(rw_report(run)), collapse = ""), run$digest)
  expect_warning(rw_sample(brain ~ 1, animals, tree, draws = 10), class = "rootward_convergence_warning")
})

test_that("a matrix is given by its rows", {
  pull <- rbind(c(1, 0.5), c(0, 2))
  at <- function(alpha) {
    rw_loglik(
      cbind(body, brain) ~ 1,
      animals,
      tree,
      model = "ou",
      fix = list(sigma2 = 1, theta = c(1, 2), alpha = alpha)
    )$loglik
  }
  expect_equal(at(pull), at("[[1,0.5],[0,2]]"))
  expect_false(at(pull) == at(t(pull)))
})

test_that("series and tracks need no tree", {
  flow <- data.frame(day = as.Date("2020-01-01") + 0:99, level = as.vector(Nile))
  expected <- rw_fit(series = Nile)$loglik
  expect_equal(rw_fit(level ~ 1, flow, time = "day")$loglik, expected)
  expect_equal(rw_fit(series = transform(flow, day = as.POSIXct(day)), time = "day")$loglik, expected)
  filtered <- suppressMessages(rw_filter(series = Nile))
  expect_equal(filtered$readings$x_mean[100], filtered$state$mean)

  spots <- rw_simulate(frames = 20, exposure = 0, fix = list(gamma = 1, alpha = 0.5, noise = 0))$tracks
  alone <- coef(rw_fit(tracks = spots, exposure = 0, noise = "none"))
  both <- coef(rw_fit(
    tracks = list(wild = spots, `0.5 mM` = transform(spots, x = 2 * x, y = 2 * y)),
    exposure = 0,
    noise = "none"
  ))
  expect_equal(unname(both[c("gamma[wild]", "gamma[0.5 mM]")]), alone[["gamma"]] * c(1, 4), tolerance = 1e-3)
})

test_that("each kind of result prints, has a summary, and draws something", {
  results <- suppressMessages(list(
    rw_fit(brain ~ body, animals, tree),
    rw_fit(diet ~ 1, animals, tree, model = "mk"),
    rw_sample(brain ~ 1, animals, tree),
    rw_states(brain ~ 1, animals, tree),
    rw_states(diet ~ 1, animals, tree, model = "mk", fix = c(q = 0.1)),
    rw_states(series = Nile),
    rw_compare(brain ~ 1, animals, tree, model = c("bm", "lambda")),
    rw_filter(series = Nile)
  ))
  pdf(NULL)
  on.exit(dev.off())
  dev.control("enable")
  for (result in results) {
    expect_output(print(result), substr(attr(result, "text"), 1, 20), fixed = TRUE)
    expect_output(print(summary(result)), "[0-9]")
    plot.new()
    plot(result)
    expect_gt(length(recordPlot()[[1]]), 5)
  }
  expect_equal(summary(rw_inspect(data = animals, tree = tree))$name, c("body", "brain", "diet"))
})

test_that("a result outlives its process, but for its files", {
  fit <- rw_fit(brain ~ body, animals, tree)
  copy <- unserialize(serialize(fit, NULL))
  expect_equal(list(coef(copy), residuals(copy)), list(coef(fit), residuals(fit)))
  expect_error(rw_save(copy, tempfile()), "another R process")
})

test_that("notes and progress are messages, and an interrupt stops the work", {
  expect_message(rw_fit(brain ~ 1, animals, tree, priors = "sigma2=exponential(1)"), "uses no priors")
  endless <- function() rw_sample(brain ~ 1, animals, tree, thin = 1e6, draws = 1e5, progress = TRUE)
  interrupt <- function(message) {
    if (grepl("%", conditionMessage(message))) {
      system(paste("sleep 0.05 && kill -INT", Sys.getpid()), wait = FALSE)
    }
    invokeRestart("muffleMessage")
  }
  expect_equal(
    tryCatch(withCallingHandlers(endless(), message = interrupt), interrupt = function(own) "stopped"),
    "stopped"
  )
  expect_true(rw_sample(brain ~ 1, animals, tree)$converged)
})
