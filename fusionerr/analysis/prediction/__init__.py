"""Answers for new items, each with the calibrated probability that it is right."""
