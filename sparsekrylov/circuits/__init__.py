"""Circuits and other unitaries, and their eigenphases."""
