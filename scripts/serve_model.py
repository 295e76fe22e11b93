"""Serve SmolVLM-500M-Instruct on 127.0.0.1 while a command runs.

    .venv-model/bin/python scripts/serve_model.py [--port PORT] COMMAND ...

The command finds the server in PITWI_TEST_MODEL_URL and the model's name in PITWI_TEST_MODEL.
This runs in the model's own environment, so it imports nothing of pitwi.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download

REPOSITORY = "HuggingFaceTB/SmolVLM-500M-Instruct"
NAME = "SmolVLM-500M-Instruct"
HOST = "127.0.0.1"
START_SECONDS = 300


def prepare(snapshot: Path, folder: Path) -> None:
    """Link the model into `folder`, set to see each picture once at 512 px. As published, it sees 17 parts of it."""
    folder.mkdir()
    preprocessor = "preprocessor_config.json"
    for file in snapshot.iterdir():
        if file.name != preprocessor:
            (folder / file.name).symlink_to(file)
    settings = json.loads((snapshot / preprocessor).read_text())
    settings |= {"do_image_splitting": False, "size": {"longest_edge": 512}}
    (folder / preprocessor).write_text(json.dumps(settings))


def free_port(wanted: int) -> int:
    with socket.create_server((HOST, wanted)) as probe:
        return probe.getsockname()[1]


def wait_until_up(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return True
        time.sleep(0.5)
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--port", type=int, default=0, help="by default any that is free")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    flags = parser.parse_args()
    if not flags.command:
        parser.error("give the command to run while the model is served")
    try:
        snapshot = Path(snapshot_download(REPOSITORY, ignore_patterns=["onnx/*"]))
    except Exception as error:  # The hub's client has many, from several libraries.
        print(f"SKIPPED: {REPOSITORY} cannot be downloaded: {' '.join(str(error).split())[:300]}")
        return 0

    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    port = free_port(flags.port)
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "server.log")).open("w") as output:
        prepare(snapshot, Path(scratch, NAME))
        serve = [Path(sys.executable).with_name("transformers"), "serve", NAME, "--host", HOST, "--port", str(port)]
        serve += ["--device", "cpu", "--dtype", "float32"]
        server = subprocess.Popen(
            serve, cwd=scratch, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
        try:
            if not wait_until_up(server, port):
                sys.exit(f"the model's server did not start:\n{log.read_text()[-3000:]}")
            served = {"PITWI_TEST_MODEL_URL": f"http://{HOST}:{port}/v1", "PITWI_TEST_MODEL": NAME}
            return subprocess.call(flags.command, env=os.environ | served)
        finally:
            with suppress(ProcessLookupError):  # The model runs in a child, which may be deep in a long answer.
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


if __name__ == "__main__":
    sys.exit(main())
