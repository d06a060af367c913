"""Time as evidence: motion between frames, and faces followed along it."""
