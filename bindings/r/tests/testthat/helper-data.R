simulated <- rw_simulate(tips = 40, columns = c("u", "v"), fix = list(sigma2 = 0.3), seed = 4)
tree <- simulated$tree
animals <- data.frame(
  species = simulated$traits[[1]],
  body = exp(simulated$traits$u),
  brain = exp(0.7 * simulated$traits$u + simulated$traits$v / 3),
  diet = rep_len(c("plants", "meat", "both"), 40)
)

# The digest of a command line, which runs in `folder`.
command_digest <- function(folder, ...) {
  program <- Sys.which("rootward")
  testthat::skip_if(program == "", "the rootward command is not on the path")
  before <- setwd(folder)
  on.exit(setwd(before))
  json <- system2(program, shQuote(c(..., "--json")), stdout = TRUE)
  sub('.*"digest": "(.*)".*', "\\1", grep('"digest"', json, value = TRUE)[1])
}

new_folder <- function() {
  folder <- tempfile()
  dir.create(folder)
  folder
}

# Generalised least squares under Brownian motion, with the dense covariance.
dense_fit <- function(formula, data) {
  covariance <- ape::vcv(tree)[data$species, data$species]
  whiten <- solve(t(chol(covariance)))
  response <- whiten %*% model.response(model.frame(formula, data))
  fit <- lm(y ~ 0 + x, list(y = response, x = whiten %*% model.matrix(formula, data)))
  table <- coef(summary(fit))
  rownames(table) <- colnames(model.matrix(formula, data))
  list(
    table = table,
    loglik = c(logLik(fit)) - c(determinant(covariance)$modulus) / 2,
    df = attr(logLik(fit), "df")
  )
}
