"""The gate's hooks as whole processes, in Claude Code's protocol."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmark_support import daemon, medians, row, timed

ROUNDS = 101
READ = {"tool_name": "Read", "tool_input": {"file_path": "README.rst"}}
SHELL = {"tool_name": "Bash", "tool_input": {"command": "git diff | grep -c TODO"}}


def hook(folder: Path, event: str, fields: object = None) -> float:
    common = {"hook_event_name": event, "session_id": "one", "cwd": str(folder)}
    given = json.dumps(common | (fields if isinstance(fields, dict) else {})).encode()
    argv = ["agent-review", "hook", "gate", "--host", "claude"]
    started = time.perf_counter()
    done = subprocess.run(argv, input=given, capture_output=True, check=True)
    took = (time.perf_counter() - started) * 1000
    # A broken gate would be fast too.
    assert done.stdout + done.stderr == b"", done
    return took


def hooks(folder: Path) -> None:
    bare = partial(timed, folder, "git", "--version")
    prompt = partial(hook, folder, "UserPromptSubmit", {"prompt": "Explain this"})

    def stop_after(tool: object) -> float:
        prompt()
        hook(folder, "PreToolUse", tool)
        return hook(folder, "Stop")

    def new_prompt() -> float:
        hook(folder, "Stop")
        return prompt()

    with daemon() as own:
        own.warm_up(folder, "prepare")
        prompt()
        measures: dict[str, Callable[[], float]] = {
            "before a read": partial(hook, folder, "PreToolUse", READ),
            "before a command": partial(hook, folder, "PreToolUse", SHELL),
            "after a command": partial(hook, folder, "PostToolUse", SHELL),
            "at a prompt, pinning the files": new_prompt,
            "at delivery, after reading": partial(stop_after, READ),
            "at delivery, after a command": partial(stop_after, SHELL),
        }
        for when, measure in measures.items():
            row(f"Hook {when} ÷ `git --version`", medians(ROUNDS, measure, bare))
