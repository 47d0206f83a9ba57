"""LightGBM's trees as arrays, so that a shuffle walks only the detours that its donors cause.

Each feature's values are coded by the thresholds that any tree has for it, and each node gets a
table of which way every code goes. So missing values and categories cost no more than numbers.
The rules are those of NumericalDecision and CategoricalDecision in LightGBM's tree.h.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from modeldossier.models.own.engine import Outputs

_ZERO = float(np.float32(1e-35))
"""LightGBM takes any number of this size or less for zero."""
_IS_CATEGORY, _DEFAULT_LEFT = 1, 2
_MISSING_ZERO, _MISSING_NAN = 1, 2
_LARGEST_TABLE = 2**28
_CHUNK = 128
_FEATURE, _WAYS, _CHILD = 0, 1, 2
u = np.uint64
Fields = Mapping[str, str]


@dataclass(frozen=True)
class Grove:
    edges: Sequence[np.ndarray]
    """For each feature, the highest value of each code. One more code is for missing values."""
    is_category: np.ndarray
    nodes: np.ndarray
    """(nodes, 4): the feature, where its table starts, and two children. Leaf i is -1 - i."""
    ways: np.ndarray
    """By node and code: 0 for left, and 1 for right."""
    roots: np.ndarray
    leaves: np.ndarray
    outputs: int
    objective: str

    @classmethod
    def of(
        cls, header: Fields, trees: Sequence[Fields], features: int, outputs: int
    ) -> "Grove | None":
        """None where a leaf is more than a number, or the tables would be too large."""
        if not trees or any(tree.get("is_linear") == "1" for tree in trees):
            return None

        def joined(key: str) -> np.ndarray:
            return np.array(" ".join(tree.get(key, "") for tree in trees).split(), dtype=float)

        sizes = joined("num_leaves").astype(int)
        first_leaf, first_node = (np.cumsum(count) - count for count in (sizes, sizes - 1))
        tree_of = np.repeat(np.arange(len(trees)), sizes - 1)
        feature, kind = joined("split_feature").astype(int), joined("decision_type").astype(int)
        threshold = joined("threshold")
        members = {
            node: _members(trees[tree_of[node]], int(threshold[node]))
            for node in np.flatnonzero(kind & _IS_CATEGORY)
        }
        is_category = np.isin(np.arange(features), feature[list(members)])
        edges = [
            np.unique([*threshold[feature == j], -np.nextafter(_ZERO, 1), _ZERO, np.inf])
            if not is_category[j]
            else np.unique(np.concatenate([m for n, m in members.items() if feature[n] == j]))
            for j in range(features)
        ]
        widths = np.array([len(each) + 1 for each in edges])[feature]
        if widths.sum() > _LARGEST_TABLE:
            return None
        starts, ways = np.cumsum(widths) - widths, np.empty(widths.sum(), dtype=np.uint8)
        for j in np.unique(feature):
            own, values = np.flatnonzero(feature == j), np.append(edges[j], np.nan)
            if is_category[j]:
                left = np.array([np.isin(values, members[node]) for node in own])
            else:
                left = _goes_left(values, threshold[own, None], kind[own, None])
            ways[starts[own, None] + np.arange(len(values))] = ~left
        children = [
            np.where(child < 0, child - first_leaf[tree_of], child + first_node[tree_of])
            for child in map(joined, ("left_child", "right_child"))
        ]
        nodes = np.column_stack([feature, starts, *children]).astype(np.int32)
        roots = np.where(sizes > 1, first_node, -1 - first_leaf).astype(np.int32)
        leaves = joined("leaf_value") / (len(trees) // outputs if "average_output" in header else 1)
        objective = header.get("objective", "")
        return cls(edges, is_category, nodes, ways, roots, leaves, outputs, objective)

    def codes(self, matrix: np.ndarray) -> np.ndarray:
        codes = np.empty(matrix.shape, dtype=np.uint32)
        for j, edges in enumerate(self.edges):
            values = np.trunc(matrix[:, j]) if self.is_category[j] else matrix[:, j]
            if not self.is_category[j]:
                values = np.where(np.abs(values) <= _ZERO, 0.0, values)
            codes[:, j] = edges.searchsorted(values)
            if self.is_category[j]:
                codes[~np.isin(values, edges), j] = len(edges)
        return codes

    def _output(self, raw: np.ndarray) -> np.ndarray:
        name, *settings = self.objective.split() or [""]
        if name in ("binary", "cross_entropy"):
            slope = next((float(s[8:]) for s in settings if s.startswith("sigmoid:")), 1.0)
            return 1 / (1 + np.exp(-slope * raw))
        if name == "multiclass":
            odds = np.exp(raw - raw.max(axis=-1, keepdims=True))
            return odds / odds.sum(axis=-1, keepdims=True)
        return np.exp(raw) if name in ("poisson", "gamma", "tweedie") else raw

    def replacer(
        self, matrix: np.ndarray, set_of: np.ndarray, sets: int, donors: np.ndarray
    ) -> Outputs:
        """`set_of` gives each feature's set, or -1."""
        codes, donors = self.codes(matrix), np.ascontiguousarray(donors, dtype=np.intp)

        def outputs(block: slice) -> tuple[np.ndarray, np.ndarray]:
            rows = block.stop - block.start
            base = np.zeros((self.outputs, rows))
            change = np.zeros((self.outputs, rows, sets, donors.shape[2]))
            trees = self.nodes, self.ways, self.roots, self.leaves
            _walk(*trees, codes, block.start, set_of, donors, base, change)
            after = np.moveaxis(change + base[..., None, None], 0, -1)
            return self._output(base.T), self._output(after)

        return outputs


