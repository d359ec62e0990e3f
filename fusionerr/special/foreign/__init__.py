"""The distributions of scipy.stats, checked before they are believed. The way in is `door`."""
