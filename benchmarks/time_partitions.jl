# Jobs: SAMPLE_FILE WEIGHTS SPLIT_MERGE SECONDS SEED
# Runs for about SECONDS, and prints the CPU seconds of a sweep and the number of filled components
# in each. Scalars have the prior of Richardson and Green, and vectors that of Miller and Harrison.
using BayesianMixtures, Random

const WEIGHTS = Dict(
    "static" => ("MFM", (; gamma = 1.0)),
    "sparse" => ("MFM", (; gamma = 0.01, log_pk = "k -> k == 10 ? 0.0 : -Inf")),
    "process" => ("DPM", (; alpha = 1.0, alpha_random = false)),
    "process-random-c" => ("DPM", (; alpha_random = true)),  # from Exponential(1)
)

cpu_seconds() = ccall(:clock, Clong, ()) / 1e6

function timed(rows, weights, split_merge, sweeps)
    is_scalar = length(rows[1]) == 1
    model, settings = WEIGHTS[weights]
    options = BayesianMixtures.options(
        is_scalar ? "Normal" : "MVN", model, is_scalar ? first.(rows) : rows, sweeps;
        n_keep = 1, verbose = false, use_hyperprior = is_scalar, use_splitmerge = split_merge,
        settings...,
    )
    start = cpu_seconds()
    result = BayesianMixtures.run_sampler(options)
    return (cpu_seconds() - start) / sweeps, result.t
end

for line in eachline(stdin)
    file, weights, split_merge, seconds, seed = split(line)
    rows = [parse.(Float64, split(row)) for row in eachline(file)]
    run(sweeps) = timed(rows, weights, split_merge == "True", sweeps)
    Random.seed!(parse(Int, seed))
    pilot = minimum(first(run(100_000 ÷ length(rows))) for _ in 1:3)  # the first may compile
    each, filled = run(round(Int, parse(Float64, seconds) / pilot))
    println(each, " ", join(filled, " "))
end
