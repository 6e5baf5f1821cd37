\name{rw_options}
\alias{rw_options}
\title{List the options}
\description{The options are those of the \command{rootward} command, with \code{_} for \code{-}. A switch is
\code{TRUE} or \code{FALSE}, a list is a vector, and \code{NAME=VALUE} is a list or a vector with names.}
\usage{
rw_options()
}
\value{A data frame with the \code{name} of each, its \code{help}, the form of its \code{value}, and the
\code{verbs} that take it.}
\examples{
subset(rw_options(), name == "rates")
}
