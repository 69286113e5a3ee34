"""Commands, their output and the queue."""

import fcntl
import json

from limits_support import CONFIG, KIB, MIB, Row, Trial

PASSED = '"result": "PASS"'
LINT = {"parser": "regex", "pattern": r"^(?P<path>\S+): (?P<message>.+)"}


def offer(trial: Trial, script: str, **keys: object) -> str:
    command = {"id": "check", "argv": ["sh", "-c", script], **keys}
    trial.commit({CONFIG: json.dumps({"evidence": {"commands": [command]}})})
    return trial.run("prepare", "--json")


def run(trial: Trial, script: str, **keys: object) -> str:
    offer(trial, script, **keys)
    return trial.run("evidence", "run", "check", "--json")


def printing(size: int) -> str:
    return f"yes {'x' * 1023} | head -c {size}"


def diagnostics(trial: Trial, size: int) -> str:
    script = f"grep -q 1 a.py || seq -f 'a.py: fault %g' {size}"
    offer(trial, script, onReview=True, **LINT)
    trial.configure({"sandbox": {"allowUnsandboxed": True}})
    return trial.run("finalize", "--json")


def reproduction(trial: Trial, size: int) -> str:
    offer(trial, "true", reproduction="*.txt")
    laid = {"path": "r.txt", "content": "x" * size}
    return trial.rpc("evidence.run", commandId="check", reproduction=laid)


def queue(trial: Trial, size: int) -> str:
    offer(trial, "sleep 600", timeoutSeconds=600)
    calls = range(size)
    return [trial.rpc("evidence.run", commandId="check", fresh=True) for _ in calls][-1]


def jobs(trial: Trial, size: int) -> str:
    """They end at once, and nobody reads their ends."""
    with open(trial.write("../tether", "")) as tether:
        fcntl.flock(tether, fcntl.LOCK_EX)
        calls = range(size)
        return [
            trial.rpc("job.start", argv=["true"], tether=tether.name) for _ in calls
        ][-1]


def file_size(trial: Trial, size: int) -> str:
    trial.configure({"sandbox": {"fileSizeMib": 1}})
    return run(trial, f"exec head -c {size} /dev/zero > out")


ROWS = [
    Row(
        "Command's time-out",
        24 * 60 * 60,
        lambda trial, size: offer(trial, "true", timeoutSeconds=size),
        '"check"',
        "TRUSTED_CONFIG_INVALID",
    ),
    Row(
        "Output that is kept",
        64 * KIB,
        lambda trial, size: run(trial, printing(size)),
        PASSED,
        '"truncated": true',
    ),
    Row(
        "Output with no line end",
        1024 * MIB,
        lambda trial, size: run(trial, f"head -c {size} /dev/zero"),
        PASSED,
    ),
    Row(
        "Output for a parser",
        64 * MIB,
        lambda trial, size: run(trial, printing(size), **LINT),
        PASSED,
        "than 64 MiB",
        slow_because="the output is read and redacted as it comes",
    ),
    Row("Diagnostics of a run", 200, diagnostics, "fault 200", "DIAGNOSTICS_CAPPED"),
    Row("Reproduction", 256 * KIB, reproduction, "evidenceId", "INVALID_REPRODUCTION"),
    Row("File that a command writes", MIB, file_size, PASSED, "fileSizeMib"),
    Row("Queue", 1000, queue, "evidenceId", "QUEUE_FULL"),
    Row("Commands on the live tree", 64, jobs, "jobId", "QUEUE_FULL"),
]
