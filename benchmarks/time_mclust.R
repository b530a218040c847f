# Rscript time_mclust.R MODEL K SAMPLE_FILE...
# Prints a line for each sample: the CPU seconds of a search over k = 1 to 9, those of one iteration
# at K components, then the BIC of each k, and then the weight of each k's lightest component.
suppressMessages(library(mclust))
given <- commandArgs(TRUE)
model <- given[1]
k <- as.integer(given[2])

# R's clock ticks in milliseconds, so a short call is repeated.
seconds <- function(call) {
  start <- proc.time()
  repeats <- 0
  while ((spent <- sum((proc.time() - start)[1:2])) < 0.04) {
    call()
    repeats <- repeats + 1
  }
  spent / repeats
}

for (file in given[-(1:2)]) {
  y <- drop(as.matrix(read.table(file)))
  search <- function() mclustBIC(y, G = 1:9, modelNames = model, verbose = FALSE)
  table <- search()
  lightest <- sapply(1:9, function(g) {
    if (is.na(table[g, 1])) NA else min(summary(table, y, G = g)$parameters$pro)
  })
  start <- unmap(cut(rank(as.matrix(y)[, 1], ties.method = "first"), k, labels = FALSE))
  iterate <- get(paste0("me", model))
  run <- function() iterate(y, start, control = emControl(tol = c(0, 1e-8), itmax = c(100, 100)))
  iterations <- abs(attr(run(), "info")[[1]])
  cat(format(c(seconds(search), seconds(run) / iterations, -table[, 1], lightest), digits = 12), "\n")
}
