"""Recall and precision of direct callers, ours beside code-review-graph's."""

import json
import os
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from accuracy_support import (
    OUTSIDE,
    SCRATCH,
    Function,
    Repository,
    Site,
    cached,
    heading,
    holder,
    row,
    share,
)
from accuracy_truth import Truth

# The changed function, and the caller's file and function: None at the top level.
Pair = tuple[Function, str, Function | None]


class Score(NamedTuple):
    pairs: int
    right: int
    with_possible: int
    wrong: int
    unjudged: int


class Case:
    """One commit's truth, to judge answers by."""

    def __init__(self, truth: Truth, commit: str) -> None:
        self.repository, self.commit = truth.repository, commit
        self.outlines, self.uses = truth.outlines(commit), truth.uses(commit)
        self.ran = truth.ran(commit)
        self.true: dict[Pair, Site] = {}
        self.mentioned: set[Pair] = set()
        for function, uses in self.uses.items():
            self.mentioned |= {self.pair(function, *site) for site in uses.mentions}
            for site in uses.calls:
                pair = self.pair(function, *site)
                # A function that calls itself shows a reviewer nothing new.
                if pair[2] != function:
                    self.true.setdefault(pair, site)

    def pair(self, function: Function, path: str, line: int) -> Pair:
        return function, path, holder(self.outlines.get(path, []), line)

    def meant_by(self, symbol: Any) -> Iterator[Function]:
        """By place. The name only tells a last method from the class that it ends."""
        first, last = symbol["line"], symbol["endLine"]
        for each in self.uses:
            if each.path == symbol["path"] and first <= each.line <= last:
                same_name = symbol["name"].rsplit(".", 1)[-1] == each.short
                if same_name or (each.start <= first and abs(each.end - last) <= 1):
                    yield each

    def given(self, impact: Any, field: str) -> dict[Pair, list[int]]:
        """The pairs about the truth's functions, each with the lines of its calls."""
        meant: defaultdict[tuple[str, str], list[Function]] = defaultdict(list)
        for symbol in impact["symbols"]:
            if symbol.get("change") != "REMOVED":
                meant[symbol["path"], symbol["name"]] += self.meant_by(symbol)
        found = defaultdict(list)
        for call in impact.get(field, []):
            functions = meant[call["symbol"]["path"], call["symbol"]["name"]]
            pairs = [self.pair(each, call["path"], call["line"]) for each in functions]
            # A getter and its setter share a name, so an answer may mean either.
            for pair in [each for each in pairs if each in self.true] or pairs[:1]:
                if pair[2] != pair[0]:
                    found[pair].append(call["line"])
        return found

    def can_refute(self, pair: Pair, lines: list[int]) -> bool:
        if pair in self.mentioned or pair[1] not in self.outlines:
            return False
        return self.ran is None or not set(lines).isdisjoint(self.ran.get(pair[1], []))

    def score(self, impact: Any, quiet: bool = False) -> Score:
        sure, possible = (self.given(impact, f) for f in ("callers", "possibleCallers"))
        extra = [pair for pair in sure if pair not in self.true]
        wrong = [pair for pair in extra if self.can_refute(pair, sure[pair])]
        if not quiet:
            self.list_misses(impact, set(sure), set(possible))
            for pair in wrong:
                self.detail("wrong", pair, sure[pair][0])
        either = self.true.keys() & (sure.keys() | possible.keys())
        right, unjudged = len(sure) - len(extra), len(extra) - len(wrong)
        return Score(len(self.true), right, len(either), len(wrong), unjudged)

    def list_misses(self, impact: Any, sure: set[Pair], possible: set[Pair]) -> None:
        listed = {f for symbol in impact["symbols"] for f in self.meant_by(symbol)}
        for pair, (_, line) in self.true.items():
            if pair not in sure:
                why = "only possible" if pair in possible else "missed"
                why = why if pair[0] in listed else "missed, symbol not listed"
                self.detail(why, pair, line)

    def detail(self, verdict: str, pair: Pair, line: int) -> None:
        callee, path, caller = pair
        inside = caller.name if caller else "the top level"
        target = f"{callee.name} ({callee.path}:{callee.line})"
        text = f"{verdict}: {path}:{line} in {inside} -> {target}"
        self.repository.detail(self.commit, text)


def crg(repository: Repository, commit: str, changed: list[Function]) -> Any:
    repository.check_out(commit)
    script = Path(__file__).with_name("accuracy_crg.py")
    argv = [OUTSIDE / "crg/bin/python", "-B", script, repository.folder]
    with TemporaryDirectory(dir=SCRATCH) as data:
        private = {"CRG_DATA_DIR": f"{data}/data", "CRG_HOME": f"{data}/home"}
        command = [*map(str, argv), json.dumps(changed)]
        return json.loads(subprocess.check_output(command, env=os.environ | private))


def mean(shares: list[tuple[int, int]]) -> str:
    """Over the commits that have something to count."""
    known = [part / whole for part, whole in shares if whole]
    return f"{100 * statistics.mean(known):.1f} %" if known else "none"


def report(name: str, who: str, scores: list[Score]) -> None:
    total = Score(*(sum(each[index] for each in scores) for index in range(5)))
    row(
        name,
        who,
        f"{len(scores)} ({sum(each.pairs > 0 for each in scores)})",
        share(total.right, total.pairs),
        share(total.right, total.right + total.wrong),
        share(total.with_possible, total.pairs),
        mean([(each.right, each.pairs) for each in scores]),
        mean([(each.right, each.right + each.wrong) for each in scores]),
        total.unjudged,
    )


def callers(repositories: list[Repository], count: int, own: bool) -> None:
    heading(
        *("Callers", "Tool", "Commits (with callers)", "Recall", "Precision"),
        *("Recall with possible", "Mean recall", "Mean precision", "Not judged"),
    )
    totals: defaultdict[str, list[Score]] = defaultdict(list)
    for repository in repositories:
        truth = Truth(repository)
        scores: defaultdict[str, list[Score]] = defaultdict(list)
        fitting = (c for c in repository.commits() if 1 <= len(truth.changed(c)) <= 10)
        for commit in islice(fitting, count):
            case = Case(truth, commit)
            if own:
                impact = repository.ask("impact", repository.prepare(commit))
                scores["own"].append(case.score(impact))
            ask = partial(crg, repository, commit, truth.changed(commit))
            # Beside ours, its misses would only be in the way.
            scores["CRG"].append(case.score(cached("crg", commit, ask), quiet=own))
        for who, each in scores.items():
            report(repository.name, who, each)
            totals[who] += each
    for who, each in totals.items():
        report("Total", who, each)
