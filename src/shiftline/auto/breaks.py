"""The one search: propose breaks in a signal, then drop those that lose their contest."""

import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from shiftline.auto.contest import LIGHT_TAIL
from shiftline.auto.placing import Break, placed
from shiftline.auto.proposals import best_step, best_tilted, jumps
from shiftline.auto.verdict import BLOCKS, Verdict, judge, lasting_tail, running_sums
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats

_MOST_DEGREE = 8
_MOST_ROUNDS = 8
_SECOND_LOOK = 2.0  # Its price, in the log p-value.
_PLAUSIBLE, _SURE = -1.0, -8.0  # Log p-values; the second counts from the limit.


def _trios(edges: list[int]) -> Iterable[tuple[int, int, int]]:
    return zip(edges, edges[1:], edges[2:], strict=False)


class BreakSearch:
    """Finds the breaks in one signal without gaps.

    Args:
        y: The signal, of about unit variance.
        t: Its times, in usual steps.
        shortest: The fewest samples between breaks.
        degree: The highest degree of a polynomial that may explain a stretch.
        bends: Whether to look for changes of slope as well as steps.
        floor: The least noise variance to believe.
        wariness: From 0 to 1, how far the first break must outdo a slow walk under the noise.
        ripple: The period of an oscillation that is left in `y`, or 0.
    """

    def __init__(
        self,
        y: Floats,
        t: Floats,
        shortest: int,
        degree: int = _MOST_DEGREE,
        bends: bool = False,
        floor: float = 0.0,
        wariness: float = 0.0,
        ripple: int = 0,
    ) -> None:
        self.y, self.t, self.n, self.shortest = y, t, len(y), shortest
        self.degree, self.bends, self.floor, self.wariness = degree, bends, floor, wariness
        self.ripple = ripple
        self._sums, self._limit = running_sums(y, t), 0.0
        self._verdicts: dict[tuple[int, int, int], Verdict] = {}
        self.props: list[int] = []
        self._splits: dict[tuple[int, int], int] = {}
        self._places: dict[tuple[int, int, int], Break] = {}
        self.log_p, self._tail = 0.0, lasting_tail(y, floor) if bends else LIGHT_TAIL

    def judge(self, start: int, cut: int, stop: int) -> Verdict:
        """How a break at `cut` fares between `start` and `stop`."""
        key = start, cut, stop
        if key not in self._verdicts:
            self._verdicts[key] = self._verdict(key, stop - start == self.n)
        return self._verdicts[key]

    def _verdict(self, trio: tuple[int, int, int], wary: bool) -> Verdict:
        start, cut, stop = trio

        def look(cycle: int, floor: float) -> Verdict:
            settings = self.degree, self.bends, floor, self._tail, self.wariness * wary, cycle
            return Verdict(*judge(self._sums, start, cut, stop, *settings))

        verdict = look(1, self.floor)
        # Lags that follow a ripple follow a step too. The means of whole cycles hold only a
        # sample's worth of the ripple, since its period is rounded.
        if stop - start < BLOCKS * self.ripple and 4 * self.ripple <= min(cut - start, stop - cut):
            coarse = look(self.ripple, self.floor + 1 / self.ripple)
            verdict = min(verdict, coarse._replace(log_p=coarse.log_p + _SECOND_LOOK))
        return verdict

    def find(self, alpha: float, hints: Sequence[int] = ()) -> list[Break]:
        """The breaks significant at `alpha`.

        Afterwards `log_p` is the evidence for any at all, and `props` lists the weaker breaks
        that were kept as their boundaries.
        """
        limit = self._limit = math.log(alpha)
        lenient = max(limit, _PLAUSIBLE)
        edges = self._pruned(self._spaced(self._proposed()), lenient)
        # The hints are tried as a set of their own, in which each has the others' support.
        if hints:
            hinted = self._pruned(self._spaced(hints), lenient)
            edges, others = sorted((edges, hinted), key=self._merit, reverse=True)
            edges = self._with(edges, others[1:-1], lenient)
        seen: list[list[int]] = []
        while edges not in seen and len(seen) < _MOST_ROUNDS:
            seen.append(edges)
            cuts = [self._best_cut(a, b) for a, b in pairwise(edges) if b - a >= 2 * self.shortest]
            edges = self._with(edges, cuts, lenient)
            if len(edges) == 2:
                return []
            edges = self._pruned(edges, lenient)
            edges = self._pruned(self._moved(edges), limit)
        # Once a series is known to step, more steps are likelier than a slow walk. Not before.
        if self.wariness and len(edges) > 3:
            trios = sorted(_trios(edges), key=lambda trio: self.judge(*trio).log_p)
            if not any(self._verdict(trio, True).log_p <= limit for trio in trios[:3]):
                return []
        found = [self._settled(*trio) for trio in _trios(edges) if self.judge(*trio).log_p <= limit]
        self.props = [trio[1] for trio in _trios(edges) if self.judge(*trio).log_p > limit]
        if found:
            self.log_p = min(item.log_p for item in found)
        return found

    def _proposed(self) -> list[int]:
        strength = jumps(self._sums[0], self.shortest)
        (places,) = strength.nonzero()
        if len(places):
            places = places[np.argsort(-strength[places], kind="stable")]
            places = places[: max(12 + self.n // 250, int((strength[places] > 4.5).sum()))]
        return places.tolist()

    def _spaced(self, cuts: Iterable[int]) -> list[int]:
        """Edges from 0 to n, with each cut that leaves room beside those before it."""
        edges = [0, self.n]
        for cut in cuts:
            at = bisect(edges, cut)
            if min(cut - edges[at - 1], edges[at] - cut) >= self.shortest:
                edges.insert(at, cut)
        return edges

    def _pruned(self, edges: list[int], limit: float) -> list[int]:
        """Drop, in rounds, each failing break that is weaker than both its neighbours."""
        props: set[int] = set()
        while len(edges) > 2:
            stop_if_cancelled()
            log_p = [-math.inf, *(self.judge(*trio).log_p for trio in _trios(edges)), -math.inf]
            self.log_p = min(self.log_p, max(log_p))
            sure = min(log_p[1:-1]) < self._limit + _SURE
            weak = [-math.inf if edge in props else p for edge, p in zip(edges, log_p, strict=True)]
            gone: set[int] = set()
            propped = len(props)
            for i in range(1, len(edges) - 1):
                if weak[i] <= max(limit, weak[i + 1]) or weak[i] < weak[i - 1] or i - 1 in gone:
                    continue
                if sure and log_p[i] < 0 and self._holds_up(edges, log_p, i):
                    props.add(edges[i])
                else:
                    gone.add(self._loser(edges, log_p, i, limit))
            if not gone and len(props) == propped:
                break
            edges = [edge for i, edge in enumerate(edges) if i not in gone]
        return edges

    def _holds_up(self, edges: list[int], log_p: list[float], i: int) -> bool:
        """Whether a significant neighbour would fail without break `i`.

        A real but doubtful step, once dropped, makes the noise around it look persistent, and
        could so bring down a whole row of plain ones. It stays as a boundary, unreported.
        """
        rest = [*edges[max(i - 2, 0) : i], *edges[i + 1 : i + 3]]
        for trio in _trios(rest):
            was = log_p[i - 1] if trio[1] < edges[i] else log_p[i + 1]
            if was <= self._limit < self.judge(*trio).log_p:
                return True
        return False

    def _loser(self, edges: list[int], log_p: list[float], i: int, limit: float) -> int:
        """Of two failing breaks close together, the one that does worse without the other."""
        rival = i - 1 if edges[i] - edges[i - 1] < edges[i + 1] - edges[i] else i + 1
        if log_p[rival] <= limit:
            return i
        start, stop = edges[min(i, rival) - 1], edges[max(i, rival) + 1]
        if 4 * abs(edges[i] - edges[rival]) > stop - start:
            return i
        return max(i, rival, key=lambda k: self.judge(start, edges[k], stop).log_p)

    def _best_cut(self, start: int, stop: int) -> int:
        if (start, stop) not in self._splits:
            cuts = [best_step(self._sums[0], start, stop, self.shortest)]
            if self.degree:
                tilted = best_tilted(self.y[start:stop], self.t[start:stop], self.shortest)
                cuts += [start + cut for cut in tilted[: 1 + self.bends]]
            self._splits[start, stop] = min(cuts, key=lambda c: self.judge(start, c, stop).log_p)
        return self._splits[start, stop]

    def _with(self, edges: list[int], cuts: Iterable[int], limit: float) -> list[int]:
        """Add each cut that passes `limit`, unless it would bring down a stronger break."""
        edges = edges.copy()
        for cut in cuts:
            at = bisect(edges, cut)
            start, stop = edges[at - 1 : at + 1]
            if min(cut - start, stop - cut) < self.shortest:
                continue
            log_p = self.judge(start, cut, stop).log_p
            if len(edges) == 2:
                self.log_p = min(self.log_p, log_p)
            if log_p > limit:
                continue
            before, after = edges[max(at - 2, 0) : at], edges[at : at + 2]
            pairs = ((*before, stop), (*before, cut)), ((start, *after), (cut, *after))
            bar = min(log_p, self._limit)
            if not any(
                self.judge(*was).log_p <= bar and self.judge(*now).log_p > self._limit
                for was, now in pairs
                if len(was) == 3
            ):
                edges.insert(at, cut)
        return edges

    def _merit(self, edges: list[int]) -> float:
        return sum(max(self._limit - self.judge(*trio).log_p, 0.0) for trio in _trios(edges))

    def _moved(self, edges: list[int]) -> list[int]:
        """Move each break to its likeliest place, unless it fares much worse there."""
        edges = edges.copy()
        for i in range(1, len(edges) - 1):
            start, cut, stop = edges[i - 1 : i + 2]
            found = self.place(start, cut, stop)
            misplaced = not found.reach[0] <= cut <= found.reach[1]
            if (
                self.judge(start, found.index, stop).log_p
                < found.log_p * (0.7 if misplaced else 1) + 1
            ):
                edges[i] = found.index
        return edges

    def _settled(self, start: int, cut: int, stop: int) -> Break:
        """The break at its likeliest place, kept clear of where its neighbours may move to."""
        found = self.place(start, cut, stop)
        if (start + cut) // 2 < found.index < (cut + stop) // 2:
            return found
        low, high = min(found.low, cut), max(found.high, cut)
        return Break(
            cut, low, high, (min(found.reach[0], low), max(found.reach[1], high)), found.verdict
        )

    def place(self, start: int, cut: int, stop: int) -> Break:
        """The likeliest place of the break near `cut`, at full resolution, with its interval."""
        key = start, cut, stop
        if key not in self._places:
            self._places[key] = placed(self.y, self.t, key, self.judge(*key), self.shortest)
        return self._places[key]
