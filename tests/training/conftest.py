import os
import subprocess
import sys

import pytest


@pytest.fixture
def in_two_processes(free_port):
    """Runs code as the two processes of one job. ``{rank}`` in an argument stands for each one's number."""

    def run(code, *arguments):
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port, "WORLD_SIZE": "2", "CUDA_VISIBLE_DEVICES": ""}
        workers = [
            subprocess.Popen(
                [sys.executable, "-c", code, *(str(argument).replace("{rank}", rank) for argument in arguments)],
                env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
            )
            for rank in "01"
        ]
        try:
            assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
        finally:
            for worker in workers:
                worker.kill()

    return run
