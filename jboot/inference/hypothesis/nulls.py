"""What each kind of permutation test rearranges."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from jboot.core.arrays import is_traced
from jboot.draws import seed_for
from jboot.inference.job import Job
from jboot.inputs import Data, Sample
from jboot.inputs.labels import Labels
from jboot.inputs.pooling import negated, pooled, pooled_labels
from jboot.schemes.arrangements import Arrangement, Shuffled, Swapped, parts
from jboot.schemes.deletion import Original
from jboot.schemes.enumeration import Enumerated, ways_by_block
from jboot.schemes.sampler import Sampler


class Null(NamedTuple):
    """
    Attributes:
        pool: For each sample, the rows that its sampler reads.
        blocks: The sets of rows that trade places.
        total: The number of arrangements, if they are all to be listed.
    """

    pool: Data
    samplers: list[Sampler]
    blocks: Labels
    total: int | None


def independent(job: Job) -> Null:
    samples = job.data.samples
    if len(samples) < 2:
        raise ValueError(
            'kind="independent" moves rows between samples, so give a tuple of two or more. '
            'To flip the signs of one sample, use kind="samples".'
        )
    return _within_a_pool(job, samples, _strata(samples), paired=False)


def samples(job: Job) -> Null:
    members = job.data.samples
    if members[0].labels:
        raise ValueError('kind="samples" keeps each row apart already, so it takes no strata.')
    if len(members) == 1:
        members = [*members, Sample([negated(*members[0].arguments)])]
    n = members[0].n
    blocks = Labels(np.tile(np.arange(n, dtype=np.int32), len(members)), n)
    return _within_a_pool(job, members, blocks, paired=True)


def pairings(job: Job) -> Null:
    members = job.data.samples
    blocks, n = _strata(members[:1]), members[0].n
    # Moving every member would only repeat each pairing in another order of the rows.
    moved, places = range(len(members) > 1, len(members)), np.arange(n)
    ways = ways_by_block(blocks, places, len(job.numbers))
    each = math.inf if ways is None else math.prod(ways.tolist())
    total = int(each ** len(moved)) if each ** len(moved) <= len(job.numbers) else None
    samplers: list[Sampler] = [Original.of(n)] * moved.start
    for power, number in enumerate(moved):
        arrangement: Arrangement = Shuffled.of(blocks, seed_for(job.key, number))
        if total and ways is not None:
            arrangement = Enumerated.of(blocks, places, ways, int(each) ** power)
        samplers += parts(arrangement, [n])
    return Null(job.data, samplers, blocks, total)


KINDS = {kind.__name__: kind for kind in (independent, samples, pairings)}


def _within_a_pool(job: Job, members: list[Sample], blocks: Labels, paired: bool) -> Null:
    sizes, seed = [member.n for member in members], seed_for(job.key, 0)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    arrangement: Arrangement
    if (ways := ways_by_block(blocks, classes, len(job.numbers))) is not None:
        arrangement = Enumerated.of(blocks, classes, ways)
    elif paired and len(members) == 2:
        arrangement = Swapped(len(classes), seed)
    else:
        arrangement = Shuffled.of(blocks, seed)
    labels = {r: dataclasses.replace(blocks, column=v.column) for r, v in members[0].labels.items()}
    pool = Sample([pooled([argument for m in members for argument in m.arguments])], labels)
    count, total = len(job.data.samples), None if ways is None else math.prod(ways.tolist())
    samplers: list[Sampler] = [*parts(arrangement, sizes[:count])]
    return Null(job.data.with_samples([pool] * count), samplers, blocks, total)


def _strata(members: list[Sample]) -> Labels:
    if not members[0].labels:
        return Labels(np.zeros(sum(member.n for member in members), np.int32), 1)
    labels = [member.labels["strata"] for member in members]
    if any(is_traced(each.codes) for each in labels):
        raise TypeError("The strata of a permutation test cannot be traced. Close over them.")
    return pooled_labels(labels)
