"""`reservoir_ipc`: the capacity of a channel and a measurement, with one file for each method."""
