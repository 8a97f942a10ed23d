"""Data larger than memory: the Bag of Little Bootstraps, and one-pass streaming."""
