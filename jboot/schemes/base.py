"""A scheme is what a user asks for; a sampler is that scheme bound to a sample and a key."""

from jboot.core.arrays import Array
from jboot.inputs import Sample
from jboot.schemes.sampler import Sampler


class Scheme:
    """A way of resampling."""

    methods: tuple[str, ...] = ("bca", "bc", "percentile", "basic", "normal")

    def sampler(self, sample: Sample, seed: Array) -> Sampler:
        raise NotImplementedError
