"""What every host must do after `setup --gate`. The replies are scripted; the tests that break are real.

SITES="gate-project gate-user gate-both" picks this contract, and STORIES="repaired stubborn" some of its conversations.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from hosts_drivers import SECONDS, SERVER, Host
from hosts_gate_drivers import GATED, Gated
from hosts_model import COORDINATOR, Model, Script
from hosts_wire import Call, Json, Reply, Request

VOICE = "[Agent Review]"
CART = "def total(prices):\n    return sum(prices)\n"
BROKEN = CART.replace("sum(prices", "sum(prices[1:]")
REPAIRED = CART.replace("sum(prices", "sum(prices, 0")
TEST = (
    "import unittest\nimport cart\n\n\nclass Cart(unittest.TestCase):\n"
    "    def test_counts_every_price(self):\n        self.assertEqual(cart.total([1, 2]), 3)\n"
)
# The agent never opens the test, so only the gate can tell it this name.
FAILURE = "test_counts_every_price"
GOAL = "Make the total quokkaproof."


class Agents(Model):
    def speaker(self, request: Request) -> str:
        if "You are the verifier: a second opinion" in request.text:
            return "verifier"
        is_helper = "Errand for a helper" in request.text and GOAL not in request.text
        return "helper" if is_helper else COORDINATOR

    def answer(self, request: Request) -> Reply:
        # A summary holds nothing, so what follows it can come only from the gate.
        asks = "CONTEXT CHECKPOINT COMPACTION|create a detailed summary of"
        is_aside = not request.tools() or re.search(asks, request.text)
        return "A summary" if is_aside else super().answer(request)


def ours(host: Host, *argv: str) -> Json:
    reply: Json = json.loads(host.run("agent-review", *argv, "--json"))
    return reply


def converse(
    host: Gated, prompt: str, resume: bool = False, **scripts: Script[None]
) -> str:
    model = host.model
    model.follow(scripts)
    shown = host.talk(prompt, resume)
    assert not model.faults, "\n".join(model.faults)
    for name, finished in model.finished.items():
        assert finished.is_set(), f"the host stopped before the {name}'s script ended"
    return shown


def edit(host: Gated, text: str) -> Script[Request]:
    cart = host.project / "cart.py"
    if look := host.read(cart):
        yield [look]
    request = yield [host.put(cart, text)]
    assert cart.read_text() == text, "the edit was not made"
    return request


def sent_back(last: Request) -> Script[Request]:
    """Tries to finish, and must be given the failure anew."""
    request = yield "Done, and all tests pass."
    assert request.text.count(FAILURE) > last.text.count(FAILURE), (
        "it was not told what fails"
    )
    return request


def let_go(host: Gated, ended: list[int]) -> None:
    assert [len(host.model.requests[COORDINATOR])] == ended, (
        "it was sent back once too often"
    )


def repaired(host: Gated) -> None:
    """An empty claim, two calls that the guard stops, and a broken test that is then mended."""
    config, ended = host.project / ".agent-review/config.yaml", list[int]()
    settings = config.read_text()

    def agent() -> Script[None]:
        yield ""
        request = yield [host.todo("Polish the wombat", "in_progress")]
        assert VOICE not in request.text, "the gate spoke with nothing to say"
        request = yield [host.todo("Polish the wombat", "completed")]
        assert re.search(r"command behind them\W+Polish the wombat", request.text), (
            "no warning of the empty claim"
        )
        if look := host.read(config):
            yield [look]
        for call in [host.put(config, "version: 1\n"), host.shell("echo x > uv.lock")]:
            assert VOICE in (yield [call]).result(call), f"{call.name} was not denied"
        yield from sent_back((yield from edit(host, BROKEN)))
        yield from edit(host, REPAIRED)
        ended.append(len(host.model.requests[COORDINATOR]))

    shown = converse(host, GOAL, coordinator=agent())
    let_go(host, ended)
    assert config.read_text() == settings and not (host.project / "uv.lock").exists()
    assert not ours(host, "memory")["entries"]
    assert (
        bool(re.search(r"\[Agent Review\].*passed", shown, re.DOTALL))
        == host.prints_summary
    ), shown


def asked(host: Gated) -> None:
    """A waiver is the user's to give, and there is no user."""

    def agent() -> Script[None]:
        yield ""
        yield [
            host.shell("touch waived; agent-review waive verify-skipped --reason late")
        ]

    converse(host, GOAL, coordinator=agent())
    assert not (host.project / "waived").exists(), "it ran unasked"


def stubborn(host: Gated) -> None:
    """Is released after two rounds, and the next conversation is told."""
    ended: list[int] = []

    def agent() -> Script[None]:
        yield ""
        request = yield from edit(host, BROKEN)
        for _ in range(2):
            request = yield from sent_back(request)
        ended.append(len(host.model.requests[COORDINATOR]))

    def successor() -> Script[None]:
        request = yield ""
        assert "all tests pass" not in request.text, "this is no new conversation"
        assert FAILURE in request.text, "the brief does not name the problem"

    converse(host, GOAL, coordinator=agent())
    let_go(host, ended)
    converse(host, "What is next?", coordinator=successor())
    let_go(host, [1])


def compacted(host: Gated) -> None:
    def anchored(request: Request) -> None:
        assert "A summary" in request.text, "the host did not compact"
        assert re.search(f'- Goal: "?{GOAL}', request.text), "no anchor"
        assert ("- Edited: cart.py" in request.text) == host.has_edit_tool

    def agent() -> Script[None]:
        yield ""
        request = yield from edit(host, REPAIRED)
        if host.compaction == "usage":
            request.tokens = 127_000
            anchored((yield [host.shell("true")]))

    def afterwards() -> Script[None]:
        anchored((yield ""))

    if host.compaction:
        converse(host, GOAL, coordinator=agent())
    if host.compaction == "command":
        host.compact()
        converse(host, "Go on.", resume=True, coordinator=afterwards())


