"""Says what is in the frames. It knows nothing of cost ratios, margins or styles."""
