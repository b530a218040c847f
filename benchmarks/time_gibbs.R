# Rscript time_gibbs.R {bayesm|mixAK}
# Jobs: SAMPLE_FILE K CONCENTRATION SECONDS THIN SEED
# Runs for about SECONDS with full covariances, and prints the CPU seconds of a sweep. Under bayesm
# with THIN 1, the number of filled components in each sweep follows.
peer <- commandArgs(TRUE)[1]
suppressMessages(library(peer, character.only = TRUE))

samplers <- list(
  # Its prior is conjugate. Where variances are about 1, as here, these are close to the priors of
  # Richardson and Green for scalars, and of Miller and Harrison for vectors.
  bayesm = function(y, k, concentration, kept, thin) {
    d <- ncol(y)
    prior <- if (d == 1) {
      list(Mubar = mean(range(y)), A = matrix(1 / diff(range(y))^2), nu = 4, V = matrix(4))
    } else {
      list(Mubar = colMeans(y), A = matrix(1 / mean(diag(cov(y)))), nu = d, V = d * cov(y))
    }
    prior <- c(prior, list(ncomp = k, a = rep(concentration, k)))
    rnmixGibbs(list(y = y), prior, list(R = kept * thin, keep = thin, nprint = 0))$nmix$zdraw
  },
  mixAK = function(y, k, concentration, kept, thin) {
    prior <- list(priorK = "fixed", Kmax = k, delta = concentration, priormuQ = "independentC")
    NMixMCMC(
      y0 = y, prior = prior, nMCMC = c(burn = 0, keep = kept, thin = thin, info = 0), PED = FALSE
    )
    NULL
  }
)

for (job in strsplit(readLines("stdin"), " ")) {
  y <- as.matrix(read.table(job[1]))
  given <- setNames(as.list(as.numeric(job[-1])), c("k", "concentration", "seconds", "thin", "seed"))
  run <- function(sweeps) {
    kept <- ceiling(sweeps / given$thin)
    sink(nullfile())
    on.exit(sink())
    time <- system.time(labels <- samplers[[peer]](y, given$k, given$concentration, kept, given$thin))
    list(labels = labels, each = sum(time[1:2]) / (kept * given$thin))
  }
  set.seed(given$seed)
  result <- run(given$seconds / run(4e5 / nrow(y))$each)
  filled <- if (given$thin == 1) apply(result$labels, 1, function(z) sum(tabulate(z) > 0))
  cat(result$each, filled, "\n")
}
