"""Scratch clones, their history, the cache and our binary, for the accuracy measures."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

OUTSIDE, SCRATCH = Path(os.environ["OUTSIDE"]), Path(os.environ["SCRATCH"])
# Raise the number when a change to the harness makes stored answers stale.
CACHE = OUTSIDE / "accuracy-1"

SUFFIXES = {
    "python": (".py",),
    "go": (".go",),
    "typescript": (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs"),
    "rust": (".rs",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "java": (".java",),
    "csharp": (".cs",),
    "kotlin": (".kt",),
    "ruby": (".rb",),
    "php": (".php",),
    "c": (".c", ".h"),
    "cpp": (".cc", ".cpp", ".cxx", ".h", ".hpp"),
}
TEST = re.compile(
    r"(^|/)(_*tests?_*|test-d|testdata|specs?|[^/]*Tests?)/"
    r"|(^|/)(test_|spec_|conftest\.|tests?\.)[^/]*$"
    r"|([._](test|spec)|Tests?)\.\w+$"
)


class Function(NamedTuple):
    """Lines count from 1. `start` includes decorators; `line` holds the name."""

    path: str
    name: str
    start: int
    line: int
    column: int
    end: int
    has_body: bool

    @property
    def short(self) -> str:
        return self.name.rsplit(".", 1)[-1]

    def spelled_in(self, text: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(self.short)}(?!\w)", text))


Site = tuple[str, int]


class Uses(NamedTuple):
    calls: list[Site]
    # Neither right nor wrong: the function is only passed on, or the source cannot tell.
    mentions: list[Site]


def holder(functions: Iterable[Function], line: int) -> Function | None:
    """The innermost one. A decorator is run by the code around its function."""
    around = [each for each in functions if each.line <= line <= each.end]
    return max(around, key=lambda each: (each.line, each.column), default=None)


class Failure(Exception):
    """Our binary gave no answer."""


@dataclass
class Repository:
    language: str
    origin: Path
    verbose: bool

    @property
    def name(self) -> str:
        return f"{self.origin.name} ({self.language})"

    @cached_property
    def folder(self) -> Path:
        folder = Path(mkdtemp(dir=SCRATCH)).resolve() / "clone"
        clone = ["git", "clone", "--quiet", "--shared", str(self.origin), str(folder)]
        subprocess.run([*clone, "--config", "core.quotePath=false"], check=True)
        return folder

    @cached_property
    def tip(self) -> str:
        argv = ["git", "rev-parse", "HEAD"]
        return subprocess.check_output(argv, cwd=self.origin, text=True).strip()

    def git(self, *arguments: str) -> str:
        output = subprocess.check_output(["git", *arguments], cwd=self.folder)
        return output.decode(errors="replace")

    def check_out(self, commit: str) -> None:
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "-qfdx")

    def commits(self) -> list[str]:
        """Newest first, those with exactly one parent."""
        only = ("--min-parents=1", "--max-parents=1")
        return self.git("rev-list", *only, self.tip).split()

    def changes(self, commit: str) -> dict[str, str]:
        """Git's status letter by path."""
        options = ("-r", "-z", "--name-status", "--no-renames")
        fields = self.git("diff-tree", *options, f"{commit}^", commit).split("\0")
        return dict(zip(fields[1::2], fields[::2]))

    def edited(self, commit: str) -> list[str]:
        """The files in the language that both sides have."""
        changes = self.changes(commit).items()
        return [path for path, how in changes if how == "M" and self.is_code(path)]

    def files(self, commit: str) -> Iterator[tuple[str, str]]:
        """The path and blob of each file in the language."""
        for entry in self.git("ls-tree", "-r", "-z", commit).split("\0")[:-1]:
            mode, _, blob, path = re.split(r"[ \t]", entry, maxsplit=3)
            if mode.startswith("100") and self.is_code(path):
                yield path, blob

    def is_code(self, path: str) -> bool:
        return path.endswith(SUFFIXES[self.language])

    def ask(self, *arguments: str) -> Any:
        argv = ["agent-review", *arguments, "--json"]
        done = subprocess.run(
            argv, cwd=self.folder, capture_output=True, text=True, check=False
        )
        if done.returncode not in ((0, 1, 3) if arguments[0] == "review" else (0,)):
            said = " ".join((done.stderr + done.stdout).split())[:300]
            raise Failure(f"`{' '.join(argv)}` exited with {done.returncode}: {said}")
        return json.loads(done.stdout)

    def prepare(self, commit: str) -> str:
        scope = ("--scope", "commit", "--commit", commit)
        return str(self.ask("prepare", *scope, "--provider", "native")["reviewId"])

    def note(self, commit: str, text: str) -> None:
        """On standard error, so that the tables stay whole."""
        print(f"{self.origin.name} {commit[:10]} {text}", file=sys.stderr)

    def detail(self, commit: str, text: str) -> None:
        if self.verbose:
            self.note(commit, text)


def is_test(path: str) -> bool:
    return bool(TEST.search(path))


def cached(kind: str, key: str, compute: Callable[[], object]) -> Any:
    """Always as JSON gives it back, so that a first run and a rerun see the same."""
    file = CACHE / kind / f"{key}.json"
    if not file.exists():
        text = json.dumps(compute())
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(f".{os.getpid()}")
        unfinished.write_text(text)
        unfinished.replace(file)
    return json.loads(file.read_text())


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f} % ({part}/{whole})" if whole else "none"
