"""The kinds of thing that can be hidden. A new one is a `Target`, listed in `catalogue`."""
