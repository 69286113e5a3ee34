"""Whether `review` notices the removal of a function that another file calls."""

import ast
import random
from collections import Counter
from functools import partial
from typing import Any

from accuracy_support import Function, Repository, cached, heading, row, share
from accuracy_truth import Truth, is_product

SEED = 1


def without(repository: Repository, function: Function, all_in: list[Function]) -> str:
    """The file without the function, and without its overloads or its setter."""
    lines = repository.git("show", f"{repository.tip}:{function.path}").split("\n")
    gone = [range(f.start, f.end + 1) for f in all_in if f.name == function.name]
    kept = [
        line for at, line in enumerate(lines, 1) if not any(at in each for each in gone)
    ]
    if repository.language == "python":
        try:
            ast.parse("\n".join(kept))
        except SyntaxError:
            kept.insert(gone[0].start - 1, " " * function.column + "pass")
    return "\n".join(kept)


def choose(truth: Truth, count: int) -> list[object]:
    repository, tip = truth.repository, truth.repository.tip
    outlines = truth.outlines(tip)
    candidates = [f for each in outlines.values() for f in each if is_product(f)]
    names = Counter(each.short for each in candidates)
    random.Random(SEED).shuffle(candidates)
    chosen: dict[tuple[str, str], object] = {}
    with truth.at(tip) as uses:
        for function in candidates:
            if len(chosen) == count:
                break
            found = uses(function)
            for path, line in found.calls if found else []:
                if path == function.path or path not in outlines:
                    continue
                # A callback or an operator leaves no name behind to complain of.
                text = repository.git("show", f"{tip}:{path}").split("\n")[line - 1]
                if function.spelled_in(text):
                    chosen[function.path, function.name] = {
                        "function": function,
                        "caller": f"{path}:{line}",
                        "unique": names[function.short] == 1,
                        "text": without(repository, function, outlines[function.path]),
                    }
                    break
    return list(chosen.values())


def attempt(repository: Repository, removal: Any) -> Counter[str]:
    function = Function(*removal["function"])
    repository.check_out(repository.tip)
    (repository.folder / function.path).write_text(removal["text"])
    found = repository.ask("review", "--scope", "working-tree")["diagnostics"]
    levels = {f["level"] for f in found if f["ruleId"] == "removed-symbol-used"}
    is_error, unique = "ERROR" in levels, removal["unique"]
    if not is_error:
        verdict = f"only {min(levels)}" if levels else "missed"
        what = f"{function.path}:{function.line} {function.name}"
        shared = "" if unique else "; another function has its name"
        text = f"{verdict}: {what}, called at {removal['caller']}{shared}"
        repository.detail(repository.tip, text)
    return Counter(
        error=int(is_error), any=int(bool(levels)), both=int(is_error and unique)
    )


def report(name: str, counts: Counter[str], own: bool) -> None:
    shares = [share(counts[level], counts["all"]) for level in ("error", "any")]
    shares.append(share(counts["both"], counts["unique"]))
    row(name, counts["all"], *(shares if own else [""] * 3))


def removals(repositories: list[Repository], count: int, own: bool) -> None:
    # Removing an override breaks nothing, hence the last column.
    heading("Removals", "Seeded", "As an error", "At any level", "Error, unique names")
    total: Counter[str] = Counter()
    for repository in repositories:
        counts: Counter[str] = Counter()
        ask = partial(choose, Truth(repository), count)
        for removal in cached("removals", f"{repository.tip}-{count}", ask):
            counts += Counter(all=1, unique=int(removal["unique"]))
            if own:
                counts += attempt(repository, removal)
        report(repository.name, counts, own)
        total += counts
    report("Total", total, own)
