"""Commands in the settings."""

import shlex


def words_of(command: str | list[str]) -> list[str]:
    """A program and its arguments. Text is split into words; no shell sees it. Raises ValueError for an open quote."""
    if isinstance(command, list):
        return command
    splitter = shlex.shlex(command, posix=True)
    # A backslash is part of a path on Windows.
    splitter.whitespace_split, splitter.commenters, splitter.escape = True, "", ""
    return list(splitter)


def check_command(name: str, command: str | list[str] | None) -> None:
    """Raise ValueError if the setting of this name is given and cannot be run."""
    if command is None:
        return
    try:
        words = words_of(command)
    except ValueError:
        raise ValueError(f"{name} has a quotation mark that is not closed") from None
    if not words or not words[0] or "\0" in "".join(words):
        raise ValueError(f"{name} must name a program")
    if isinstance(command, str) and (sign := next((w for w in words if w in ("&", "&&", "|", "||", ">")), None)):
        raise ValueError(f"no shell reads {name}, so {sign} means nothing there; use a script, or sh -c '...'")
