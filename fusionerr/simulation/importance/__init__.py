"""Importance sampling: draw where the errors are, and weigh each by how rarely it would occur."""
