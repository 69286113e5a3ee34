"""The measures of docs/performance.md, printed as its table."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import benchmark_hooks
import benchmark_index
from benchmark_support import (
    SCRATCH,
    Daemon,
    daemon,
    edit,
    figure,
    medians,
    repository,
    row,
    timed,
    tracked,
    unpack,
)

ROUNDS = 21
PREPARE = ("prepare", "--provider", "basic")
CONFIG = 'evidence: {commands: [{id: nothing, argv: ["true"]}]}'


def large_tree() -> Path:
    def fill(folder: Path) -> None:
        unpack(max(Path("/usr/src").glob("linux-source-*.tar.xz")), folder)
        # Debian adds a rule that ignores everything.
        rules = folder / ".gitignore"
        rules.write_text(rules.read_text().replace("\n/*\n", "\n"))

    return repository("linux", fill)


def small_tree(large: Path) -> Path:
    def fill(folder: Path) -> None:
        for path in tracked(large)[::10]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(large / path, folder / path, follow_symlinks=False)

    return repository("linux-tenth", fill)


def sources(folder: Path, count: int) -> list[str]:
    """Spread over the whole tree."""
    paths = [path for path in tracked(folder) if path.endswith((".c", ".h"))]
    paths = [path for path in paths if not (folder / path).is_symlink()]
    return [paths[index * len(paths) // count] for index in range(count)]


def first_prepare(folder: Path) -> float:
    with daemon() as fresh:
        return fresh.timed(folder, *PREPARE)


def linux() -> None:
    large = large_tree()
    small = small_tree(large)
    edited = sources(small, 10)
    edit(large, edited)
    edit(small, edited)
    status = partial(timed, large, "git", "status")

    def git() -> float:
        return status() + timed(large, "git", "diff", "HEAD")

    row("First `prepare` ÷ Git", medians(7, partial(first_prepare, large), git))
    with daemon() as watching:

        def after_edit(folder: Path, *arguments: str) -> float:
            edit(folder, edited)
            return watching.timed(folder, *arguments)

        watching.warm_up(large, *PREPARE)
        warm = partial(after_edit, large, *PREPARE)
        row("Warm `prepare` ÷ Git", medians(ROUNDS, warm, git))
        drifted = partial(after_edit, large, "status")
        row("`status` of a new edit ÷ `git status`", medians(ROUNDS, drifted, status))
        again = partial(watching.timed, large, "status")
        row("`status` again ÷ `git status`", medians(ROUNDS, again, status))
        figure(f"Memory, watching {len(tracked(large))} files", watching.memory(), "MB")
        watching.ask(large, "prepare")
        figure("Memory, the same after seeking callers", watching.memory(), "MB")
        watching.warm_up(small, *PREPARE)
        tenth = partial(after_edit, small, *PREPARE)
        row("Warm `prepare` ÷ a tenth of the tree", medians(ROUNDS, warm, tenth))


def scaling() -> None:
    large = large_tree()

    def cost(files: int) -> list[float]:
        folder = small_tree(large)
        edit(folder, sources(folder, files))
        samples = []
        for _ in range(3):
            with daemon() as fresh:
                idle = fresh.memory()
                took = fresh.timed(folder, *PREPARE)
                samples.append((took, fresh.memory("VmHWM") - idle))
        return [statistics.median(column) for column in zip(*samples)]

    many, few = cost(5000), cost(500)
    row("5,000 changed files ÷ 500, time", [many[0], few[0]])
    row("5,000 changed files ÷ 500, peak memory above idle", [many[1], few[1]], "MB")


def ledger() -> None:
    folder = repository("tiny", lambda new: (new / "app.c").write_text("int a;\n"))
    edit(folder, ["app.c"])

    def fill(target: Daemon, reviews: int) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: target.timed(folder, *PREPARE), range(reviews)))

    with daemon() as many, daemon() as few:
        fill(many, 10_000)
        fill(few, 100)
        for command in ("list", "status"):
            both = [partial(each.timed, folder, command) for each in (many, few)]
            row(f"`{command}`, 10,000 reviews ÷ 100", medians(101, *both))


def tool_list() -> float:
    client = {"name": "benchmark", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    started, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(["agent-review", "mcp"], stdin=pipe, stdout=pipe) as shim:
        assert shim.stdin and shim.stdout
        for message in messages:
            shim.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            shim.stdin.flush()
            if "id" in message:
                reply = shim.stdout.readline()
        took = (time.perf_counter() - started) * 1000
    assert len(json.loads(reply)["result"]["tools"]) == 7
    return took


def start() -> None:
    with daemon() as idle:
        figure("Memory, idle", idle.memory(), "MB")
        bare = partial(timed, SCRATCH, "git", "--version")
        row(
            "MCP start to tool list ÷ `git --version`",
            medians(ROUNDS, tool_list, bare),
        )


def django_tree() -> Path:
    def fill(folder: Path) -> None:
        unpack(os.environ["DJANGO_ARCHIVE"], folder)
        (folder / ".agent-review").mkdir()
        (folder / ".agent-review/config.yaml").write_text(CONFIG)

    return repository("django", fill)


def hooks() -> None:
    benchmark_hooks.hooks(django_tree())


def command() -> None:
    django = django_tree()
    edit(django, ["django/utils/text.py"])
    for isolation in ("namespace", "landlock"):
        with daemon() as own:
            (own.home / "config.yaml").write_text(f"sandbox:\n isolation: {isolation}")
            review = own.ask(django, *PREPARE)["reviewId"]
            arguments = ("evidence", "run", review, "nothing", "--fresh")
            assert own.ask(django, *arguments)["isolation"] == isolation.upper()
            directly = partial(timed, django, "true")
            for pause, when in ((0.2, "after a pause"), (0, "back to back")):
                through = partial(run_after, pause, own, django, arguments)
                title = f"`true` on Django, {isolation}, {when} ÷ directly"
                row(title, medians(ROUNDS, through, directly))


def run_after(pause: float, own: Daemon, at: Path, arguments: tuple[str, ...]) -> float:
    """The copy is put right after each run. Without a pause, the next waits for that."""
    time.sleep(pause)
    return own.timed(at, *arguments)


def index_linux() -> None:
    benchmark_index.first_review_beside_grep(large_tree())


if __name__ == "__main__":
    named = (linux, scaling, ledger, start, command, hooks)
    parts = {part.__name__: part for part in named}
    parts["index"] = benchmark_index.index
    parts["index-linux"] = index_linux
    print("| Measure | Own | Baseline | Ratio |\n| --- | --- | --- | --- |")
    for name in sys.argv[1:] or parts:
        parts[name]()
        sys.stdout.flush()
