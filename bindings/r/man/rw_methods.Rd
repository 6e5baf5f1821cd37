\name{rw_methods}
\alias{rw_methods}
\alias{as.mcmc}
\alias{as.mcmc.list}
\alias{print.rw_result}
\alias{summary.rw_result}
\alias{summary.rw_fit}
\alias{print.rw_summary}
\alias{coef.rw_result}
\alias{confint.rw_result}
\alias{logLik.rw_fit}
\alias{logLik.rw_loglik}
\alias{nobs.rw_fit}
\alias{residuals.rw_fit}
\alias{fitted.rw_fit}
\alias{as.mcmc.rw_result}
\alias{as.mcmc.list.rw_result}
\alias{plot.rw_fit}
\alias{plot.rw_sample}
\alias{plot.rw_states}
\alias{plot.rw_filtered}
\alias{plot.rw_comparison}
\alias{plot.rw_result}
\title{Methods for results}
\description{
A result prints as the command does. \code{summary} gives the tests of a fit, and otherwise the main table.

\code{coef} gives estimates or posterior means, and \code{confint} their 95\% profile or credible intervals.
With a formula, both keep to the coefficients of the mean, under the names that \code{\link{lm}} gives them.
The intercept is \code{root}, or under \code{"ou"} it is \code{theta}.

\code{residuals} and \code{fitted} are named by tip, in the order of the tree. \code{as.mcmc.list} gives the
chains for coda, and \code{as.mcmc} joins them end to end.

\code{plot} shows the residuals or the intervals of a fit, the traces of a sample, the states on their tree,
a filtered mean within two standard deviations, or the weights of models.
}
\usage{
\method{print}{rw_result}(x, max_lines = 100, ...)
\method{summary}{rw_result}(object, ...)
\method{summary}{rw_fit}(object, ...)
\method{print}{rw_summary}(x, digits = max(3, getOption("digits") - 3), ...)
\method{coef}{rw_result}(object, all = FALSE, ...)
\method{confint}{rw_result}(object, parm, level = 0.95, ...)
\method{logLik}{rw_fit}(object, ...)
\method{logLik}{rw_loglik}(object, ...)
\method{nobs}{rw_fit}(object, ...)
\method{residuals}{rw_fit}(object, type = c("response", "normalized"), ...)
\method{fitted}{rw_fit}(object, ...)
\method{as.mcmc}{rw_result}(x, ...)
\method{as.mcmc.list}{rw_result}(x, ...)
\method{plot}{rw_fit}(x, ...)
\method{plot}{rw_sample}(x, ...)
\method{plot}{rw_states}(x, column = x$columns[1], ...)
\method{plot}{rw_filtered}(x, column = x$state$column[1], ...)
\method{plot}{rw_comparison}(x, ...)
\method{plot}{rw_result}(x, ...)
}
\arguments{
\item{x, object}{A result.}
\item{max_lines}{Of more lines, the middle ones are left out.}
\item{digits}{The significant digits to show.}
\item{all}{Whether to give all parameters and derived quantities.}
\item{parm}{The names of any parameters, or the numbers of coefficients.}
\item{level}{Only 0.95.}
\item{type}{\code{"normalized"} residuals are independent and standard normal if the model is right.}
\item{column}{The trait to draw; for a filter, a parameter will do too.}
\item{\dots}{For \code{plot}, graphical parameters.}
}
\value{What these generics usually return.}
\examples{
simulated <- rw_simulate(tips = 50, columns = c("x", "y"), fix = list(sigma2 = 1))
fit <- rw_fit(y ~ x, simulated$traits, simulated$tree)
coef(fit)
confint(fit, "sigma2")
AIC(fit)
plot(fit)

run <- rw_sample(y ~ x, simulated$traits, simulated$tree)
coda::gelman.diag(as.mcmc.list(run))
}
