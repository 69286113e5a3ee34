"""Repositories, daemons and clocks for the benchmark."""

import json
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

OUTSIDE, SCRATCH = Path(os.environ["OUTSIDE"]), Path(os.environ["SCRATCH"])


def run(folder: Path, *argv: str | Path) -> str:
    return subprocess.check_output(argv, cwd=folder, text=True)


def timed(folder: Path, *argv: str) -> float:
    """A whole process, in milliseconds."""
    started = time.perf_counter()
    subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - started) * 1000


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a busy moment weighs on all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def row(measure: str, values: list[float], unit: str = "ms") -> None:
    own, baseline = values
    ratio = f"{own / baseline:.{2 if own >= baseline / 10 else 3}f}"
    print(f"| {measure} | {own:.1f} {unit} | {baseline:.1f} {unit} | {ratio} |")


def figure(measure: str, value: float, unit: str) -> None:
    print(f"| {measure} | {value:.1f} {unit} | | |")


class Daemon:
    """One with an empty state folder."""

    def __init__(self) -> None:
        self.home = Path(mkdtemp(dir=SCRATCH))

    def use(self) -> None:
        os.environ["AGENT_REVIEW_HOME"] = str(self.home)

    def ask(self, folder: Path, *arguments: str) -> Any:
        self.use()
        return json.loads(run(folder, "agent-review", *arguments, "--json"))

    def timed(self, folder: Path, *arguments: str) -> float:
        self.use()
        return timed(folder, "agent-review", *arguments)

    def memory(self, field: str = "VmRSS") -> float:
        """In MB."""
        pid = self.ask(SCRATCH, "daemon", "start")["pid"]
        found = re.findall(
            rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()
        )
        return int(found[0]) * 1024 / 1e6

    def warm_up(self, repository: Path, *request: str) -> None:
        for _ in range(60):
            if self.ask(repository, *request)["warm"]:
                return
            time.sleep(1)
        raise SystemExit(f"error: {repository} never became warm")


@contextmanager
def daemon() -> Iterator[Daemon]:
    fresh = Daemon()
    try:
        yield fresh
    finally:
        fresh.ask(SCRATCH, "daemon", "stop")
        shutil.rmtree(fresh.home)


def repository(name: str, fill: Callable[[Path], object]) -> Path:
    """Made once, with one commit in one pack, and clean whenever it is asked for."""
    folder = OUTSIDE / "repositories" / name
    if not (folder / ".git/made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        run(folder, "git", "init", "--quiet", "--initial-branch=main")
        run(folder, "git", "-c", "core.compression=1", "add", "--force", ".")
        run(folder, "git", "-c", "gc.auto=0", "commit", "--quiet", "--message", name)
        run(folder, "git", "repack", "-adq", "--window=0")
        (folder / ".git/made").touch()
    run(folder, "git", "reset", "--quiet", "--hard")
    # Git rereads files that are as young as its index, which would slow the baseline.
    time.sleep(1.1)
    run(folder, "git", "status", "--short")
    return folder


def unpack(archive: str | Path, folder: Path) -> None:
    run(folder, "tar", "-xf", archive, "--strip-components=1", "--no-same-owner")


def tracked(folder: Path) -> list[str]:
    return run(folder, "git", "ls-files", "-z").split("\0")[:-1]


def edit(folder: Path, paths: list[str]) -> None:
    for path in paths:
        with open(folder / path, "a") as file:
            file.write(f"/* {time.time_ns()} */\n")
