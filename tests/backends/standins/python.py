from pathlib import Path

from tests.backends.standins import StandIn


def start(serve):
    return StandIn({"backend": "python", "function": f"{Path(__file__).parents[1] / 'program.py'}:reply"})
