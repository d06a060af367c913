"""Face detectors, and the ensemble that runs a chosen set of them."""
