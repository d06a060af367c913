"""Boxes, pictures and regions, and the plumbing that every layer shares."""
