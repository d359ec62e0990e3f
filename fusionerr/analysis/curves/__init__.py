"""Error against the number of votes L: counted exactly, sampled, or forecast."""
