"""Splits that test whether a category is in a set. Each distinct set becomes a feature of that column."""

from dataclasses import dataclass, replace

import numpy as np

from tablewood.models.imported.nodes import Nodes

_DENSE_CODES = 4096  # up to here, listing every code is quicker than finding those in use


@dataclass(frozen=True, eq=False)
class Sets:
    """One column's sets. A feature is 1 where the code is in its set, 0 for any other code, and a gap for a gap."""

    codes: np.ndarray  # in order; every member of a set is among them
    members: np.ndarray  # (sets, codes + 1); the last stands for every other code

    def encode(self, numbers: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, of shape (sets, rows)."""
        codes = np.trunc(numbers)
        places = np.searchsorted(self.codes, codes)
        out[:] = self.members.take(np.where(np.append(self.codes, np.nan)[places] == codes, places, -1), axis=1)
        out[:, np.isnan(numbers)] = np.nan


def set_bits(words: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bitsets of so many 32-bit words each, as the size of each set and all their codes."""
    used = np.flatnonzero(words)
    bits = np.flatnonzero(np.unpackbits(words[used].astype("<u4").view(np.uint8), bitorder="little").view(np.bool_))
    firsts = np.cumsum(lengths) - lengths
    places = used - firsts[np.searchsorted(firsts, used, side="right") - 1]  # of each word, within its own bitset
    sizes = np.diff(np.searchsorted(bits, np.searchsorted(used, firsts) * 32), append=len(bits))
    return sizes, places[bits >> 5] * 32 + (bits & 31)


def _distinct_sets(sizes: np.ndarray, codes: np.ndarray) -> tuple[Sets, np.ndarray]:
    """One column's sets without repeats, and the place among them of each that was given."""
    known = np.arange(min(int(codes.max(initial=0)), _DENSE_CODES) + 1)
    if len(known) > _DENSE_CODES:
        known, codes = np.unique(codes, return_inverse=True)
    members = np.zeros((len(sizes), len(known) + 1), np.bool_)
    members.ravel()[np.repeat(np.arange(0, members.size, members.shape[1]), sizes) + codes] = True
    packed = np.packbits(members, axis=1)
    _, firsts, places = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return Sets(known.astype(np.float64), members[firsts]), places


def with_sets(
    nodes: Nodes, width: int, splits: np.ndarray, sizes: np.ndarray, codes: np.ndarray, members_left: bool
) -> tuple[Nodes, dict[int, Sets]]:
    """Turn the `splits` (indices of nodes) into thresholds on new features, which follow the first `width`.

    Each split's set has the next so many of the `codes`.
    """
    columns, sets, bounds = nodes.feature[splits], {}, [0, *np.cumsum(sizes).tolist()]
    feature, threshold = nodes.feature.copy(), nodes.threshold.copy()
    for column in np.unique(columns).tolist():
        chosen = np.flatnonzero(columns == column)
        own = np.concatenate([codes[bounds[split] : bounds[split + 1]] for split in chosen.tolist()])
        sets[column], places = _distinct_sets(sizes[chosen], own)
        feature[splits[chosen]] = width + places
        width += len(sets[column].members)
    threshold[splits] = 0.5
    nodes = replace(nodes, feature=feature, threshold=threshold)
    if members_left:
        turned = np.zeros(len(feature), np.bool_)
        turned[splits] = True
        left, right = np.where(turned, nodes.right, nodes.left), np.where(turned, nodes.left, nodes.right)
        nodes = replace(nodes, left=left, right=right, gaps_right=nodes.gaps_right ^ turned)
    return nodes, sets
