"""Opening the store that the options name."""

from collections.abc import Mapping

from gate.history.store import FileStore, Store


def open_store(file: str | None, branch: str | None, git_environment: Mapping[str, str]) -> Store:
    if branch:
        from gate.history.branch import BranchStore

        return BranchStore(branch, git_environment)
    return FileStore(file or "")
