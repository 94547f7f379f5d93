"""`ipc`: the capacity of states recorded from any system, by regression on targets."""
