\name{rw_fit}
\alias{rw_fit}
\alias{rw_sample}
\alias{rw_states}
\alias{rw_compare}
\alias{rw_loglik}
\alias{rw_inspect}
\alias{rw_filter}
\alias{rootward}
\alias{rootward-package}
\title{Fit, sample and compare models on trees, series and tracks}
\description{
\code{rw_fit} finds the maximum of the likelihood, with 95\% profile intervals. \code{rw_sample} samples the
posterior until it has converged. \code{rw_states} estimates the state of every node, and \code{rw_compare}
weighs several models. \code{rw_loglik} evaluates the likelihood, \code{rw_inspect} shows what was read, and
\code{rw_filter} follows the posterior along a series.

Each is a verb of the \command{rootward} command, and gives its digest for the same data and seed.
}
\usage{
rw_fit(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_sample(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_states(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_compare(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_loglik(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_inspect(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
rw_filter(formula = NULL, data = NULL, tree = NULL, ..., series = NULL,
  tracks = NULL, progress = interactive())
}
\arguments{
\item{formula}{As for \code{\link{lm}}, with \code{cbind(a, b)} for several traits. Without one, the options
\code{columns} and \code{predictors} choose from \code{data}.}
\item{data}{A data frame or a matrix in which the row names or a column name the tips. Without a formula it
may be a vector with names, or the path of a file.}
\item{tree}{A \code{phylo}, a \code{multiPhylo} to pool over, a \code{simmap} or \code{multiSimmap}, Newick
text, or the path of a file. The map of a \code{simmap} gives regimes, unless \code{painted = FALSE}.}
\item{\dots}{The options that \code{\link{rw_options}} lists, such as \code{model = "ou"},
\code{fix = list(sigma2 = 1)}, \code{priors = list(alpha = "exponential(1)")} or \code{seed = 2}. For
\code{rw_loglik}, \code{at} is a data frame with a point in each row.}
\item{series}{A \code{ts}, or a table whose times are in the column that the option \code{time} names.
With that option and no tree, \code{data} is a series too.}
\item{tracks}{A data frame of spots or the path of a file, or a list of those, whose names are the
conditions. It needs the option \code{exposure}.}
\item{progress}{Whether to show how far work is that takes over a second.}
}
\details{
A factor's first level is the reference, also where it is ordered. A tip with a missing value is integrated
out, and not dropped. Terms are tested one by one, unless the formula lacks its intercept or the margin of an
interaction, or has a matrix such as \code{poly(x, 2)}: then each column of R's model matrix is a term.

\code{set.seed} has no effect; the option \code{seed} does.

Bad input raises an error of the class \code{rootward_input_error}, whose field \code{argument} names the
option at fault. A result that has not converged comes with a \code{rootward_convergence_warning}.
}
\value{
A list of the class \code{rw_result}, with the fields that the command prints as JSON, among them
\code{digest} and \code{converged}. Its tables are data frames: \code{parameters}, \code{terms}, \code{tests}
and \code{residuals} of a fit, \code{models} of a comparison, \code{nodes} of states, and \code{readings} of a
filter. \code{draws} has a matrix for each parameter, with a column for each chain.

The nodes of \code{rw_states} have ape's numbers in the \code{tree} of the result. Its \code{joint_draws} are
by draw, node and trait, with the nodes in the order of the table.
}
\seealso{\link{rw_methods}, \code{\link{rw_save}}, \code{\link{rw_simulate}}}
\examples{
simulated <- rw_simulate(tips = 50, columns = c("x", "y"), fix = list(sigma2 = 1))
tree <- simulated$tree
data <- simulated$traits

fit <- rw_fit(y ~ x, data, tree, model = "lambda")
summary(fit)

run <- rw_sample(y ~ 1, data, tree, model = "ou", priors = list(alpha = "exponential(1)"))
run$digest

rw_compare(y ~ 1, data, tree, model = c("bm", "ou"))
head(rw_states(y ~ 1, data, tree)$nodes)
rw_filter(series = Nile)
}
