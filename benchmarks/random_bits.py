"""Write jboot's random words to standard output, for a test battery:

    python -m benchmarks.random_bits | dieharder -a -g 200

The layout is that of a bootstrap of 1,000 rows with key 0: 250 words for each replicate in turn.
"""

import contextlib
import itertools
import sys

import jax
import jax.numpy as jnp
import numpy as np

from jboot.draws import Stream, key_words, seed_for

BATCH, WORDS = 2048, 250


@jax.jit
def words(first):
    stream = Stream.from_seed(seed_for(key_words(0), sample=0))
    replicates = first + jnp.arange(BATCH, dtype=jnp.uint32)
    return jax.vmap(lambda b: stream.child(b).words(jnp.arange(WORDS)))(replicates)


if __name__ == "__main__":
    with jax.enable_x64(True), contextlib.suppress(BrokenPipeError):
        for first in itertools.count(0, BATCH):
            sys.stdout.buffer.write(np.asarray(words(np.uint32(first))).tobytes())
