"""Requests, configuration, changes and submissions."""

import json
from collections.abc import Callable
from contextlib import ExitStack

from limits_support import CONFIG, KIB, MIB, Row, Trial

Attempt = Callable[[Trial, int], str]
PREPARED, SUBMITTED = '"snapshotHash"', '"coverage"'
TOO_LARGE, INVALID = "REQUEST_TOO_LARGE", "INVALID_SUBMISSION"


def request(trial: Trial, size: int) -> str:
    return trial.post(trial.request("review.list").ljust(size))


def batch(trial: Trial, size: int) -> str:
    return trial.post(f"[{','.join([trial.request('review.list')] * size)}]")


def connections(trial: Trial, size: int) -> str:
    upgrade = (
        b"GET /rpc HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
        b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    with ExitStack() as held:
        for _ in range(size):
            stream = held.enter_context(trial.connect())
            stream.sendall(upgrade)
            said = stream.recv(200).decode()
    return said


def committed(path: str, text: Callable[[int], str]) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        trial.commit({path: text(size)})
        return trial.run("prepare", "--json")

    return attempt


def comment(size: int) -> str:
    return "#" * size


def own_config(trial: Trial, size: int) -> str:
    trial.write(trial.state / "config.yaml", comment(size))
    return trial.run("prepare", "--json")


def aliases(levels: int) -> str:
    lists = [f"  l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]" for n in range(levels)]
    return "\n".join(["ignoreDiagnostics:", "  l0: &l0 [a]", *lists])


def policies(trial: Trial, size: int) -> str:
    trial.commit({f".agent-review/policies/{n}.md": "A rule." for n in range(size)})
    return trial.run("prepare", "--json")


def linked_guide(trial: Trial, size: int) -> str:
    links = ["AGENTS.md", *(f"link{n}" for n in range(1, size))]
    for link, target in zip(links, [*links[1:], "rules.txt"], strict=True):
        (trial.root / link).symlink_to(target)
    trial.git("add", *links)
    trial.commit({"rules.txt": "A rule."})
    return trial.run("prepare", "--json")


def host_settings(trial: Trial, size: int) -> str:
    trial.write(".mcp.json", '{"note": "'.ljust(size - 2, "x") + '"}')
    return trial.run("setup", "--host", "claude", "--dry-run", "--json")


def lists(levels: int) -> str:
    return "[" * levels + "]" * levels


def nested_request(trial: Trial, size: int) -> str:
    """The `params` are the first level."""
    return trial.post(
        trial.request("review.list", limit="@").replace('"@"', lists(size - 1))
    )


def nested_settings(host: str, path: str, text: Callable[[int], str]) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        trial.write(path, text(size))
        return trial.run("setup", "--host", host, "--dry-run", "--json")

    return attempt


def stage(trial: Trial, files: int) -> list[str]:
    blob = trial.git("hash-object", "-w", "--stdin", stdin="text\n").strip()
    paths = [f"d{n // 100}/{n}.txt" for n in range(files)]
    entries = "".join(f"100644 {blob}\t{path}\n" for path in paths)
    trial.git("update-index", "--index-info", stdin=entries)
    return paths


def changed_files(trial: Trial, size: int) -> str:
    stage(trial, size)
    return trial.run("prepare", "--scope", "staged", "--json")


def filters(trial: Trial, size: int) -> str:
    return trial.rpc("review.prepare", scope="staged", paths=stage(trial, size))


def changed_file(trial: Trial, size: int) -> str:
    trial.sparse("disk.img", size)
    return trial.run("prepare", "--json")


def text_file(line: str) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        trial.write("long.txt", (line * (size // len(line) + 1))[:size])
        return trial.run("prepare", "--json") + trial.run("context", "--role", "test")

    return attempt


def whole_file(trial: Trial, size: int) -> str:
    trial.sparse("disk.img", size)
    trial.run("prepare")
    said = trial.run("read", "disk.img")
    return "all of it" if len(said) == size else said


def parsed_file(trial: Trial, size: int) -> str:
    trial.write("a.py", comment(size))
    trial.run("prepare")
    return trial.run("impact", "--json")


def changed_source(text: Callable[[int], str]) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        trial.write("a.py", text(size))
        return trial.run("review", "--json")

    return attempt


def html_files(trial: Trial, size: int) -> str:
    stage(trial, size)
    trial.run("prepare", "--scope", "staged")
    diffs = trial.run("report", "--format", "html").count('{"rows":')
    return "every diff" if diffs == size else f"only {diffs}"


def prepare(params: Callable[[int], dict[str, object]]) -> Attempt:
    return lambda trial, size: trial.rpc("review.prepare", **params(size))


def finding(number: int = 0, **fields: object) -> dict[str, object]:
    claim = {"findingId": f"f{number}", "severity": "LOW", "title": "T"}
    return {**claim, "description": "D", "location": {"path": "a.py"}, **fields}


def submit(trial: Trial, text: str) -> str:
    prepared = trial.run("prepare", "--acceptance-criterion", "It works", "--json")
    digest, file = json.loads(prepared)["snapshotHash"], trial.write("../s.json", text)
    arguments = ["--role", "test", "--snapshot-hash", digest, "--file", file]
    return trial.run("submit", *arguments, "--json")


def listing(name: str, item: Callable[[int], object]) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        items = [item(number) for number in range(size)]
        return submit(trial, json.dumps({"findings": [], name: items}))

    return attempt


def field(name: str) -> Attempt:
    return lambda trial, size: submit(
        trial, json.dumps({"findings": [finding(0, **{name: "x" * size})]})
    )


def unknown_keys(trial: Trial, size: int) -> str:
    return submit(trial, json.dumps({f"k{n}": 0 for n in range(size)}))


def findings_in_long_files(trial: Trial, size: int) -> str:
    """They take turns between two files."""
    for name in "ab":
        lines = (f"{name}_{n} = compute({n})\n" for n in range(size))
        trial.write(f"{name}.txt", "".join(lines))
    places = [{"path": f"{'ab'[n % 2]}.txt", "line": n + 1} for n in range(500)]
    found = [finding(n, location=at, quote=f"({n})") for n, at in enumerate(places)]
    return submit(trial, json.dumps({"findings": found}))


def reason(trial: Trial, size: int) -> str:
    submit(trial, json.dumps({"findings": [finding()]}))
    return trial.run("finding", "dismiss", "f0", "--reason", "x" * size)


ROWS = [
    Row("RPC request", 4 * MIB, request, '"result"', TOO_LARGE),
    Row("Levels of a request", 127, nested_request, "invalid type", "recursion limit"),
    Row(
        "Levels of a request, far past", MIB, nested_request, '"error"', is_refused=True
    ),
    Row("Calls in a batch", 100, batch, '"result"', "-32010"),
    Row("Connections", 1024, connections, " 101 ", " 429 "),
    Row(
        "Request id",
        200,
        prepare(lambda size: {"requestId": "x" * size}),
        PREPARED,
        "INVALID_ARGUMENT",
    ),
    Row("User's configuration", 256 * KIB, own_config, PREPARED, "than 256 KiB"),
    Row(
        "Repository's configuration",
        256 * KIB,
        committed(CONFIG, comment),
        PREPARED,
        "than 256 KiB",
    ),
    Row(
        "Configuration, far past",
        64 * MIB,
        committed(CONFIG, comment),
        "256 KiB",
        is_refused=True,
    ),
    Row(
        "Levels of YAML aliases",
        20,
        committed(CONFIG, aliases),
        "CONFIG_INVALID",
        is_refused=True,
    ),
    Row(
        "Levels of YAML lists",
        100_000,
        committed(CONFIG, lambda size: f"generated: {lists(size)}"),
        "CONFIG_INVALID",
        is_refused=True,
    ),
    Row(
        "Patterns",
        10_000,
        committed(CONFIG, lambda size: f"generated: {[f'{n}*' for n in range(size)]}"),
        PREPARED,
    ),
    Row(
        "Nested groups in a pattern",
        100_000,
        committed(CONFIG, lambda size: f"generated: ['{'{' * size}a{'}' * size}']"),
        "CONFIG_INVALID",
        is_refused=True,
    ),
    Row(
        "Levels of front matter",
        64,
        committed(
            ".agent-review/policies/p.md",
            lambda size: f"---\ntitle: {lists(size - 1)}\n---\nA rule.",
        ),
        PREPARED,
        "POLICY_NOT_USED",
    ),
    Row("Guide", 64 * KIB, committed("AGENTS.md", comment), PREPARED, "than 64 KiB"),
    Row("Links to a guide", 7, linked_guide, PREPARED, "only to links"),
    Row("Policies", 200, policies, PREPARED, "more than 200"),
    Row(
        "Dismissals",
        MIB,
        committed(".agent-review/dismissals.txt", comment),
        PREPARED,
        "DISMISSALS_NOT_USED",
    ),
    Row("Host's settings", 32 * MIB, host_settings, ".mcp.json", "than 32 MiB"),
    Row(
        "Levels of a host's JSON",
        512,
        nested_settings(
            "claude", ".mcp.json", lambda size: f'{{"a": {lists(size - 1)}}}'
        ),
        ".mcp.json",
        "FILE_LEFT_ALONE",
    ),
    Row(
        "Levels of a host's TOML",
        80,
        nested_settings(
            "codex", ".codex/config.toml", lambda size: f"a = {lists(size)}"
        ),
        "config.toml",
        "FILE_LEFT_ALONE",
    ),
    Row("Changed files", 50_000, changed_files, PREPARED, "CHANGE_TOO_LARGE"),
    Row("Path filters, one for each file", 10_000, filters, PREPARED),
    Row("Changed file", 512 * MIB, changed_file, PREPARED, "CHANGE_TOO_LARGE"),
    Row("Text file", 8 * MIB, text_file("word " * 15 + "\n"), "word", "TOO_LARGE"),
    Row("Text file of one line", MIB, text_file("word "), "word"),
    Row("Text file of empty lines", MIB, text_file("\n"), "long.txt"),
    Row(
        "File for `read`",
        64 * MIB,
        whole_file,
        "all of it",
        "FILE_NOT_SERVED",
        slow_because="the review freezes the file before `read` is refused",
    ),
    Row("Parsed file", MIB, parsed_file, '"symbols"', "FILES_NOT_PARSED"),
    Row(
        "Diagnostics of a built-in check",
        20,
        changed_source(lambda size: "a = 1  # noqa\n" * size),
        "suppression-added",
        "DIAGNOSTICS_CAPPED",
    ),
    Row("Diffs in an HTML report", 300, html_files, "every diff", "only 300"),
    Row(
        "Requirement",
        64_000,
        prepare(lambda size: {"requirement": "é" * size}),
        PREPARED,
        TOO_LARGE,
    ),
    Row(
        "Criteria",
        200,
        prepare(lambda size: {"acceptanceCriteria": ["x" * 2000] * size}),
        PREPARED,
        TOO_LARGE,
    ),
    Row(
        "Criterion",
        2000,
        prepare(lambda size: {"acceptanceCriteria": ["é" * size]}),
        PREPARED,
        TOO_LARGE,
    ),
    Row(
        "Submission",
        4 * MIB,
        lambda trial, size: submit(trial, '{"findings": []}'.ljust(size)),
        SUBMITTED,
        TOO_LARGE,
    ),
    Row(
        "Requirement file with no end",
        0,
        lambda trial, _: trial.run("prepare", "--requirement-file", "/dev/zero"),
        TOO_LARGE,
        is_refused=True,
    ),
    Row(
        "Levels of a submission",
        MIB,
        lambda trial, size: submit(trial, lists(size)),
        INVALID,
        is_refused=True,
    ),
    Row("Findings", 500, listing("findings", finding), SUBMITTED, INVALID),
    Row(
        "Verdicts",
        500,
        listing("criteria", lambda _: {"id": "AC1", "verdict": "MET"}),
        SUBMITTED,
        INVALID,
    ),
    Row("Open questions", 500, listing("openQuestions", str), SUBMITTED, INVALID),
    Row("Finding's id", 80, field("findingId"), SUBMITTED, INVALID),
    Row("Title", 200, field("title"), SUBMITTED, INVALID),
    Row("Description", 8000, field("description"), SUBMITTED, INVALID),
    Row("Judgement's reason", 8000, reason, "DISMISSED", "INVALID_ARGUMENT"),
    Row(
        "Unknown keys in a submission", 300_000, unknown_keys, INVALID, is_refused=True
    ),
    Row("Lines under 500 findings", 20_000, findings_in_long_files, SUBMITTED),
]
