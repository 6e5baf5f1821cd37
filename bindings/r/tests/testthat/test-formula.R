test_that("a formula means what it does to lm", {
  data <- transform(animals, kind = factor(diet, c("meat", "unused", "plants", "both")), large = body > 1)
  data$`log size` <- log(data$body)
  formulas <- c(
    log(brain) ~ log(body) * diet,
    log(brain) ~ kind * log(body) + large,
    brain ~ 1,
    log(brain) ~ body + log(body) + I(body * body),
    I(brain * 2) ~ `log size` * large,
    log(brain) ~ poly(body, 2),
    log(brain) ~ log(body):diet,
    log(brain) ~ log(body) - 1,
    log(brain) ~ 0 + diet + log(body),
    log(brain) ~ . - species - kind - `log size`
  )
  for (formula in formulas) {
    fit <- rw_fit(formula, data, tree)
    dense <- dense_fit(formula(terms(formula, data = data, simplify = TRUE)), droplevels(data))
    names <- rownames(dense$table)
    expect_setequal(names(coef(fit)), names)
    expect_equal(summary(fit)$coefficients[names, , drop = FALSE], dense$table, tolerance = 1e-4)
    expect_equal(c(logLik(fit)), dense$loglik, tolerance = 1e-7)
    expect_equal(attr(logLik(fit), "df"), dense$df)
  }
})

test_that("the methods of a fit agree with each other", {
  fit <- rw_fit(log(brain) ~ log(body), animals, tree)
  rows <- animals$species
  expect_equal(unname(fitted(fit)[rows]), coef(fit)[[1]] + coef(fit)[[2]] * log(animals$body))
  expect_equal(unname((fitted(fit) + residuals(fit))[rows]), log(animals$brain))
  expect_equal(mean(residuals(fit, "normalized")^2), 1, tolerance = 1e-4)
  expect_equal(c(AIC(fit), nobs(fit)), c(fit$aic, 40))
  dense <- dense_fit(log(brain) ~ log(body), animals)$table
  expect_equal(confint(fit)[, "97.5 %"], dense[, 1] + qt(0.975, 38) * dense[, 2], tolerance = 1e-3)
  expect_equal(confint(fit, 2), confint(fit, "log(body)"))
  expect_equal(confint(fit, "sigma2")[1], fit$parameters["sigma2", "lower"])
  expect_equal(
    unlist(summary(fit)$terms[c("column", "term")], use.names = FALSE),
    c("log(brain)", "log(body)")
  )
  expect_error(confint(fit, level = 0.9), class = "rootward_input_error")
  expect_output(print(fit), "Maximum likelihood fit of bm")
  expect_output(print(summary(fit)), "log\\(body\\) +0\\.[0-9]+ ")
})

test_that("rows are matched by name, wherever the names are", {
  expected <- coef(rw_fit(brain ~ body, animals, tree))
  named <- data.frame(animals[40:1, c("body", "brain")], row.names = animals$species[40:1])
  expect_equal(coef(rw_fit(brain ~ body, named, tree)), expected)
  expect_equal(coef(rw_fit(brain ~ body, as.matrix(named), tree)), expected)
  brain <- setNames(animals$brain, animals$species)
  body <- rev(setNames(animals$body, animals$species))
  expect_equal(coef(rw_fit(brain ~ body, tree = tree)), expected)
  expect_equal(rw_fit(data = brain, tree = tree)$digest, rw_fit(brain ~ 1, animals, tree)$digest)
})

test_that("a tip with a missing value is unobserved", {
  gaps <- animals
  gaps$brain[2] <- NA
  gaps$diet[5] <- NA
  expect_equal(
    coef(rw_fit(brain ~ diet, gaps, tree)),
    dense_fit(brain ~ diet, na.omit(gaps))$table[, 1],
    tolerance = 1e-4
  )
})

test_that("a response may be several traits, or a factor", {
  both <- rw_fit(cbind(log(body), log(brain)) ~ 1, animals, tree)
  expect_equal(
    both$digest,
    rw_fit(data = animals, tree = tree, columns = c("body", "brain"), log = "all")$digest
  )
  animals$size <- factor(ifelse(animals$body > median(animals$body), "large", "small"), c("small", "large"))
  expect_equal(rw_fit(size ~ 1, animals, tree, model = "mk", rates = "ordered")$states, c("large", "small"))
  chance <- function(root) {
    rw_loglik(
      size ~ 1,
      animals[animals$body > quantile(animals$body, 0.4), ],
      tree,
      family = "bernoulli",
      fix = list(sigma2 = 0.01, root = root)
    )$loglik
  }
  expect_gt(chance(1), chance(-1))
})

test_that("an error names its argument", {
  argument <- function(call) expect_error(call, class = "rootward_input_error")$argument
  expect_equal(argument(rw_fit(brain ~ 1, animals, tree, model = "uo")), "model")
  expect_equal(argument(rw_sample(brain ~ 1, animals, tree, chains = NA)), "chains")
  expect_equal(argument(rw_fit(brain ~ 1, animals, tree, fix = mean)), "fix")
  expect_equal(argument(rw_fit(brain ~ 1, animals, tree, columns = "body")), "columns")
  expect_equal(argument(rw_fit(brain ~ offset(body), animals, tree)), "formula")
  expect_equal(argument(rw_fit(animals, tree)), "formula")
  expect_equal(argument(rw_fit(brain ~ 1, animals, animals)), "tree")
  expect_equal(argument(rw_fit(brain ~ 1, animals, replace(tree, "edge.length", list(NULL)))), "tree")
  looped <- tree
  looped$edge[2, 2] <- looped$edge[1, 1]
  expect_equal(argument(rw_fit(brain ~ 1, animals, looped)), "tree")
  expect_error(rw_fit(brain ~ 1, animals, tree, modle = "ou"), "Did you mean `model`")
})
