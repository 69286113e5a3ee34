"""The measures that need nothing but a repository's history."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from accuracy_support import Failure, Repository, heading, is_test, row, share

CERTAIN = ("removed-symbol-used", "signature-callers", "import-cycle", "layer-rule")
ROLES = ("correctness", "security", "architecture", "test")


def tested_commits(repository: Repository) -> Iterator[tuple[str, list[str]]]:
    """Those that edit source and a test file, with the test files."""
    for commit in repository.commits():
        edited = repository.edited(commit)
        wanted = [p for p in edited if is_test(p) and not p.endswith("conftest.py")]
        if wanted and not all(map(is_test, edited)):
            yield commit, wanted


def without_tests(repository: Repository, commit: str) -> str:
    """A new commit on the same parent, with no message that could give a test away."""
    repository.check_out(commit)
    hidden = [f":(literal){p}" for p in repository.changes(commit) if is_test(p)]
    repository.git("restore", f"--source={commit}^", "--staged", "--", *hidden)
    tree = repository.git("write-tree").strip()
    return repository.git("commit-tree", "-p", f"{commit}^", "-m", "-", tree).strip()


def tests(repositories: list[Repository], count: int, own: bool) -> None:
    heading("Tests", "Commits", "Test files at the tip", "Among the first five")
    total = found = 0
    for repository in repositories:
        chosen, hits = list(islice(tested_commits(repository), count)), 0
        for commit, wanted in chosen if own else []:
            review = repository.prepare(without_tests(repository, commit))
            given = repository.ask("impact", review)["tests"]
            first = list(dict.fromkeys(each["path"] for each in given))[:5]
            if set(first) & set(wanted):
                hits += 1
            else:
                repository.detail(commit, f"missed: {wanted}; given: {first}")
        files = sum(is_test(path) for path, _ in repository.files(repository.tip))
        row(repository.name, len(chosen), files, share(hits, len(chosen) * own))
        total, found = total + len(chosen), found + hits
    row("Total", total, "", share(found, total * own))


def judge(repository: Repository, commit: str) -> Counter[str]:
    try:
        report = repository.ask("review", "--scope", "commit", "--commit", commit)
    except Failure as failure:
        repository.note(commit, str(failure))
        return Counter(failed=1)
    errors = 0
    for each in report["diagnostics"]:
        if each["level"] == "ERROR" and each["ruleId"] in CERTAIN:
            place = f"{each.get('path')}:{each.get('line')}"
            repository.note(commit, f"{each['ruleId']}: {place} {each['message']}")
            errors += 1
    return Counter(errors=errors, blamed=int(errors > 0))


def false_errors(repositories: list[Repository], count: int, own: bool) -> None:
    heading("False errors", "Commits", "Errors", "Commits with one", "Failed reviews")
    columns = ("commits", "errors", "blamed", "failed")
    total: Counter[str] = Counter()
    for repository in repositories:
        newest = ("--first-parent", f"--max-count={count}", repository.tip)
        commits = repository.git("rev-list", *newest).split()
        counts = Counter(commits=len(commits))
        for commit in commits if own else []:
            counts += judge(repository, commit)
        row(repository.name, *(counts[each] for each in columns))
        total += counts
    row("Total", *(total[each] for each in columns))


def small_commits(repository: Repository) -> Iterator[str]:
    """They must edit source: prose has no code around it, and would flatter."""
    for commit in repository.commits():
        if not all(map(is_test, repository.edited(commit))):
            diff = repository.git("diff", f"{commit}^", commit)
            if 1500 <= len(diff.encode()) <= 2500:
                yield commit


def context_bytes(repository: Repository, review: str, role: str) -> int:
    size, cursor = 0, list[str]()
    while True:
        page = repository.ask("context", review, "--role", role, *cursor)
        compact = json.dumps(page, separators=(",", ":"), ensure_ascii=False)
        size += len(compact.encode())
        if not page.get("nextCursor"):
            return size
        cursor = [f"--cursor={page['nextCursor']}"]


def spread(sizes: list[int]) -> str:
    if not sizes:
        return "none"
    return f"{statistics.median(sizes) / 1000:.1f}, {max(sizes) / 1000:.1f}"


def context(repositories: list[Repository], count: int, own: bool) -> None:
    heading("Context in KB: median, largest", "Commits", *ROLES)
    total: defaultdict[str, list[int]] = defaultdict(list)
    commits = 0
    for repository in repositories:
        chosen = list(islice(small_commits(repository), count))
        sizes: defaultdict[str, list[int]] = defaultdict(list)
        for commit in chosen if own else []:
            review = repository.prepare(commit)
            for role in ROLES:
                size = context_bytes(repository, review, role)
                sizes[role].append(size)
                total[role].append(size)
                if size > 16_000:
                    repository.detail(commit, f"{role}: {size} bytes")
        row(repository.name, len(chosen), *(spread(sizes[role]) for role in ROLES))
        commits += len(chosen)
    row("Total", commits, *(spread(total[role]) for role in ROLES))
