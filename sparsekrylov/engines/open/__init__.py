"""The engines of open systems, whose operators decay."""
