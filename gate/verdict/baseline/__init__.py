"""Judging a run against a baseline: red only when the agent got worse."""
