"""Building a backend. An import rule keeps this module for the policy alone."""

from collections.abc import Callable
from typing import Any

from gate.backends.base import Backend
from gate.backends.registry import backend_class
from gate.config.target import Target
from gate.http.client import HttpClient
from gate.secrets.redact import Redactor


def build(target: Target[Any], http: HttpClient, redactor: Redactor, log: Callable[[str], None]) -> Backend[Any]:
    return backend_class(target.settings.backend)(target, http, redactor, log)
