"""What a study shows: means over its seeds, and how they scale with size."""
