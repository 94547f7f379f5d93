"""The information processing capacity (IPC): of recorded states, and of a simulated reservoir."""
