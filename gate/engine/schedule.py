"""Handing out trials: none starts that the repeat rule may not need, or that the budget cannot finish."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from gate.engine.events import CaseDecided
from gate.engine.journal import TrialDone
from gate.engine.record import cut_for_storage
from gate.engine.setup import Setup
from gate.model.result import Problem, Trial
from gate.model.suite import Case
from gate.verdict.grade import is_sighting
from gate.verdict.repeat import decision, trials_still_needed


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
        self._in_flight = 0
        self._changed = threading.Condition(threading.Lock())
        for (position, _), trial in setup.earlier.trials.items():
            self._count(position, trial)
        self._fail_fast = setup.fail_fast

    @property
    def finished(self) -> bool:
        return not any(self._needed(position) for position, case in enumerate(self._cases) if case.skip is None)

    def has_trial(self, position: int, number: int) -> bool:
        return number in self._counts[position].numbers

    def take(self, most: int = 1) -> list[Task]:
        """Wait until there is work, and reserve its messages. Empty when there will be no more."""
        tasks: list[Task] = []
        with self._changed:
            while len(tasks) < most and not self._limits.why_stopped:
                if (position := self._next()) is not None and not self._waits_for_budget(position):
                    tasks += self._start(position)
                elif tasks or not self._in_flight:
                    break
                else:
                    self._changed.wait(0.1)
        return tasks

    def finish(self, task: Task, trial: Trial | None) -> None:
        """Take a task back. Without a trial, it was cut off and is left for a later resume."""
        if trial:
            trial.number = task.number
            trial = self._store(task.position, trial)
        with self._changed:
            self._in_flight -= 1
            self._in_use.difference_update(task.case.fixtures)
            self._counts[task.position].in_flight -= 1
            if trial:
                self._count(task.position, trial)
            if self._may_start(task.position):
                self._open.insert(len(self._open) if self._setup.against else 0, task.position)
            if self._open or self._exclusive or not self._in_flight:
                self._changed.notify_all()

    def record(self, position: int, trial: Trial) -> None:
        """Add a trial that the platform ran."""
        trial = self._store(position, trial)
        with self._changed:
            self._count(position, trial)

    def is_sighting(self, position: int, trial: Trial) -> bool:
        return self._is_tested(position) and is_sighting(self._grader.trial(self._results[position], trial))

    def _is_tested(self, position: int) -> bool:
        """Whether the case is played on the target under test, and not on the one that it is compared with."""
        return position < len(self._plan.cases)

    def _in_turn(self, positions: Iterable[int]) -> deque[int]:
        """The positions with each case's two targets next to each other. Cases that wait for memory go first."""

        def place(position: int) -> tuple[bool, int]:
            leak = self._cases[position].leak
            return not (leak and leak.scope), position % len(self._plan.cases)

        return deque(sorted(positions, key=place))

    def _waits_for_budget(self, position: int) -> bool:
        """Whether a trial that the budget might cut short should wait for what those in flight do not use."""
        if self._limits.max_calls is None or not self._in_flight:
            return False
        return self._limits.calls_left < self._sides[not self._is_tested(position)].most_turns(self._cases[position])

    def _store(self, position: int, trial: Trial) -> Trial:
        trial = cut_for_storage(trial)
        self._setup.note(TrialDone(position, trial))
        return trial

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
        case, count = self._cases[position], self._counts[position]
        first = len(count.numbers) + 1 if max(count.numbers, default=0) == len(count.numbers) else 1
        number = next(number for number in itertools.count(first) if number not in count.numbers)
        unrated = self._setup.earlier.unrated.get((position, number))
        plan = self._sides[not self._is_tested(position)]
        reserved = 0 if unrated else plan.most_turns(case)
        if reserved > self._limits.calls_left:
            reserved = max(plan.least_turns(case), int(self._limits.calls_left))
        if self._limits.out_of_time() or not (unrated or self._limits.take_calls(reserved)):
            return []
        count.numbers.add(number)
        count.in_flight += 1
        self._in_flight += 1
        self._in_use |= self._exclusive.intersection(case.fixtures)
        if self._setup.against and self._open and self._open[0] == position:
            self._open.rotate(-1)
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
