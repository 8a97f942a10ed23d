"""Keyed, counter-based randomness: every draw is a pure function of a key and a position."""

from jboot.draws.keys import key_words, seed_for
from jboot.draws.stream import Stream, lanes_for

__all__ = ["Stream", "key_words", "lanes_for", "seed_for"]
