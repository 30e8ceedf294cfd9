"""A Python function as the agent."""

from gate.backends.python.backend import PythonBackend

BACKEND = PythonBackend
