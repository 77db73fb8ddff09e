"""The real binary in an install directory of its own, driven as a user would."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

GARBOARD = os.environ["GARBOARD"]
T = TypeVar("T")


def within(seconds: float, look: Callable[[], T], pause: float = 1) -> T:
    """Repeats `look` until it returns something true and asserts nothing false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = look()
            assert found, f"after {seconds} s, it is still {found!r}"
            return found
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)


class Installer:
    def __init__(self, config: dict[str, Any], environment: dict[str, str]) -> None:
        self.work = Path(tempfile.mkdtemp())
        self.dir = self.work / "cluster"
        self.dir.mkdir()
        self.environment = environment
        self.process: subprocess.Popen[bytes] | None = None
        self.configure(config)

    def configure(self, config: dict[str, Any]) -> None:
        (self.dir / "install-config.yaml").write_text(json.dumps(config, indent=2))

    @property
    def output(self) -> str:
        """That of the last command."""
        return (self.work / "output").read_text()

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.work / "output").open("w") as output:
            self.process = subprocess.Popen(
                [GARBOARD, "--dir", self.dir, *arguments],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        return self.process

    def run(self, *arguments: str, fails: bool = False) -> str:
        status = self.start(*arguments).wait()
        assert (status != 0) == fails, f"{arguments} ended with {status}:\n{self.output}"
        return self.output

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def make_infrastructure(self, *arguments: str) -> bool:
        """Runs `create cluster` until it waits for the API. Returns false if it was killed before."""
        process = self.start("create", "cluster", *arguments)
        while process.poll() is None:
            if re.search("Waiting up to .* API", self.output):
                self.kill()
                return True
            time.sleep(0.05)
        assert process.returncode == -9, f"it ended with {process.returncode}:\n{self.output}"
        return False

    def causes(self) -> list[dict[str, Any]]:
        analysis = subprocess.run([GARBOARD, "analyze", "--output", "json", self.dir], capture_output=True, check=False)
        return json.loads(analysis.stdout)["causes"]

    def destroy(self) -> None:
        self.kill()
        self.run("destroy", "cluster", "--yes", "--delete-volumes")

    def forget_all_but_metadata(self) -> None:
        metadata = (self.dir / "metadata.json").read_bytes()
        shutil.rmtree(self.dir)
        self.dir.mkdir()
        (self.dir / "metadata.json").write_bytes(metadata)

    def clean_up(self) -> None:
        self.destroy()
        shutil.rmtree(self.work)
