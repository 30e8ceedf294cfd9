"""The release decision on top of a verdict: history, drops and the override."""

import os

from gate.cli.session import Session
from gate.escape import one_line
from gate.model.result import Problem, Run
from gate.verdict.decide import conclude
from gate.verdict.override import obstacles, overridden

NO_HISTORY = "--fail-on-drop has nothing to compare with: give --history or --history-branch"
_REASON_LIMIT = 4000


def settled(session: Session, run: Run) -> Run:
    """History can turn the run red by a drop, an override can then let it through, and history records the outcome."""
    options, tracker = session.options, None
    if options.fail_on_drop and not (run.override and run.override.drops):
        run.fail_on_drop = True
    if options.history or options.history_branch:
        from gate.cli.tracking import Tracker

        tracker = Tracker(session)
        run = tracker.compare(run)
    elif options.fail_on_drop and not (run.trends or run.drops or run.errors or run.refusals):
        run.errors = [Problem("usage", NO_HISTORY)]
    if run.fail_on_drop:
        run = conclude(run)
    if options.override and (released := _overridden(session, run, options.override)) is not run:
        if not tracker or tracker.record(released, overridden=True):
            return released
        session.warn(run, "The override was not applied: it must be recorded, and history cannot take it.")
    elif tracker:
        tracker.record(run)
    return conclude(run)


def _overridden(session: Session, run: Run, reason: str) -> Run:
    if found := obstacles(run):
        session.warn(run, f"The override was not applied: it never covers {' or '.join(found)}.")
    elif run.verdict == "pass":
        run.notes.append("The override was not needed: the run already passes.")
    else:
        by, reason = (one_line(session.redactor.text(text), _REASON_LIMIT) for text in (_actor(), reason))
        return conclude(overridden(run, by, reason))
    return run


def _actor() -> str:
    """Whoever starts a job again is the one who decides, so the triggering actor comes first."""
    names = ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILD_REQUESTEDFOR")
    if actor := next(filter(None, map(os.environ.get, names)), None):
        return actor
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
