# Jobs: SAMPLE_FILE MODEL K
# Prints the BIC of k = 1 to 9, and the weight of each one's lightest component. Unless K is 0,
# the CPU seconds of that search follow, and those of one iteration at K components.
suppressMessages(library(mclust))

# R's clock ticks in milliseconds, so a short call is repeated.
seconds <- function(call) {
  start <- proc.time()
  repeats <- 0
  while ((spent <- sum((proc.time() - start)[1:2])) < 0.1) {
    call()
    repeats <- repeats + 1
  }
  spent / repeats
}

for (job in strsplit(readLines("stdin"), " ")) {
  y <- drop(as.matrix(read.table(job[1])))
  model <- job[2]
  k <- as.integer(job[3])
  search <- function() mclustBIC(y, G = 1:9, modelNames = model, verbose = FALSE)
  found <- search()
  lightest <- function(g) if (is.na(found[g, 1])) NA else min(summary(found, y, G = g)$parameters$pro)
  numbers <- c(-found[, 1], sapply(1:9, lightest))
  if (k > 0) {
    start <- unmap(cut(rank(as.matrix(y)[, 1], ties.method = "first"), k, labels = FALSE))
    control <- emControl(tol = c(0, 1e-8), itmax = c(100, 100))
    run <- function() get(paste0("me", model))(y, start, control = control)
    numbers <- c(numbers, seconds(search), seconds(run) / abs(attr(run(), "info")[[1]]))
  }
  cat(format(numbers, digits = 12), "\n")
}
