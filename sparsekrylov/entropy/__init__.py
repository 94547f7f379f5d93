"""Pseudo-entropy, and the analysis of quantum feature maps."""
