"""Building a backend. An import rule keeps this module for the policy alone."""

from collections.abc import Callable
from typing import Any

from gate.backends.base import Backend
from gate.config.target import Target
from gate.http.client import HttpClient
from gate.secrets.redact import Redactor


def build(target: Target[Any], http: HttpClient, redactor: Redactor, log: Callable[[str], None]) -> Backend[Any]:
    backend: Backend[Any] = target.backend_class(target, http, redactor, log)
    return backend
