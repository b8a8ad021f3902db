"""How this run measures. The command line sets these before the first row."""

# Without peers only tensorpy runs, and no result is checked against NumPy's.
with_peers = True
# Whether the run that gives the expected result is NumPy's only sample.
times_numpy_once = False
# An idle card lowers its clock, and takes up to half a second of work to recover.
gpu_warm_up_seconds = 0.5
# Sampling goes on for at least this long.
gpu_sampling_seconds = 0.0
