\name{rw_save}
\alias{rw_save}
\alias{rw_replay}
\alias{rw_resume}
\alias{rw_report}
\alias{rw_files}
\title{Store, replay and report a run}
\description{
\code{rw_save} writes a folder with the results, the report and a copy of the data. The command and the Python
package replay it too. \code{rw_replay} runs such a folder again, and fails unless its files and its digest
agree. \code{rw_resume} finishes a run that was begun with the option \code{out}, and was stopped.

\code{rw_report} writes the page of the report alone, and \code{rw_files} returns the files as text.
}
\usage{
rw_save(x, folder, force = FALSE, no_report = FALSE)
rw_replay(folder, threads = NULL, progress = interactive())
rw_resume(folder, threads = NULL, progress = interactive())
rw_report(x, file = tempfile("report", fileext = ".html"))
rw_files(x, report = FALSE)
}
\arguments{
\item{x}{A result of this R process. One that \code{readRDS} has read keeps its numbers and its methods,
but cannot be saved.}
\item{folder}{The path of the folder.}
\item{force}{Whether to replace results that are there.}
\item{no_report}{Whether to leave the report out.}
\item{threads}{How many to use; by default one a core.}
\item{progress}{Whether to show how far work is that takes over a second.}
\item{file}{The path of the page.}
\item{report}{Whether to return the page and its plots, in place of the other files.}
}
\value{
\code{rw_save} and \code{rw_report} return their path, \code{rw_files} a list of texts by their names, and
the others a result with a \code{digest}.
}
\examples{
simulated <- rw_simulate(tips = 50, columns = c("x", "y"), fix = list(sigma2 = 1))
run <- rw_sample(y ~ 1, simulated$traits, simulated$tree)
folder <- rw_save(run, tempfile())
rw_replay(folder)
names(rw_files(run))
unlink(folder, recursive = TRUE)
}
