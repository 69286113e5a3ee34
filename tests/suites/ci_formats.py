"""One awkward review, as the official schema and the real reviewdog read it."""

import json
import re

from ci_support import FAULTY, FINDING, TAIL, Json, Project

ODD = "src/a b:#%é.py"


def claim(name: str, location: Json, quote: str | None = None) -> Json:
    place = {"findingId": name, "title": name, "location": location, "quote": quote}
    return {key: value for key, value in (FINDING | place).items() if value}


class Formats(Project):
    def setUp(self) -> None:
        super().setUp()
        self.commit({ODD: "x = 1\n=======\n", "pay.py": TAIL + FAULTY})
        self.commit({"notes.txt": "<<<<<<< a\n=======\n>>>>>>> b\n"})
        prepare = ["--scope=branch", "--json", "--acceptance-criterion={x}"]
        prepared = json.loads(self.cli("prepare", *prepare))
        base = {"path": "pay.py", "line": 22, "side": "base"}
        findings = [
            FINDING,
            claim("odd", {"path": ODD, "line": 1, "endLine": 2}, "x = 1\n======="),
            claim("whole", {"path": "pay.py"}),
            claim("removed", base, "key = order.id"),
            claim("far", {"path": "pay.py", "line": 1}, "RATE_0 = 0"),
            claim("meant", {"path": "pay.py", "line": 23}, "return send(key)"),
        ]
        unmet = [{"id": "AC1", "verdict": "NOT_MET", "reason": "See new-key."}]
        submission = json.dumps({"findings": findings, "criteria": unmet})
        flags = ["--role=test", "--file=-", "--snapshot-hash", prepared["snapshotHash"]]
        self.output("agent-review", "submit", *flags, stdin=submission)
        self.cli("finding", "dismiss", "meant", "--reason", "It is {meant}.")
        self.cli("finalize")

    def cli(self, *argv: str) -> str:
        return self.output("agent-review", *argv)

    def reviewdog(self, format: str, mode: str) -> list[Json]:
        flags = [f"-f={format}", f"-filter-mode={mode}", "-reporter=rdjsonl"]
        flags.append("-diff=git diff main topic")
        report = self.cli("report", "--format", format)
        lines = self.output("reviewdog", *flags, stdin=report).splitlines()
        return [json.loads(line) for line in lines]

    def test_sarif_passes_the_official_schema(self) -> None:
        text = self.cli("report", "--format", "sarif")
        self.assert_valid_sarif(text)
        self.assertGreater(len(json.loads(text)["runs"][0]["results"]), 6)
        for right, wrong in [('"external"', '"elsewhere"'), ("%20", " ")]:
            with self.assertRaisesRegex(AssertionError, "validation errors"):
                self.assert_valid_sarif(text.replace(right, wrong))

        self.cli("prepare")
        self.assert_valid_sarif(self.cli("finalize", "--format", "sarif"))

    def test_reviewdog_filters_findings_by_the_diff(self) -> None:
        def titles(mode: str) -> set[str]:
            messages = (each["message"] for each in self.reviewdog("rdjson", mode))
            found = (re.match(r"\*\*.*?\*\* (\w+)", message) for message in messages)
            return {title[1] for title in found if title}

        self.assertEqual(titles("added"), {"Retry", "odd"})
        self.assertEqual(titles("file"), {"Retry", "odd", "whole", "removed", "far"})
        rules = {each["code"]["value"] for each in self.reviewdog("rdjson", "added")}
        self.assertLessEqual({"finding/test", "builtin/conflict-marker"}, rules)

    def test_reviewdog_finds_the_files_of_our_sarif(self) -> None:
        read = self.reviewdog("sarif", "added")
        paths = {each["location"]["path"] for each in read}
        self.assertEqual(paths, {"pay.py", "notes.txt", ODD})

    def test_reviewdog_comments_on_a_gerrit_change(self) -> None:
        gerrit, head, guard = self.forge(), self.git("rev-parse", "topic"), ")]}'\n"
        gerrit.pages["/changes/7/detail"] = guard + json.dumps(
            {"current_revision": head}
        )
        gerrit.receipt = guard + "{}"
        self.env |= {
            "GERRIT_ADDRESS": gerrit.url,
            "GERRIT_BRANCH": "main",
            "GERRIT_CHANGE_ID": "7",
            "GERRIT_REVISION_ID": head,
        }
        flags = ["-f=rdjson", "-filter-mode=file", "-reporter=gerrit-change-review"]
        self.output("reviewdog", *flags, stdin=self.cli("report", "--format=rdjson"))

        ((path, review),) = gerrit.posts
        self.assertEqual(path, f"/changes/7/revisions/{head}/review")
        (comment,) = [
            c for c in review["comments"]["pay.py"] if "Retry" in c["message"]
        ]
        self.assertEqual(comment["line"], 22)
