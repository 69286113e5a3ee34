"""What the index costs: on Django beside code-review-graph, and on Linux beside Git."""

import ast
import json
import os
import re
import resource
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmark_support import (
    OUTSIDE,
    SCRATCH,
    Daemon,
    daemon,
    medians,
    repository,
    row,
    run,
    timed,
    tracked,
    unpack,
)

ROUNDS = 7
IDENTIFIER = "kmalloc_array"
# The kernel's style puts a function's braces in the first column.
C_FUNCTION = re.compile(rb"\)\n\{\n.*?\n(?=\}\n)", re.DOTALL)


def python_statement(file: Path) -> tuple[int, int] | None:
    """The line and column of the last statement of the file's middle function."""
    nodes = ast.walk(ast.parse(file.read_bytes()))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    last = sorted(
        (each.body[-1].lineno, each.body[-1].col_offset)
        for each in functions
        if len(each.body) > 1 and not hasattr(each.body[-1], "decorator_list")
    )
    return last[len(last) // 2] if last else None


def edit_python(files: list[Path]) -> None:
    for file in files:
        place = python_statement(file)
        assert place
        lines = file.read_bytes().split(b"\n")
        lines.insert(place[0] - 1, b" " * place[1] + b"_ = %d" % time.time_ns())
        file.write_bytes(b"\n".join(lines))


def batches(django: Path) -> list[list[Path]]:
    """Five files for each review, spread over the package, and none of them twice."""
    files = [django / p for p in tracked(django) if re.fullmatch(r"django/.*\.py", p)]
    files = [file for file in files if python_statement(file)]
    count = 5 * (ROUNDS + 1)
    spread = [files[index * len(files) // count] for index in range(count)]
    return [spread[first :: ROUNDS + 1] for first in range(ROUNDS + 1)]


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (used.ru_utime + used.ru_stime) * 1000


def process_cpu(pid: int) -> float:
    """In milliseconds, with the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) * 1000 / os.sysconf("SC_CLK_TCK")


def settled_cpu(pid: int) -> float:
    """Work that goes on after the answer counts too."""
    earlier = -1.0
    while (now := process_cpu(pid)) != earlier:
        earlier = now
        time.sleep(0.5)
    return now


def review(own: Daemon, folder: Path) -> Any:
    own.use()
    argv = ["agent-review", "review", "--json"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(
            f"error: `review` failed: {(done.stdout + done.stderr).decode()}"
        )
    return json.loads(done.stdout)


def client_cpu(own: Daemon, folder: Path) -> float:
    before = children_cpu()
    review(own, folder)
    return children_cpu() - before


def size(folder: Path) -> float:
    """The blocks that it takes, in MB."""
    return int(run(folder, "du", "-sk").split()[0]) * 1024 / 1e6


def crg(data: Path, folder: Path, *arguments: str) -> tuple[float, float]:
    """CPU in milliseconds with its workers, and the peak of its largest process in MB."""
    private = {"CRG_DATA_DIR": str(data / "graph"), "CRG_HOME": str(data / "home")}
    argv = [str(OUTSIDE / "crg/bin/code-review-graph"), *arguments]
    argv += ["--repo", str(folder)]
    log = data / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            argv, env=os.environ | private, stdout=output, stderr=output
        )
        _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    # It says so, and succeeds, also when it could not compare at all.
    if process.returncode or "No changes detected" in log.read_text():
        raise SystemExit(f"error: CRG's `{arguments[0]}` failed:\n{log.read_text()}")
    return (used.ru_utime + used.ru_stime) * 1000, used.ru_maxrss * 1024 / 1e6


def index() -> None:
    django = repository("django-plain", partial(unpack, os.environ["DJANGO_ARCHIVE"]))
    first, *later = batches(django)
    edit_python(first)
    with daemon() as own, TemporaryDirectory(dir=SCRATCH) as data:
        peer = partial(crg, Path(data), django)
        client = client_cpu(own, django)
        pid = own.ask(SCRATCH, "daemon", "start")["pid"]
        cpu, peak = client + settled_cpu(pid), own.memory("VmHWM")
        stored = size(own.home / "index")
        peer_cpu, peer_peak = peer("build")
        title = "First `review` of Django ÷ CRG's `build`"
        row(f"{title}, CPU", [cpu, peer_cpu])
        row(f"{title}, peak memory", [peak, peer_peak], "MB")
        row(f"{title}, index", [stored, size(Path(data) / "graph")], "MB")

        def next_review(files: list[Path]) -> tuple[float, float]:
            # Before the edits, since the daemon's watcher already works on them.
            before = settled_cpu(pid)
            # Every round reviews five files, and not the earlier rounds' as well.
            run(django, "git", "reset", "--quiet", "--hard")
            edit_python(files)
            cpu = client_cpu(own, django) + settled_cpu(pid) - before
            steps = ("update", "detect-changes")
            return cpu, sum(peer(step, "--base", "HEAD")[0] for step in steps)

        for which, rounds in (("the same", [first] * ROUNDS), ("other", later)):
            samples = [next_review(files) for files in rounds]
            row(
                f"Next `review`, {which} five files ÷ CRG's two commands, CPU",
                [statistics.median(column) for column in zip(*samples)],
            )


def edit_c(folder: Path, count: int) -> None:
    """The first function of each of some files, spread over the whole tree."""
    files = [folder / path for path in tracked(folder) if path.endswith(".c")]
    for number in range(count):
        for file in files[number * len(files) // count :]:
            text = file.read_bytes()
            if not file.is_symlink() and (found := C_FUNCTION.search(text)):
                added = b"\t(void)%d;\n" % time.time_ns()
                file.write_bytes(text[: found.end()] + added + text[found.end() :])
                break


def first_review_beside_grep(linux: Path) -> None:
    edit_c(linux, 10)
    spots: dict[str, None] = {}

    def first() -> float:
        with daemon() as fresh:
            started = time.perf_counter()
            report = review(fresh, linux)
            took = (time.perf_counter() - started) * 1000
        for spot in report["blindSpots"]:
            spots[f"`{spot['code']}`: {spot['message']}"] = None
        return took

    grep = partial(timed, linux, "git", "grep", IDENTIFIER)
    # Fills the page cache for both.
    grep()
    row("First `review` of Linux ÷ `git grep`", medians(3, first, grep))
    for text in spots:
        print(f"| Blind spot {text} | | | |")