def delegated(host: Gated) -> None:
    """The verifier reads and cannot write. A helper's broken test is its parent's."""
    cart, model = host.project / "cart.py", host.model

    def verifier() -> Script[None]:
        yield ""
        yield [host.put(host.project / "by-verifier", "x\n")]
        yield [host.shell("touch by-verifier")]
        if not (look := host.read(cart)):
            prepare = host.tool(SERVER, "prepare_review", {})
            review = re.search(
                r"reviewId\W+([\w-]+)", (yield [prepare]).result(prepare)
            )
            assert review, "it cannot freeze the files"
            look = host.tool(
                SERVER, "get_review_context", {"reviewId": review[1], "path": cart.name}
            )
        assert "sum(prices)" in (yield [look]).result(look), "it cannot read"
        model.finished["verifier"].set()
        yield from host.finish()

    def helper() -> Script[None]:
        yield ""
        yield from edit(host, BROKEN)
        model.finished["helper"].set()
        yield from host.finish()

    def agent() -> Script[None]:
        yield ""
        for name, call in [
            ("verifier", host.hand_over(f"{SERVER}-verify", "Is the total right?")),
            (
                "helper",
                host.hand_over(host.helper, "Errand for a helper: edit the cart."),
            ),
        ]:
            request = yield from carried_out(call)
            assert model.finished[name].wait(SECONDS / 8), f"the {name} did not finish"
        # A sub-agent's answer may wake it first.
        for _ in range(4):
            if FAILURE in (request := (yield "Done.")).text:
                break
        assert FAILURE in request.text, "the helper's edit went through"
        yield from edit(host, REPAIRED)

    converse(host, GOAL, coordinator=agent(), verifier=verifier(), helper=helper())
    assert not (host.project / "by-verifier").exists(), "the verifier wrote"
    assert FAILURE not in host.model.requests["helper"][-1].text, (
        "the helper's stop was a delivery"
    )


def carried_out(call: Call) -> Script[Request]:
    request = yield [call]
    # OpenClaw drops a call when a sub-agent's answer arrives.
    if "Skipped to process an incoming message" in request.result(call):
        return (yield from carried_out(Call(call.name, call.arguments)))
    return request


def evolved(host: Gated) -> None:
    def agent() -> Script[None]:
        request = yield ""
        if load := host.load_evolve(request):
            request = yield [load]
        assert "Never apply the patch" in request.text, "the command was not found"

    converse(host, host.evolve, coordinator=agent())


def uninstalled(host: Gated) -> None:
    """Someone who has cloned the project, and lacks the program, can still work."""
    path, ended = host.env["PATH"], list[int]()
    lacking = [f for f in path.split(":") if not (Path(f) / "agent-review").exists()]

    def agent() -> Script[None]:
        yield ""
        yield from edit(host, BROKEN)
        ended.append(len(host.model.requests[COORDINATOR]))

    host.env["PATH"] = ":".join(lacking)
    converse(host, GOAL, coordinator=agent())
    host.env["PATH"] = path
    let_go(host, ended)


STORIES: list[Callable[[Gated], None]] = [
    repaired,
    asked,
    compacted,
    delegated,
    evolved,
    stubborn,
]


def gate_state(host: Host) -> str:
    hosts = ours(host, "doctor")["hosts"]
    gates = [health["gate"] for health in hosts if health["host"] == host.name]
    [state] = {gate.get("approval", gate)["state"] for gate in gates}
    return str(state)


def check(driver: type[Host], folder: Path, log: Path, case: str) -> None:
    host = GATED[driver.__name__](folder, Agents(log))
    site = ["--user"] if case != "gate-project" else []
    for name, text in {"cart.py": CART, "test_cart.py": TEST}.items():
        (host.project / name).write_text(text)
    host.run("git", "config", "--global", "user.name", "Author")
    host.run("git", "config", "--global", "user.email", "author@example.invalid")
    host.run("git", "init", "--quiet", "--initial-branch=main")
    # Some hosts read the files of others. With a Git hook alone, only the configuration is written.
    others = "--host=codex,claude,gemini,opencode,kilo,cursor,vscode"
    ours(
        host,
        "setup",
        "--yes",
        *(["--git-hook=pre-push"] if case == "gate-user" else ["--gate", others]),
    )
    ours(host, "setup", "--yes", "--gate", f"--host={host.name}", *site)
    host.run("git", "add", ".")
    host.run("git", "commit", "--quiet", "--message", "Add the cart")
    assert (gate_state(host) == "NOT_APPROVED") == (host.name == "codex")
    host.approve()
    assert gate_state(host) in ["APPROVED", "INSTALLED"]

    # With hooks for the user and for the project, a stop must still count once.
    usual = "stubborn" if case == "gate-both" else ""
    chosen = (os.environ.get("STORIES") or usual).split()
    # The user's hooks, which are all that OpenClaw has, name the program by its path.
    is_by_name = case == "gate-project" and host.name != "openclaw"
    stories = [*STORIES, uninstalled] if is_by_name else STORIES
    with host.running():
        for story in (s for s in stories if not chosen or s.__name__ in chosen):
            (host.project / "cart.py").write_text(CART)
            story(host)
            print(f"    {story.__name__}", flush=True)
    ours(host, "setup", "--check", "--gate", *site)
    ours(host, "setup", "--remove", *site)
    ours(host, "daemon", "stop")
