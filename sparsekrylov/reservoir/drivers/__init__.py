"""Ways to apply a channel to a sequence of inputs: the methods of `Reservoir.run`."""
