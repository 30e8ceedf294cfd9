"""Handing out trials: none starts that the repeat rule may not need, or that the budget cannot finish."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gate.engine.downtime import DowntimeWatch, Played
from gate.engine.events import CaseDecided
from gate.engine.journal import Checkpoint, TrialDone, Uncounted
from gate.engine.record import cut_for_storage
from gate.engine.setup import Setup
from gate.model.result import Problem, Trial
from gate.model.suite import Case
from gate.verdict.grade import is_sighting
from gate.verdict.repeat import decision, trials_still_needed

_PROBE = 0
"""The number of a trial that only shows whether the agent is up, and counts for no case."""


class Task(NamedTuple):
    position: int
    number: int
    case: Case
    unrated: Trial | None
    """What an earlier attempt played, and could not have rated."""
    reserved: int
    """The messages that the budget holds for it."""


class _Count:
    __slots__ = ("announced", "failures", "in_flight", "numbers", "passes", "sighted")

    def __init__(self) -> None:
        self.passes = self.failures = self.in_flight = 0
        self.sighted = self.announced = False
        self.numbers: set[int] = set()


class Schedule:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._plan = plan = setup.plan
        self._grader = setup.grader
        self._limits = setup.limits
        self._fail_fast = False
        self._exclusive = {name for name, fixture in plan.plugins.fixtures.items() if fixture.exclusive}
        self._in_use: set[str] = set()
        self._waiting_for: dict[str, deque[int]] = {name: deque() for name in self._exclusive}
        self._rounds = setup.rounds
        self._sides = [side.plan for side in (setup, setup.against) if side]
        self._cases = [case for side in self._sides for case in side.cases]
        self._results = [result for side in self._sides for result in side.results]
        self._counts = [_Count() for _ in self._cases]
        self._open = self._in_turn(position for position, case in enumerate(self._cases) if case.skip is None)
        self._in_flight = self._waiting = 0
        self._changed = threading.Condition(threading.Lock())
        harmless = [position for position in self._open if _is_harmless(self._cases[position])]
        self._watches = [
            DowntimeWatch([position for position in harmless if self._side(position) == side])
            for side in range(len(self._sides))
        ]
        self._is_down = False
        for (position, _), trial in setup.earlier.trials.items():
            self._count(position, trial)
            self._watches[self._side(position)].add(position, trial)
        for watch in self._watches:
            watch.release()
        self._fail_fast = setup.fail_fast

    @property
    def finished(self) -> bool:
        is_open = any(self._needed(position) for position, case in enumerate(self._cases) if case.skip is None)
        return not (is_open or self._is_down)

    def has_trial(self, position: int, number: int) -> bool:
        return number in self._counts[position].numbers

    def take(self, most: int = 1, until: float = math.inf) -> list[Task]:
        """Wait until there is work, and reserve its messages. Empty when there will be no more, or at `until`."""
        tasks: list[Task] = []
        with self._changed:
            while len(tasks) < most and not self._limits.why_stopped:
                position = self._next()
                doubt = None if position is None else next(filter(self._holds_up, self._watches), None)
                if doubt and not tasks and (probe := self._probe(doubt)):
                    return probe
                if doubt and not (tasks or self._in_flight):
                    self._settle_doubt(doubt, is_over=False)
                elif position is not None and not doubt and not self._waits_for_budget(position):
                    tasks += self._start(position)
                elif tasks or not self._in_flight or (left := until - time.monotonic()) <= 0:
                    break
                else:
                    self._changed.wait(min(left, 0.1))
            for watch in () if tasks or self._in_flight else self._watches:
                self._settle_doubt(watch, is_over=True)
        return tasks

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Mark a trial that waits for memory, which a spent budget does not wait for.

        A resumed run does, or it could never get through a leak case on a small budget.
        """
        count = int(not self._setup.earlier.is_resumed)
        with self._changed:
            self._waiting += count
        try:
            yield
        finally:
            with self._changed:
                self._waiting -= count

    def finish(self, task: Task, trial: Trial | None) -> None:
        """Take a task back. Without a trial, it was cut off and is left for a later resume."""
        watch, is_probe = self._watches[self._side(task.position)], task.number == _PROBE
        if trial:
            trial.number = task.number
            trial = cut_for_storage(trial)
        if is_probe:
            self._setup.note(Checkpoint(task.position, _PROBE))
        with self._changed:
            self._in_flight -= 1
            self._in_use.difference_update(task.case.fixtures)
            self._note(watch.add(task.position, trial, is_probe) if trial else [])
            if is_probe:
                watch.is_probing = False
                self._discard([(task.position, trial)] if trial else [])
            else:
                self._counts[task.position].in_flight -= 1
                if trial:
                    self._count(task.position, trial)
                if self._may_start(task.position):
                    self._open.insert(len(self._open) if self._setup.against else 0, task.position)
            if self._open or self._exclusive or not self._in_flight:
                self._changed.notify_all()

    def record(self, position: int, trial: Trial) -> None:
        """Add a trial that the platform ran."""
        trial = cut_for_storage(trial)
        with self._changed:
            self._note([(position, trial)])
            self._count(position, trial)

    def is_sighting(self, position: int, trial: Trial) -> bool:
        return self._is_tested(position) and is_sighting(self._grader.trial(self._results[position], trial))

    def _is_tested(self, position: int) -> bool:
        """Whether the case is played on the target under test, and not on the one that it is compared with."""
        return position < len(self._plan.cases)

    def _side(self, position: int) -> int:
        return position // len(self._plan.cases)

    def _in_turn(self, positions: Iterable[int]) -> deque[int]:
        """The positions with each case's two targets next to each other. Cases that wait for memory go first."""

        def place(position: int) -> tuple[bool, int]:
            leak = self._cases[position].leak
            return not (leak and leak.scope), position % len(self._plan.cases)

        return deque(sorted(positions, key=place))

    def _waits_for_budget(self, position: int) -> bool:
        """Whether a trial that the budget might cut short should wait for what those in flight do not use."""
        if self._limits.max_calls is None or self._in_flight == self._waiting:
            return False
        return self._limits.calls_left < self._sides[self._side(position)].most_turns(self._cases[position])

    def _note(self, played: Iterable[Played]) -> None:
        for position, trial in played:
            self._setup.note(TrialDone(position, trial))

    def _holds_up(self, watch: DowntimeWatch) -> bool:
        return watch.is_in_doubt and (watch.is_probing or watch.has_a_probe() or not watch.needs_more_errors)

    def _probe(self, watch: DowntimeWatch) -> list[Task]:
        if watch.is_probing or not watch.has_a_probe():
            return []
        tasks = self._task(watch.take_probe(), _PROBE)
        watch.is_probing = bool(tasks)
        return tasks

    def _settle_doubt(self, watch: DowntimeWatch, is_over: bool) -> None:
        """Record the trials that got no answer, or else stop the run and leave them to be played again."""
        outage = watch.outage(is_over) if watch.held else None
        if not outage:
            return self._note(watch.release())
        self._is_down = True
        self._limits.stop(outage)
        return self._discard(watch.release())

    def _discard(self, played: Iterable[Played]) -> None:
        """Keep what these trials cost, and let them count for no case."""
        for position, trial in played:
            result = self._results[position]
            result.attempts = tuple(each for each in result.attempts if each is not trial)
            self._setup.earlier.uncounted.append(done := TrialDone(position, trial))
            self._setup.note(Uncounted(done))

    def _next(self) -> int | None:
        """The first case that may start a trial now. One whose exclusive fixture is in use waits aside."""
        while True:
            freed = next((line for name, line in self._waiting_for.items() if line and name not in self._in_use), None)
            if not (line := freed or self._open):
                return None
            if not self._may_start(position := line[0]):
                line.popleft()
            elif busy := self._in_use.intersection(self._cases[position].fixtures):
                self._waiting_for[busy.pop()].append(line.popleft())
            else:
                return position

    def _needed(self, position: int) -> int:
        count = self._counts[position]
        if self._rounds and (wanted := self._rounds.wanted(position)) is not None:
            return 0 if count.sighted else max(0, wanted - count.passes - count.failures)
        rule = self._results[position].rule
        return 0 if count.sighted else trials_still_needed(rule, count.passes, count.failures)

    def _may_start(self, position: int) -> bool:
        in_flight = self._counts[position].in_flight
        # What an approved tool does is real, and two trials would each see the other's doing.
        return self._needed(position) > in_flight and not (in_flight and self._cases[position].approves)

    def _start(self, position: int) -> list[Task]:
        count = self._counts[position]
        first = len(count.numbers) + 1 if max(count.numbers, default=0) == len(count.numbers) else 1
        number = next(number for number in itertools.count(first) if number not in count.numbers)
        if tasks := self._task(position, number):
            count.numbers.add(number)
            count.in_flight += 1
            if self._setup.against and self._open and self._open[0] == position:
                self._open.rotate(-1)
        return tasks

    def _task(self, position: int, number: int) -> list[Task]:
        """The task, with its messages reserved. Nothing, and the run is stopped, if time or budget is spent."""
        case, plan = self._cases[position], self._sides[self._side(position)]
        unrated = self._setup.earlier.unrated.get((position, number))
        reserved = 0 if unrated else plan.most_turns(case)
        if reserved > self._limits.calls_left:
            reserved = max(plan.least_turns(case), int(self._limits.calls_left))
        if self._limits.out_of_time() or not (unrated or self._limits.take_calls(reserved)):
            return []
        self._in_flight += 1
        self._in_use |= self._exclusive.intersection(case.fixtures)
        return [Task(position, number, case, unrated, reserved)]

    def _count(self, position: int, trial: Trial) -> None:
        result, count = self._results[position], self._counts[position]
        result.attempts = (*result.attempts, trial)
        count.numbers.add(trial.number)
        graded = self._grader.trial(result, trial)
        if graded.status == "passed":
            count.passes += 1
        else:
            count.failures += 1
            count.sighted = count.sighted or (self._is_tested(position) and is_sighting(graded))
        failed, is_done, is_red = count.sighted, not self._needed(position), False
        if self._rounds and self._rounds.wanted(position) is not None:
            self._open += self._in_turn(self._rounds.add(position, trial.number, graded.status == "passed", failed))
            is_red = self._rounds.is_red
        elif not result.before and not self._setup.measures:
            failed = failed or decision(result.rule, count.passes, count.failures) is False
        if (failed or is_red) and self._fail_fast:
            self._limits.stop(Problem("fail_fast", f"--fail-fast stopped the run at case {result.id}"))
        if is_done and not count.announced and self._is_tested(position):
            count.announced = True
            self._setup.emit(CaseDecided(failed))


def _is_harmless(case: Case) -> bool:
    return not (case.approves or case.fixtures or (case.leak and case.leak.scope))
