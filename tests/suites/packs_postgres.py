"""A suite with a Postgres of its own, started inside the sandbox."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from packs_support import CONFIG, Project, main

RECIPE = """\
evidence:
  commands:
    - id: database
      env: { PGUSER: postgres }
      before:
        - [sh, -c, 'initdb -D "$TMPDIR/pg" -U postgres -A trust --no-sync']
        - - sh
          - -c
          - >-
            pg_ctl start -D "$TMPDIR/pg" -l "$TMPDIR/pg.log"
            -o "-F -h '' -k '$TMPDIR' -c dynamic_shared_memory_type=mmap"
      argv:
        - sh
        - -c
        - |
          trap 'pg_ctl stop -s -D "$TMPDIR/pg" -m immediate' EXIT
          PGHOST=$TMPDIR python3 -m unittest
"""
SCHEMA = "create table prices (cents int);\ninsert into prices values (2), (3);\n"
TESTS = """\
import subprocess
import unittest

def sql(*arguments):
    return subprocess.check_output(["psql", "-qtAv", "ON_ERROR_STOP=1", *arguments], text=True)

class Prices(unittest.TestCase):
    def test_total(self):
        sql("-f", "schema.sql")
        self.assertEqual(sql("-c", "select sum(cents) from prices"), "5\\n")
"""
NOBODY = "65534"


def private_server() -> None:
    project = Project(
        "postgres", {CONFIG: RECIPE, "schema.sql": SCHEMA, "test_prices.py": TESTS}
    )
    with TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            hand_to_nobody(project, Path(folder))
        project.put_on_path(max(Path("/usr/lib/postgresql").glob("*/bin")))
        try:
            expect_blame(project)
        finally:
            project.run("agent-review", "daemon", "stop")


def hand_to_nobody(project: Project, home: Path) -> None:
    """Postgres refuses to run as root, and root's folders are closed to anyone else."""
    (home / "bin").mkdir()
    for program in ("agent-review", "agent-reviewd"):
        shutil.copy(shutil.which(program) or program, home / "bin")
    (home / "state").mkdir()
    project.root = Path(shutil.move(project.root, home))
    project.run("chown", "-R", f"{NOBODY}:{NOBODY}", home)
    project.env |= {
        "HOME": str(home),
        "AGENT_REVIEW_HOME": str(home / "state"),
        "PATH": f"{home}/bin:/usr/bin:/bin",
    }
    project.user = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]


def expect_blame(project: Project) -> None:
    segments = Path("/proc/sysvipc/shm")
    for _ in project.sandboxes():
        before = segments.read_text()
        project.prepare({"schema.sql": SCHEMA.replace("(3)", "(4)")})
        # The base could not create its table if the candidate's server were still there.
        evidence = project.expect(
            "database", comparison="INTRODUCED", base="PASS", message="'6\\n' != '5\\n'"
        )
        project.check("no warning", not evidence["warnings"], str(evidence["warnings"]))
        after = segments.read_text()
        project.check("no shared memory is left", after == before, after)


if __name__ == "__main__":
    main(private_server)
