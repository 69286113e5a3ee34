"""Measures the code intelligence on real commits, and prints Markdown tables."""

import argparse
from pathlib import Path

from accuracy_callers import callers
from accuracy_history import context, false_errors, tests
from accuracy_removals import removals
from accuracy_support import SUFFIXES, Failure, Repository
from accuracy_truth import LANGUAGES

# Each with its default count, and the languages that it can measure.
PARTS = {
    "callers": (callers, 12, LANGUAGES),
    "tests": (tests, 25, tuple(SUFFIXES)),
    "removals": (removals, 15, LANGUAGES),
    "false-errors": (false_errors, 40, tuple(SUFFIXES)),
    "context": (context, 20, tuple(SUFFIXES)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/accuracy", description=__doc__)
    add = parser.add_argument
    add(
        "words",
        nargs="+",
        metavar="PART|LANGUAGE=CLONE",
        help=f"parts (default: all): {', '.join(PARTS)}; languages: {', '.join(SUFFIXES)}",
    )
    add("--count", type=int, help="commits or removals for each repository")
    add("--verbose", action="store_true", help="list each miss and wrong answer")
    add("--peer-only", action="store_true", help="fill the cache, and measure only CRG")
    options = parser.parse_intermixed_args()
    parts, repositories = [], []
    for word in options.words:
        name, is_clone, path = word.partition("=")
        if name not in (SUFFIXES if is_clone else PARTS):
            parser.error(f"there is no {'language' if is_clone else 'part'} `{name}`")
        if not is_clone:
            parts.append(name)
        elif (Path(path) / ".git").exists():
            repositories.append(Repository(name, Path(path).resolve(), options.verbose))
        else:
            parser.error(f"{path} is not a Git clone")
    if not repositories:
        parser.error("name at least one LANGUAGE=CLONE")
    if options.count is not None and options.count < 1:
        parser.error("--count must be at least 1")
    for name in parts or PARTS:
        measure, count, languages = PARTS[name]
        fitting = [each for each in repositories if each.language in languages]
        try:
            measure(fitting, options.count or count, not options.peer_only)
        except Failure as failure:
            raise SystemExit(f"error: {failure}") from None


if __name__ == "__main__":
    main()
