\name{rw_simulate}
\alias{rw_simulate}
\title{Draw data from a model}
\description{Draws traits on a given or a generated tree, a series, or particle tracks.}
\usage{
rw_simulate(tree = NULL, ..., data = NULL, progress = interactive())
}
\arguments{
\item{tree}{As for \code{\link{rw_fit}}. Without one, the option \code{tips}, \code{height}, \code{times} or
\code{frames} says what to simulate on.}
\item{\dots}{The options that \code{\link{rw_options}} lists. \code{fix} gives the parameters.}
\item{data}{A table with predictors or regimes, or with the times of a series.}
\item{progress}{Whether to show how far work is that takes over a second.}
}
\value{
A list with the data as \code{traits} and \code{tree}, as \code{series}, or as \code{tracks}; the
\code{parameters}; and but for tracks, the true \code{states} of all nodes.
}
\examples{
simulated <- rw_simulate(
  frames = 50, exposure = 1, fix = list(gamma = 1, alpha = 0.5, noise = 0.1)
)
rw_fit(tracks = simulated$tracks, exposure = 1)
}
