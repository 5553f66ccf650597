"""Splits that test whether a category is in a set. Each distinct set becomes a feature of that column."""

from dataclasses import dataclass, replace

import numpy as np

from tablewood.models.imported.nodes import Nodes


@dataclass(frozen=True, eq=False)
class Sets:
    """One column's sets. A feature is 1 where the code is in its set, 0 for any other code, and a gap for a gap."""

    codes: np.ndarray  # those in any set, in order
    members: np.ndarray  # (sets, codes + 1); the last stands for every other code

    def encode(self, numbers: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, of shape (sets, rows)."""
        codes = np.trunc(numbers)
        places = np.searchsorted(self.codes, codes)
        out[:] = self.members.take(np.where(np.append(self.codes, np.nan)[places] == codes, places, -1), axis=1)
        out[:, np.isnan(numbers)] = np.nan


def set_bits(words: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bitsets of so many 32-bit words each, as the index of the bitset and the code of each bit that is set."""
    used = np.flatnonzero(words)
    word, bit = np.nonzero(np.unpackbits(words[used].astype("<u4").view(np.uint8), bitorder="little").reshape(-1, 32))
    owners = np.repeat(np.arange(len(lengths)), lengths)[used[word]]
    return owners, (used[word] - (np.cumsum(lengths) - lengths)[owners]) * 32 + bit


def with_sets(
    nodes: Nodes, width: int, splits: np.ndarray, owners: np.ndarray, codes: np.ndarray, members_left: bool
) -> tuple[Nodes, dict[int, Sets]]:
    """Turn the `splits` (indices of nodes) into thresholds on new features, which follow the first `width`.

    `codes[i]` is in the set of `splits[owners[i]]`.
    """
    columns, sets = nodes.feature[splits], {}
    feature, threshold = nodes.feature.copy(), nodes.threshold.copy()
    for column in np.unique(columns).tolist():
        chosen = columns == column
        own = chosen[owners]
        known, places = np.unique(codes[own], return_inverse=True)
        members = np.zeros((chosen.sum(), len(known) + 1), np.bool_)
        members[(np.cumsum(chosen) - 1)[owners[own]], places] = True
        packed = np.packbits(members, axis=1)
        _, firsts, which = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        feature[splits[chosen]], sets[column] = width + which, Sets(known.astype(np.float64), members[firsts])
        width += len(firsts)
    threshold[splits] = 0.5
    nodes = replace(nodes, feature=feature, threshold=threshold)
    if members_left:
        turned = np.zeros(len(feature), np.bool_)
        turned[splits] = True
        left, right = np.where(turned, nodes.right, nodes.left), np.where(turned, nodes.left, nodes.right)
        nodes = replace(nodes, left=left, right=right, gaps_right=nodes.gaps_right ^ turned)
    return nodes, sets
