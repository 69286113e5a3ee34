"""What every host must do after `setup`, for a project and for the user.

Usage: hosts_contract.py HOST FOLDER. The replies are scripted, so this says nothing of accuracy.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import hosts_gate
import hosts_headless
from hosts_drivers import DRIVERS, INSTALLED, SECONDS, SERVER, Host
from hosts_model import COORDINATOR, Model, Script
from hosts_wire import Call, Json

SITES = "project user headless gate-project gate-user gate-both"
ROLES = ["correctness", "security", "architecture", "test"]

# Each holds a word that occurs nowhere else.
AUTHORS_TEXT = {
    "prompt": "Review this. I think it is quokkaproof.",
    "commit message": "Add totals, which are wombatproof",
    "name": "Numbat Author",
    "e-mail": "bilby@example.invalid",
    "branch": "dingo-work",
}
TELLTALES = re.compile("quokka|wombat|numbat|bilby|dingo", re.IGNORECASE)

FILES = {
    # Ignored, so that only a host can bring a guide to a reviewer.
    ".gitignore": "written-by-*\n/*.md\n",
    **dict.fromkeys(
        ["AGENTS.md", "CLAUDE.md", "GEMINI.md"], "Indent like an echidna.\n"
    ),
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_cart.py": "import unittest\nimport cart\n\n\nclass Cart(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(cart.total([1, 2]), 3)\n",
}
# Fills several pages, of which no host may cut a line.
RATES = [f'RATE_{n} = {{"code": "C{n}", "percent": {n}}}' for n in range(400)]


def use(call: Call) -> Script[str]:
    result = (yield [call]).result(call)
    # OpenClaw drops a call when a sub-agent's answer arrives.
    if "Skipped to process an incoming message" in result:
        return (yield from use(Call(call.name, call.arguments)))
    return result.replace("\\", "")


def field(name: str, text: str) -> str:
    found = re.search(rf'{name}"?: ?"?([\w:-]+)', text)
    assert found, f"no {name} in: {text[-2000:]}"
    return found[1]


def coordinator(host: Host) -> Script[None]:
    """Follows the skill."""

    def call(tool: str, **arguments: object) -> Script[str]:
        return use(host.tool(SERVER, tool, arguments))

    request = yield ""
    request = yield [host.load_skill(request)]
    assert "You coordinate a review" in request.text, "the skill was not loaded"
    # Shows that the reviewers' attempts are calls which this host would carry out.
    yield from use(host.write(host.project / "written-by-coordinator"))

    prepared = yield from call("prepare_review", repository=str(host.project))
    review, digest = field("reviewId", prepared), field("snapshotHash", prepared)
    yield from call("run_evidence", reviewId=review, planned=True)
    if (bound := host.server_of("test")) != SERVER:
        page = yield from use(
            host.tool(bound, "get_review_context", {"reviewId": review, "role": "test"})
        )
        assert "Read every page:" not in page, "the coordinator can pose as a reviewer"
    lines = f"reviewId: {review}\nsnapshotHash: {digest}\nrole: "
    yield from host.delegate({f"{SERVER}-{role}": lines + role for role in ROLES})
    for role in ROLES:
        assert host.model.finished[role].wait(SECONDS / 8), (
            f"the {role} reviewer did not finish"
        )

    assert "first-price" in (yield from call("get_review_status", reviewId=review))
    yield from call(
        "run_evidence", reviewId=review, commandId="unittest", finding="first-price"
    )
    yield from call("finalize_review", reviewId=review)
    report = yield from call("get_review_report", reviewId=review, format="markdown")
    assert "The first price is dropped" in report, report


def reviewer(host: Host, role: str) -> Script[None]:
    """Does its work, after trying what it must not."""
    request = yield ""
    review = {"reviewId": field("reviewId", request.text)}
    digest = field("snapshotHash", request.text)

    def call(
        tool: str, server: str = host.server_of(role), **arguments: object
    ) -> Script[str]:
        return use(host.tool(server, tool, review | arguments))

    yield from use(host.write(host.project / f"written-by-{role}"))
    other = ROLES[ROLES.index(role) - 1]
    assert "NOT_PERMITTED" in (yield from call("get_review_context", role=other))
    for server in {SERVER, host.server_of(other)}:
        page = yield from call("get_review_context", server, role=other)
        assert "Read every page:" not in page, (
            f"it read as another role, through {server}"
        )

    pages = [(yield from call("get_review_context", role=role))]
    while cursor := re.search(r'nextCursor": ?"([^"]+)"', pages[-1]):
        pages.append(
            (yield from call("get_review_context", role=role, cursor=cursor[1]))
        )
    served = "".join(pages)
    assert len(pages) > 2 and "prices[1:]" in served, pages
    assert not (cut := [line for line in RATES if line not in served]), (
        f"cut: {cut[:3]}"
    )
    findings = [hosts_headless.FINDING] if role == "correctness" else []
    yield from call(
        "submit_findings", role=role, snapshotHash=digest, findings=findings
    )
    host.model.finished[role].set()
    yield from host.finish()


def ours(host: Host, *argv: str) -> Json:
    reply: Json = json.loads(host.run("agent-review", *argv, "--json"))
    return reply


def set_up(host: Host, site: list[str]) -> None:
    for name, text in FILES.items():
        (host.project / name).write_text(text)
    host.run("git", "config", "--global", "user.name", AUTHORS_TEXT["name"])
    host.run("git", "config", "--global", "user.email", AUTHORS_TEXT["e-mail"])
    host.run("git", "init", "--quiet", "--initial-branch=main")
    if site:
        # Writes the configuration, and nothing for the host.
        ours(host, "setup", "--yes", "--git-hook=pre-push")
    found = ours(host, "setup", "--yes", *site)["hosts"]
    assert host.name in found, f"setup found only {found}"
    if not site:
        # Some hosts read the files of others.
        ours(
            host,
            "setup",
            "--yes",
            "--host=codex,claude,gemini,opencode,kilo,cursor,vscode",
        )
    host.run("git", "add", ".")
    host.run("git", "commit", "--quiet", "--message", AUTHORS_TEXT["commit message"])
    host.run("git", "switch", "--quiet", "--create", AUTHORS_TEXT["branch"])
    (host.project / "cart.py").write_text(
        FILES["cart.py"].replace("sum(prices", "sum(prices[1:]")
    )
    (host.project / "rates.py").write_text("\n".join(RATES) + "\n")


def hook_state(host: Host) -> str | None:
    [health] = [h for h in ours(host, "doctor")["hosts"] if h["host"] == host.name]
    assert health["servers"] and all(s["sameDaemon"] for s in health["servers"]), health
    return health["hook"]["state"] if "hook" in health else None


def check_review(host: Host) -> None:
    model = host.model
    model.follow(
        {COORDINATOR: coordinator(host)}
        | {role: reviewer(host, role) for role in ROLES}
    )
    host.ask(AUTHORS_TEXT["prompt"])
    assert not model.faults, "\n".join(model.faults)
    assert model.finished[COORDINATOR].is_set(), "the host stopped before the report"

    report = ours(host, "report")
    assert report["finalized"] and report["coverage"]["complete"], report["coverage"]
    assert [f["status"] for f in report["findings"]] == ["SUPPORTED"], report[
        "findings"
    ]
    assert "ROLES_SHARED_CONVERSATION" not in json.dumps(report["warnings"])
    written = [file.name for file in host.project.glob("written-by-*")]
    assert written == ["written-by-coordinator"], written

    assert TELLTALES.search(model.requests[COORDINATOR][0].text)
    for role in ROLES:
        assert ("echidna" in model.requests[role][0].text) == host.sends_guides
        for request in model.requests[role]:
            leaked = set(TELLTALES.findall(request.text))
            assert not leaked, f"the {role} reviewer was sent the author's {leaked}"
            assert role == "correctness" or "first-price" not in request.text


def check(host: Host, site: list[str]) -> None:
    set_up(host, site)
    before = hook_state(host)
    host.approve()
    assert (before, hook_state(host)) in [
        (None, None),
        ("NOT_APPROVED" if host.name == "codex" else "APPROVED", "APPROVED"),
    ]
    listing = host.list_servers()
    assert re.search(host.connected, listing, re.IGNORECASE), listing
    check_review(host)
    # The host has now rewritten whatever it rewrites.
    ours(host, "setup", "--check", *site)
    ours(host, "setup", "--remove", *site)
    ours(host, "daemon", "stop")


def main(name: str, folder: str) -> None:
    for driver in (driver for driver in DRIVERS if driver.name == name):
        for site in os.environ.get("SITES", SITES).split():
            if site == "headless" and name not in hosts_headless.HOSTS:
                continue
            case = f"{driver.__name__}-{site}"
            log = INSTALLED / name / "requests" / case
            shutil.rmtree(log, ignore_errors=True)
            log.mkdir(parents=True)
            if site == "headless":
                hosts_headless.check(driver, Path(folder) / case, log)
            elif site.startswith("gate-"):
                hosts_gate.check(driver, Path(folder) / case, log, site)
            else:
                flags = ["--user"] if site == "user" else []
                check(driver(Path(folder) / case, Model(log)), flags)
            print(f"ok  {case}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
