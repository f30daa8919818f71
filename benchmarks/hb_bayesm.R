# Usage: Rscript hb_bayesm.R choices.csv iterations draws.csv
# Fits bayesm's one-component model with its default priors. Writes every fifth draw of the means and SDs,
# and prints the seconds that the fit took.
library(bayesm)
given <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(given[1])
columns <- setdiff(names(rows), c("person", "task", "alternative", "chosen"))
people <- lapply(split(rows, rows$person), function(own) {
  list(y = own$alternative[own$chosen == 1], X = as.matrix(own[columns]))
})
set.seed(1)
seconds <- system.time(invisible(capture.output(
  fit <- rhierMnlRwMixture(
    Data = list(p = max(rows$alternative), lgtdata = unname(people)),
    Prior = list(ncomp = 1),
    Mcmc = list(R = as.integer(given[2]), keep = 5, nprint = 0)
  )
)))[["elapsed"]]
draws <- sapply(fit$nmix$compdraw, function(draw) {
  c(draw[[1]]$mu, sqrt(colSums(solve(draw[[1]]$rooti)^2)))
})
write.csv(t(draws), given[3], row.names = FALSE)
cat(seconds)
