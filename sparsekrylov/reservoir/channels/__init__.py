"""What one input does to a reservoir's state: one file for each kind of channel."""
