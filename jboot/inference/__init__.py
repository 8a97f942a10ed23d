"""The bootstrap itself: statistics evaluated on resamples, and what follows from them."""
