"""Growing one tree, a level at a time, with no sort.

Each feature keeps the rows in its own ascending order within each node. After a level, a stable
partition puts all rows that went left before all that went right, which keeps every node's rows
together and in order. Rows that reach a leaf drop out, and the arrays shrink to follow.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, matmul, namespace, stored, take
from jboot.core.segments import running_total
from jboot.draws import Stream, words

_LEFT, _RIGHT, _DONE = np.int8(0), np.int8(1), np.int8(2)
# Shares of the rows for which a loop is compiled. A bootstrap resample holds 63% of them.
_STAGES = (1.0, 0.66, 0.3, 0.06)
_SMALLEST_STAGE = 400


class Sorted(NamedTuple):
    """X by feature; the order of each; and a number that differs between rows that do."""

    columns: Array
    order: Array
    fingerprint: Array

    @classmethod
    def of(cls, x: Array) -> "Sorted":
        xp, columns = namespace(x), x.T + 0.0
        order = xp.argsort(columns, axis=1).astype(np.int32)
        return cls(columns, order, _fingerprint(columns))


class Limits(NamedTuple):
    features: int
    depth: int | None
    least_weight: float


class Splits(NamedTuple):
    """A row goes from node i to left[i] if its feature is at most the threshold, or else to the
    node after that. A leaf has left = 0."""

    feature: Array
    threshold: Array
    left: Array


class _Level(NamedTuple):
    """`order`, `node` and `depth` are by place. The first `active` places hold rows.

    Attributes:
        idle: How many levels in a row have split nothing.
    """

    number: Array
    idle: Array
    active: Array
    order: Array
    node: Array
    depth: Array
    n_nodes: Array
    splits: Splits
    leaf_of_row: Array


@functools.partial(jax.jit, static_argnums=4)
def grow(
    key: Array, x: Sorted, targets: Array, weights: Array, limits: Limits
) -> tuple[Splits, Array]:
    """Splits that most reduce the squared error of `targets`; and each weighted row's leaf."""

    # Trees differ in depth, and a batch of scatters is slow, so trees are grown one at a time.
    @jax.custom_batching.sequential_vmap
    def one(seed: Array, x: Sorted, targets: Array, weights: Array) -> tuple[Splits, Array]:
        return _grow(Stream.from_seed(seed), x, targets, weights, limits)

    return one(*jax.tree.map(lax.stop_gradient, (jax.random.key_data(key), x, targets, weights)))


@jax.jit
def descend(splits: Splits, x: Array) -> Array:
    """The leaf of each row."""
    starts = jnp.arange(len(x), dtype=jnp.int32) * x.shape[1]

    @jax.custom_batching.sequential_vmap
    def one(splits: Splits, flat: Array, starts: Array) -> Array:
        def step(node: Array) -> Array:
            feature, threshold, left = (take(each, node) for each in splits)
            return jnp.where(left == 0, node, left + (take(flat, starts + feature) > threshold))

        return lax.while_loop(lambda node: take(splits.left, node).any(), step, 0 * starts)

    return one(*jax.tree.map(lax.stop_gradient, (splits, x.ravel(), starts)))


