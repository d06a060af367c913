"""Hiding faces: the shape of a mask, and what is painted inside it."""
