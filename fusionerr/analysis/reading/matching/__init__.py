"""What a text says: whether it is a number, what its answer is, and which answers are the same."""
