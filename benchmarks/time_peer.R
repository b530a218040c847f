# Rscript time_peer.R {nmix|mixak} SAMPLE_FILE K BURN SWEEPS SEED
# Times an installed peer under the prior of Richardson and Green. K = 0 stands for unknown k.
# Prints the CPU seconds, then the unthinned trace: of k if that is unknown, else of the deviance.
given <- commandArgs(TRUE)
y <- scan(given[2], quiet = TRUE)
k <- as.integer(given[3])
burn <- as.integer(given[4])
sweeps <- as.integer(given[5])
seed <- as.integer(given[6])

timed <- function(call) {
  sink(nullfile())
  on.exit(sink())
  seconds <- system.time(fit <- call)
  list(fit = fit, seconds = seconds[[1]] + seconds[[2]])
}

if (given[1] == "nmix") {
  # Two favours to Nmix: a generator with a small state, which it copies on every draw, and a
  # reader of its trace files that takes linear time in place of its own quadratic one.
  RNGkind("L'Ecuyer-CMRG")
  read_trace <- function(path, ...) {
    connection <- file(path, "rb")
    on.exit(close(connection))
    header <- readBin(connection, "integer", 2, size = 4)
    readBin(connection, c("integer", "numeric")[header[2]], file.size(path) / 4, size = 4)
  }
  nmix <- Nmix::Nmix
  environment(nmix) <- list2env(list(readf2cio = read_trace), parent = asNamespace("Nmix"))
  nmix <- compiler::cmpfun(nmix)
  run <- function(traces) timed(nmix(
    y, seed = seed, nsweep = sweeps, nburnin = burn, nspace = 1, out = traces, kinit = max(k, 1),
    qfix = as.integer(k > 0), ncmax = 30, qrange = 1, xi = 0, kappa = 1, alpha = 2, ggg = 0.2,
    hhh = 10, delta = 1, lambda = -1
  ))
  result <- run("k")
  # The deviance costs Nmix extra, so it comes from a second, untimed run with the same seed.
  trace <- if (k > 0) run("kd")$fit$traces$deviance else result$fit$traces$k
} else {
  suppressMessages(library(mixAK))
  standard <- range((y - mean(y)) / sd(y))
  prior <- list(
    priorK = "fixed", Kmax = k, delta = 1, priormuQ = "independentC", xi = mean(standard),
    D = diff(standard)^2, zeta = 4, g = 0.2, h = 5 / diff(standard)^2
  )
  set.seed(seed)
  result <- timed(NMixMCMC(
    y0 = y, scale = list(shift = mean(y), scale = sd(y)), prior = prior, PED = FALSE,
    nMCMC = c(burn = burn, keep = sweeps, thin = 1, info = 0)
  ))
  trace <- result$fit$deviance$dev.observed
}
cat(format(c(result$seconds, trace), digits = 12), sep = "\n")