def _members(tree: Fields, index: int) -> np.ndarray:
    """The categories that go left, from their words of bits."""
    start, stop = map(int, tree["cat_boundaries"].split()[index : index + 2])
    words = np.array(tree["cat_threshold"].split()[start:stop], dtype="<u4")
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))


def _goes_left(values: np.ndarray, threshold: np.ndarray, kind: np.ndarray) -> np.ndarray:
    missing_type = kind >> 2 & 3
    known = np.where(np.isnan(values) | (np.abs(values) <= _ZERO), 0.0, values)
    is_missing = ((missing_type == _MISSING_ZERO) & (known == 0)) | (
        (missing_type == _MISSING_NAN) & np.isnan(values)
    )
    return np.where(is_missing, kind & _DEFAULT_LEFT > 0, known <= threshold)


@njit(cache=True, nogil=True)
def _walk(
    nodes: np.ndarray,
    ways: np.ndarray,
    roots: np.ndarray,
    leaves: np.ndarray,
    codes: np.ndarray,
    first: int,
    set_of: np.ndarray,
    donors: np.ndarray,
    base: np.ndarray,
    change: np.ndarray,
) -> None:
    """Add each tree's leaf to `base`, and to `change` what each set and repeat alters in it."""
    outputs, rows, sets, repeats = change.shape
    features = codes.shape[1]
    # Each row's codes from its donors, by repeat, and last its own.
    lent = np.empty((_CHUNK, features, repeats + 1), dtype=np.uint32)
    # For each set, the repeats that are still on the row's own path, and the walk that they are of.
    staying, counts = np.empty((sets, repeats), dtype=np.uint32), np.zeros(sets, dtype=np.int64)
    walks, leaving, walk = np.zeros(sets, dtype=np.int64), np.empty(repeats, dtype=np.uint32), 0
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        for i in range(size):
            row = first + start + i
            for j in range(features):
                lent[i, j] = codes[row, j]
                if set_of[j] >= 0:
                    for repeat in range(repeats):
                        lent[i, j, repeat] = codes[
                            donors[row, set_of[j] % donors.shape[1], repeat], j
                        ]
        for tree in range(len(roots)):
            k = tree % outputs
            for i in range(size):
                own, node = lent[i], roots[tree]
                while node >= 0:
                    at = u(node)
                    way = ways[u(nodes[at, _WAYS]) + own[u(nodes[at, _FEATURE]), u(repeats)]]
                    node = nodes[at, u(_CHILD) + way]
                home = leaves[-1 - node]
                base[k, start + i] += home
                node, walk = roots[tree], walk + 1
                while node >= 0:
                    at = u(node)
                    split, table = u(nodes[at, _FEATURE]), u(nodes[at, _WAYS])
                    way, chosen = ways[table + own[split, u(repeats)]], set_of[split]
                    node = nodes[at, u(_CHILD) + way]
                    if chosen < 0:
                        continue
                    s = u(chosen)
                    if walks[s] != walk:
                        walks[s], counts[s] = walk, repeats
                        for repeat in range(repeats):
                            staying[s, repeat] = repeat
                    stay = leave = u(0)
                    for place in range(counts[s]):
                        r = staying[s, u(place)]
                        differs = u(ways[table + own[split, r]] != way)
                        staying[s, stay], leaving[leave] = r, r
                        stay, leave = stay + (u(1) - differs), leave + differs
                    counts[s] = stay
                    for place in range(np.int64(leave)):
                        r, other = leaving[u(place)], nodes[at, u(_CHILD + 1) - way]
                        while other >= 0:
                            there = u(other)
                            f = u(nodes[there, _FEATURE])
                            code = own[f, u(r) if set_of[f] == chosen else u(repeats)]
                            other = nodes[there, u(_CHILD) + ways[u(nodes[there, _WAYS]) + code]]
                        change[k, start + i, s, r] += leaves[-1 - other] - home
