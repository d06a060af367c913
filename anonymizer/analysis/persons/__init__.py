"""Joins the tracks of one person within a shot. Where a link is in doubt, none is made."""
