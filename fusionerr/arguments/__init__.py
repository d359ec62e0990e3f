"""Reading and checking what users pass to any part: numbers, treatments of ties, and names."""
