"""Pseudo-entropy, and the analysis of quantum feature maps."""

__all__: list[str] = []
