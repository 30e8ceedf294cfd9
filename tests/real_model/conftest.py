"""A real small model behind llama-server."""

import socket
import subprocess
from pathlib import Path

import pytest
import requests

from tests.support import wait_until
from tests.tools import conda_programs, installed, python_programs, run_installer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(folder):
    python = python_programs("gguf", "gguf==0.19.0", "numpy", "huggingface_hub") / "python"
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    run_installer(python, Path(__file__).with_name("to_gguf.py"), MODEL, folder, **quiet)


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    server = conda_programs("llama", "llama.cpp=*=cpu*") / "llama-server"
    model = installed("smollm2", MODEL, convert) / "model.gguf"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -c 2048 -t 1 -np 1 --jinja --offline --no-webui".split()
    log = tmp_path_factory.mktemp("llama") / "server.log"

    def is_ready():
        assert process.poll() is None, log.read_text()
        try:
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok
        except requests.ConnectionError:
            return False

    with (
        log.open("wb") as output,
        subprocess.Popen([server, "-m", model, *flags], stdout=output, stderr=output) as process,
    ):
        try:
            wait_until(is_ready, 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()