def _grow(stream: Stream, x: Sorted, targets: Array, weights: Array, limits: Limits) -> Any:
    n = len(weights)
    centred = targets - matmul(weights, targets) / weights.sum()
    terms = jnp.concatenate([weights[None], (weights[:, None] * centred).T])
    names = jnp.stack([_fingerprint(targets.T), x.fingerprint])
    room = 2 * min(n, 2 ** min(limits.depth or 31, 31))
    sides = jnp.where(weights > 0, _LEFT, _DONE)
    order = _partitioned(x.order, take(sides, x.order) == _LEFT, take(sides, x.order) == _DONE)
    zeros = jnp.zeros(room, jnp.int32)
    splits, nodes = Splits(zeros, jnp.zeros(room, x.columns.dtype), zeros), jnp.zeros(n, jnp.int32)
    active = (weights > 0).sum(dtype=jnp.int32)
    level = _Level(
        jnp.int32(0), jnp.int32(0), active, order, nodes, nodes, jnp.int32(1), splits, nodes
    )

    sizes = [
        int(n * s) for s in _STAGES if s == 1 or (n * s >= _SMALLEST_STAGE and not limits.depth)
    ]

    def goes_on(fewest: int, level: _Level) -> Array:
        # By then every feature has been tried, so what is left differs only in NaN or signed zeros.
        return (level.active > fewest) & (level.idle < 40 * len(x.columns) // limits.features)

    for size, smaller in zip(sizes, [*sizes[1:], 0], strict=True):
        level = lax.while_loop(
            functools.partial(goes_on, smaller),
            functools.partial(_split, stream, x.columns, terms, names, limits),
            level._replace(
                order=level.order[:, :size], node=level.node[:size], depth=level.depth[:size]
            ),
        )
    return level.splits, level.leaf_of_row


def _split(
    stream: Stream, columns: Array, terms: Array, names: Array, limits: Limits, level: _Level
) -> _Level:
    (p, size), n, order = level.order.shape, columns.shape[1], level.order
    place = jnp.arange(size, dtype=jnp.int32)
    live = place < level.active
    start, end = _segments(jnp.where(live, level.node, -1))
    # A node can be split if its rows differ in their targets, and in their features.
    own = _gathered(names, order[0])
    changes = running_total((own != jnp.roll(own, 1, axis=1)).astype(jnp.int32), jnp.int32)
    mixed = stored(live & (_gathered(changes, end - 1) > _gathered(changes, start)).all(axis=0))

    # Each node tries a run of features from this level's shuffle, beginning anywhere in it.
    stream = stream.child(level.number)
    shuffle = jnp.argsort(words.high(stream.child(0).words(jnp.arange(p)))).astype(jnp.int32)
    first = stored(stream.child(1).integers_at(level.node, p, 1))
    runs = stored(jnp.concatenate([shuffle, shuffle]))
    features = stored(take(runs, first + jnp.arange(limits.features, dtype=jnp.int32)[:, None]))
    rows = stored(take(order.ravel(), features * size + place))
    values = stored(take(columns.ravel(), features * n + rows))
    gains = _gains(terms, rows, live, start, end, limits.least_weight)
    can_part = (jnp.roll(values, -1, axis=1) > values) & mixed & (place + 1 < end)
    gain, which = _best(stored(jnp.where(can_part, gains, -1)))

    most = take(_by_segment("max", jnp.full(size, -1, gain.dtype), start, gain), start)
    wins = jnp.where((gain == most) & (gain >= 0), place, size)
    cut = stored(take(_by_segment("min", jnp.full(size, size, jnp.int32), start, wins), start))
    parts, at_cut = cut < size, place == cut
    tried = stored(take(which, jnp.minimum(cut, size - 1)) * size + place)
    left = level.n_nodes + 2 * (
        running_total((parts & (place == start)).astype(jnp.int32), jnp.int32) - 1
    )

    below, above = (take(values.ravel(), jnp.minimum(tried + i, values.size - 1)) for i in (0, 1))
    middle = below / 2 + above / 2
    found = Splits(take(features.ravel(), tried), jnp.where(middle < above, middle, below), left)
    target = stored(jnp.where(at_cut, level.node, len(level.splits.left)))
    splits = Splits(*(_put(old, target, new) for old, new in zip(level.splits, found, strict=True)))

    # If the features tried were all constant, the node waits for the next level's.
    waits = mixed & (most == -1) & (limits.features < p)
    side = stored(jnp.where(parts, (place > cut).astype(jnp.int8), jnp.where(waits, _LEFT, _DONE)))
    node = stored(jnp.where(parts, left + side, level.node))
    if limits.depth:
        side = stored(jnp.where(level.depth + parts < limits.depth, side, _DONE))
    moved = stored(jnp.where(live, take(rows.ravel(), tried), n))
    goes_left = _put(jnp.zeros(n, bool), moved, side == _LEFT)
    done = side == _DONE

    def carried(values: Array) -> Array:
        return _partitioned(values[None], (side == _LEFT)[None], done)[0]

    return _Level(
        level.number + 1,
        jnp.where(at_cut.any(), 0, level.idle + 1),
        (~done).sum(dtype=jnp.int32),
        _partitioned(order, take(goes_left, order) & ~done, done),
        carried(node),
        carried(level.depth + parts) if limits.depth else level.depth,
        level.n_nodes + 2 * at_cut.sum(dtype=jnp.int32),
        splits,
        _put(level.leaf_of_row, moved, node),
    )


def _gains(terms: Array, rows: Array, live: Array, start: Array, end: Array, least: float) -> Array:
    """The fall in squared error from parting each node after each place, for each feature tried.

    It is −½ where a side would be too light.
    """
    sums = [running_total(jnp.where(live, take(term, rows), 0), term.dtype) for term in terms]
    before = stored([jnp.where(start > 0, take(s[0], jnp.maximum(start - 1, 0)), 0) for s in sums])
    whole = stored([take(s[0], end - 1) - b for s, b in zip(sums, before, strict=True)])
    means = stored([total / whole[0] for total in whole[1:]])
    left, *totals = (s - b for s, b in zip(sums, before, strict=True))
    right = whole[0] - left
    excess = sum((total - left * mean) ** 2 for total, mean in zip(totals, means, strict=True))
    gains = jnp.where(left * right > 0, excess / (left * right), 0)
    return gains if least <= 1 else jnp.where(jnp.minimum(left, right) > least - 1e-6, gains, -0.5)


def _best(gains: Array) -> tuple[Array, Array]:
    """The maximum down axis 0, and where it is. XLA reduces a short axis ten times more slowly."""
    best = stored(functools.reduce(jnp.maximum, gains) if len(gains) <= 32 else gains.max(axis=0))
    numbers = jnp.arange(len(gains), dtype=jnp.int32)[:, None]
    return best, stored(jnp.where(gains == best, numbers, len(gains) - 1).min(axis=0))


def _segments(node: Array) -> tuple[Array, Array]:
    """For each place, where its run of equal values starts and ends."""
    size, place = len(node), jnp.arange(len(node), dtype=jnp.int32)
    begins = (place == 0) | (node != jnp.roll(node, 1))
    number = running_total(begins.astype(jnp.int32), jnp.int32) - 1
    starts = _put(jnp.full(size + 1, size, jnp.int32), jnp.where(begins, number, size + 1), place)
    return stored((take(starts, number), take(starts, number + 1)))


def _partitioned(items: Array, left: Array, done: Array) -> Array:
    """Each row of `items` with those going left first, then the others, and none that are done."""
    count, size = items.shape
    lefts, gone = (running_total(each.astype(jnp.int32), jnp.int32) for each in (left, done))
    rights = jnp.arange(size, dtype=jnp.int32) - lefts - gone + lefts[:, -1:]
    places = jnp.where(left, lefts - 1, rights) + size * jnp.arange(count, dtype=jnp.int32)[:, None]
    flat = jnp.where(done, items.size, places)
    return _put(jnp.zeros(items.size, items.dtype), stored(flat).ravel(), items.ravel()).reshape(
        items.shape
    )


def _put(into: Array, places: Array, values: Array) -> Array:
    """Places past the end are passed over."""
    places, values = stored((places, values.astype(into.dtype)))
    return into.at[places].set(values, mode="drop", wrap_negative_indices=False)


def _by_segment(how: str, into: Array, start: Array, values: Array) -> Array:
    cells = into.at[start]
    return getattr(cells, how)(
        stored(values), mode="promise_in_bounds", wrap_negative_indices=False
    )


def _gathered(tables: Array, places: Array) -> Array:
    return jnp.stack([take(table, places) for table in tables])


def _fingerprint(columns: Array) -> Array:
    """32 bits for each row, from all the bits of its values."""
    bits = (columns + 0.0).T.ravel().view(np.uint32).reshape(columns.shape[1], -1)
    factors = np.random.RandomState(0).randint(2**32, size=(2, bits.shape[1]), dtype=np.uint32) | 1
    mixed = (bits ^ (bits >> 15)) * factors[0]
    return ((mixed ^ (mixed >> 13)) * factors[1]).sum(axis=1, dtype=np.uint32)
