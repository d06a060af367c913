"""A long video in spans, which are done apart, by any number of processes, and then joined."""
