"""Give each feature to the trained feature with the most similar sequence, where the two overlap."""

from collections.abc import Sequence

import numpy as np

from ...compute.jit import compiled

MAX_DIFFERENCE = 0.1
"""The largest share of differing bases, about the width of a family."""

_WORD = 16
_MIN_OVERLAP = 50
_CANDIDATES, _CANDIDATES_OF_A_WORD = 48, 12
_UNKNOWN = 4
_CODES = np.full(256, _UNKNOWN, np.uint8)
_CODES[list(b"ACGTU")] = 0, 1, 2, 3, 3


def nearest_by_sequence(sequences: Sequence[str], trained: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where each of ``sequences`` goes, as a position in ``trained``, and the share of bases that differ.

    Only the overlap of two sequences counts, so they may be trimmed differently at either end, and
    lie on either strand. A sequence with no match gets -1 and NaN. Of equally good matches the first wins.

    Examples
    --------
    >>> bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 300))
    >>> nearest_by_sequence([bases[160:260], "ACGT" * 25], [bases[:150], bases[150:]])
    (array([ 1, -1]), array([ 0., nan]))
    """
    identical = {text: position for position, text in reversed(list(enumerate(trained))) if text}
    target = np.array([identical.get(text, -1) for text in sequences], int)
    difference = np.where(target >= 0, 0.0, np.nan)
    if len(rest := np.flatnonzero(target < 0)):
        bases, starts = _pack(trained)
        index = np.sort(_words(bases, starts))
        target[rest], difference[rest] = _search(*_pack([sequences[k] for k in rest.tolist()]), bases, starts, index)
    return target, difference


def _pack(sequences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """All bases as numbers, end to end, and where each sequence starts."""
    bases = _CODES[np.frombuffer("".join(sequences).encode("ascii", "replace"), np.uint8)]
    return bases, np.cumsum([0, *map(len, sequences)])


@compiled
def _words(bases: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each run of 16 known bases in the high bits of a number, and its place in ``bases`` in the low 31."""
    words, count = np.empty(len(bases), np.int64), 0
    for k in range(len(starts) - 1):
        word, known = 0, 0
        for place in range(starts[k], starts[k + 1]):
            word = (word << 2 | bases[place] & 3) & 0xFFFFFFFF
            known = 0 if bases[place] == _UNKNOWN else known + 1
            if known >= _WORD:
                words[count] = word << 31 | place - _WORD + 1
                count += 1
    return words[:count]


@compiled
def _search(
    queries: np.ndarray, query_starts: np.ndarray, bases: np.ndarray, starts: np.ndarray, index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    target, difference = np.full(len(query_starts) - 1, -1), np.full(len(query_starts) - 1, np.nan)
    for k in range(len(target)):
        query = queries[query_starts[k] : query_starts[k + 1]].copy()
        target[k], difference[k] = _best_match(query, bases, starts, index)
        if target[k] < 0:
            query = query[::-1].copy()
            for place in range(len(query)):
                if query[place] != _UNKNOWN:
                    query[place] = 3 - query[place]
            target[k], difference[k] = _best_match(query, bases, starts, index)
    return target, difference


@compiled
def _best_match(query: np.ndarray, bases: np.ndarray, starts: np.ndarray, index: np.ndarray) -> tuple[int, float]:
    """Align the query to the sequences that share its rarest words. Conserved words are in nearly all."""
    words = _words(query, np.array([0, len(query)]))[:: max(4, len(query) // 64)]
    first, size = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    for w in range(len(words)):
        first[w] = _first_from(index, words[w] >> 31 << 31)
        size[w] = _first_from(index, words[w] | 0x7FFFFFFF) - first[w]

    best, best_score, best_difference = -1, np.inf, np.nan
    tried, n_tried = np.empty(_CANDIDATES, np.int64), 0
    for _ in range(len(words)):
        w = int(np.where(size > 0, size, len(index) + 1).argmin())
        for entry in index[first[w] : first[w] + min(size[w], _CANDIDATES_OF_A_WORD)]:
            place = entry & 0x7FFFFFFF
            candidate = _first_from(starts, place + 1) - 1
            if n_tried == _CANDIDATES or (tried[:n_tried] == candidate).any():
                continue
            tried[n_tried] = candidate
            n_tried += 1
            other, here, there = (
                bases[starts[candidate] : starts[candidate + 1]],
                words[w] & 0x7FFFFFFF,
                place - starts[candidate],
            )
            shorter = min(len(query), len(other))
            overlap = min(here, there) + min(len(query) - here, len(other) - there)
            if overlap < min(shorter, max(_MIN_OVERLAP, shorter // 2)):
                continue
            allowed = int(min(MAX_DIFFERENCE, best_score) * overlap)
            edits = _edits(query[here:], other[there:], allowed)
            edits += _edits(query[:here][::-1], other[:there][::-1], allowed - edits)
            # Half an edit more makes the longer of two perfect overlaps the better.
            score = (edits + 0.5) / overlap
            if edits <= allowed and (score < best_score or (score == best_score and candidate < best)):
                best, best_score, best_difference = candidate, score, edits / overlap
        size[w] = 0
    return best, best_difference


@compiled
def _first_from(ascending: np.ndarray, value: int) -> int:
    """``np.searchsorted``, which takes numba seconds to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


@compiled
def _edits(one: np.ndarray, other: np.ndarray, allowed: int) -> int:
    """The fewest substitutions and gaps that align two starts until either ends; more than ``allowed`` if it is.

    ``reach[shift]`` is how far into ``one`` some number of edits gets, with ``other`` that far ahead.
    """
    if allowed < 0:
        return 0
    reach = np.full(2 * allowed + 3, -2)
    reach[allowed + 1] = -1
    for edits in range(allowed + 1):
        before = -2
        for slot in range(allowed + 1 - edits, allowed + 2 + edits):
            shift, place = slot - allowed - 1, max(reach[slot] + 1, before, reach[slot + 1] + 1)
            while place < len(one) and place + shift < len(other):
                a, b = one[place], other[place + shift]
                if a != b and a != _UNKNOWN and b != _UNKNOWN:
                    break
                place += 1
            else:
                return edits
            before, reach[slot] = reach[slot], place
    return allowed + 1
