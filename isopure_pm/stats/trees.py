"""Random forests for two classes (Breiman 2001), built for many small fits.

Each gene is sorted once. A node then marks its samples' ranks in a bit set and reads them back in order,
so growing a tree sorts nothing. A forest is three flat arrays: a node has a `gene` (−1 in a leaf), a `cut`
(in a leaf, its vote) and a `left` child, which the right child follows. Tree t's root is node t.
"""

import math
from typing import Any

import numpy as np
from numba import boolean, njit
from numba.extending import intrinsic

from isopure_pm.arrays import Bools, Floats, Ints


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, False))

    return word(word), generate


@njit(cache=True, nogil=True, inline="always")
def _draw(state: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """The next state of a 64-bit congruential generator, and from its high bits an integer below `limit`."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _grow(
    ordered: Floats, order: Ints, rank: Ints, labels: Bools, trees: int, state: np.uint64
) -> tuple[Ints, Floats, Ints, Ints]:
    genes, n = ordered.shape
    tried = max(int(math.sqrt(genes)), 1)
    capacity = trees * 2 * n
    gene, cut, left = np.empty(capacity, np.int64), np.empty(capacity), np.empty(capacity, np.int64)
    bags, positives = np.zeros((trees, n), np.int64), np.empty(n, np.int64)
    pool, members, stack = np.arange(genes), np.empty(n + 1, np.int64), np.empty((n + 1, 3), np.int64)
    bits, inverse = np.zeros(n // 64 + 1, np.int64), 1 / np.maximum(np.arange(n + 1), 1)
    used = trees
    for tree in range(trees):
        for _ in range(n):
            state, sample = _draw(state, n)
            bags[tree, sample] += 1
        size = 0
        for sample in range(n):
            positives[sample] = bags[tree, sample] * labels[sample]
            members[size] = sample
            size += bags[tree, sample] > 0
        stack[0, 0], stack[0, 1], stack[0, 2], depth = tree, 0, size, 1
        while depth:
            depth -= 1
            node, start, end = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            total, ones = 0, 0
            for k in range(start, end):
                total += bags[tree, members[k]]
                ones += positives[members[k]]
            best, best_gene, best_rank = -1.0, -1, 0
            for attempt in range(tried if 0 < ones < total else 0):
                state, pick = _draw(state, genes - attempt)
                g = pool[attempt + pick]
                pool[attempt + pick], pool[attempt] = pool[attempt], g
                for k in range(start, end):
                    position = rank[g, members[k]]
                    bits[position >> 6] |= 1 << (position & 63)
                below, ones_below, last = 0, 0, 0.0
                for block in range(bits.size):
                    word, bits[block] = bits[block], 0
                    while word:
                        position = block * 64 + _lowest_bit(word)
                        word &= word - 1
                        # With two classes, the largest fall in Gini impurity is the largest of these sums.
                        gain = (
                            ones_below**2 * inverse[below] + (ones - ones_below) ** 2 * inverse[total - below]
                        )
                        if gain > best + 1e-9 and below > 0 and ordered[g, position] > last:
                            best, best_gene, best_rank = gain, g, position
                            cut[node] = (last + ordered[g, position]) / 2
                        last = ordered[g, position]
                        below += bags[tree, order[g, position]]
                        ones_below += positives[order[g, position]]
            gene[node], left[node] = best_gene, used
            if best_gene < 0:
                cut[node] = 0.5 if 2 * ones == total else 1.0 * (2 * ones > total)
                continue
            middle = start
            for k in range(start, end):
                sample = members[k]
                members[k], members[middle] = members[middle], sample
                middle += rank[best_gene, sample] < best_rank
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = used, start, middle
            stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = used + 1, middle, end
            depth, used = depth + 2, used + 2
    return gene[:used].copy(), cut[:used].copy(), left[:used].copy(), bags


def grow_forest(
    values: Floats, labels: Bools, trees: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Ints, Ints]:
    """Fully grown trees on bootstrap samples, trying √genes at each node.

    Returns the nodes' `gene`, `cut` and `left`, and how often each tree drew each sample.
    """
    values = np.ascontiguousarray(values)
    order = np.argsort(values, axis=1, kind="stable")
    rank = np.empty_like(order)
    np.put_along_axis(rank, order, np.arange(values.shape[1]), axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    return _grow(ordered, order, rank, np.array(labels), trees, rng.integers(2**64, dtype=np.uint64))


@njit(cache=True, nogil=True)
def vote_share(values: Floats, gene: Ints, cut: Floats, left: Ints, trees: int) -> Floats:
    """The share of trees that vote for the positive class, for each sample."""
    votes = np.zeros(values.shape[1])
    for tree in range(trees):
        for sample in range(votes.size):
            node = tree
            while gene[node] >= 0:
                node = left[node] + (values[gene[node], sample] > cut[node])
            votes[sample] += cut[node]
    return votes / trees


@njit(cache=True, nogil=True)
def accuracy_decrease(
    values: Floats, labels: Bools, gene: Ints, cut: Floats, left: Ints, bags: Ints, rng: np.random.Generator
) -> Floats:
    """The mean, over trees, of the out-of-bag accuracy lost by shuffling each gene."""
    decrease = np.zeros(len(values))
    for tree in range(len(bags)):
        unseen = np.flatnonzero(bags[tree] == 0)
        if not unseen.size:
            continue
        nodes, shuffled_genes = [tree], [-1]
        for node in nodes:
            if gene[node] >= 0:
                nodes.append(left[node])
                nodes.append(left[node] + 1)
                if gene[node] not in shuffled_genes:
                    shuffled_genes.append(gene[node])
        intact = 0.0
        for shuffled in shuffled_genes:
            donors, wrong = unseen[np.argsort(rng.random(unseen.size))], 0.0
            for k in range(unseen.size):
                node = tree
                while gene[node] >= 0:
                    sample = donors[k] if gene[node] == shuffled else unseen[k]
                    node = left[node] + (values[gene[node], sample] > cut[node])
                wrong += abs(cut[node] - labels[unseen[k]])
            if shuffled < 0:
                intact = wrong
            else:
                decrease[shuffled] += (wrong - intact) / unseen.size
    return decrease / len(bags)
