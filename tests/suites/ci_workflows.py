"""Pull requests, through both workflows of docs/ci."""

import json
import re

import yaml
from ci_runners import WORKFLOWS, GitHub, GitLab, Run
from ci_support import (
    CONFIG,
    DISMISSALS,
    FAULTY,
    SOUND,
    TAIL,
    Json,
    Project,
    config,
)
from markdown_it import MarkdownIt

OWN_TAGS = r"</?(sub|br|details|summary)>|<!-- __reviewdog__:\S+ -->"


def obeyed(log: str) -> list[str]:
    """The lines that GitHub's runner would take for commands."""
    stoppable = r"^::stop-commands::(\w+)$.*?^::\1::$"
    lines = re.sub(stoppable, "", log, flags=re.MULTILINE | re.DOTALL).splitlines()
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


class Workflows(Project):
    def setUp(self) -> None:
        super().setUp()
        self.api = self.forge()

    def on_main(self, files: dict[str, str]) -> None:
        self.git("switch", "--quiet", "main")
        self.commit(files)
        self.git("switch", "--quiet", "topic")

    def both(
        self, is_fork: bool = False, target: str = "main", settings: Json | None = None
    ) -> list[Run]:
        merge_request = "/api/v4/projects/team%2Fshop/merge_requests/7"
        self.api.pages = {
            "/repos/team/shop": {"html_url": self.api.url},
            "/repos/team/shop/pulls/7": self.git("diff", f"{target}...topic") + "\n",
            "/repos/team/shop/pulls/7/comments": [],
            merge_request: {"target_project_id": 1, "target_branch": "main"},
            f"{merge_request}/discussions": [],
            "/api/v4/projects/1/repository/branches/main": {
                "commit": {"id": self.git("rev-parse", target)}
            },
        } | self.api.pages
        runs = []
        for kind in (GitHub, GitLab):
            runner = kind(self, self.api, is_fork)
            runner.target, runner.settings = target, settings or {}
            runs.append(runner.start())
            self.assertEqual(obeyed(runs[-1].log), [])
        return runs

    def assert_statuses(self, run: Run, review: int, others: int) -> None:
        self.assertEqual(list(run.statuses.values()), [review] + [0] * others, run.log)

    def assert_inert(self, markdown: str) -> None:
        """Outside code there is no mention, reference, link, tag or quick action of the reviewer's."""
        self.assertIn("@everyone", markdown)
        self.assertNotRegex(markdown, r"(?m)^\s*/")
        blocks = MarkdownIt().parse(markdown)
        for token in [each for block in blocks for each in block.children or [block]]:
            if token.type == "text":
                self.assertNotRegex(token.content, r"@\w|#\d|://")
            elif token.type.startswith("html"):
                self.assertNotIn("<", re.sub(OWN_TAGS, "", token.content))
            elif token.type in ("link_open", "image"):
                self.assertIn("/reviewdog/", str(token.attrs))

    def gaps(self, run: Run) -> str:
        title, first, *_ = run.summary.split("\n\n### ")
        self.assertRegex(title, r"^## Agent Review: \w+$")
        self.assertRegex(first, "^What did not run")
        return first

    def test_a_sound_change_passes_in_a_sandbox(self) -> None:
        self.commit({"pay.py": TAIL + SOUND + "# Paid once.\n"})
        github, gitlab = self.both()
        self.assert_statuses(github, 0, 2)
        self.assert_statuses(gitlab, 0, 1)
        for run in (github, gitlab):
            report = run.report()
            self.assertEqual(report["outcome"], "CLEAN")
            self.assertNotEqual(report["evidence"][0]["isolation"], "NONE")
            self.assertNotIn("unit", self.gaps(run))

    def test_a_finding_is_a_comment_on_the_line_of_the_head_and_only_once(self) -> None:
        self.commit({"pay.py": TAIL + FAULTY})
        self.on_main({"pay.py": "# Moves each line of the merge.\n" + TAIL + SOUND})
        github, gitlab = self.both()
        self.assert_statuses(github, 1, 2)
        self.assert_statuses(gitlab, 1, 1)

        (_, review), *discussions = self.api.posts
        (comment,) = [c for c in review["comments"] if "Retry" in c["body"]]
        (discussion,) = [d for _, d in discussions if "Retry" in d["body"]]
        self.assertEqual((comment["path"], comment["line"]), ("pay.py", 22))
        self.assertEqual(discussion["position"]["new_line"], 22)
        self.assertEqual(discussion["position"]["head_sha"], review["commit_id"])
        for text in (comment["body"], discussion["body"], github.summary):
            self.assert_inert(text)
        self.assert_valid_sarif(github.uploaded_sarif)
        self.assertIn("Retry", github.uploaded_sarif)

        self.api.pages["/repos/team/shop/pulls/7/comments"] = review["comments"]
        self.api.pages[discussions[0][0]] = [{"notes": [d for _, d in discussions]}]
        self.api.posts.clear()
        github, gitlab = self.both()
        self.assert_statuses(github, 1, 2)
        self.assert_statuses(gitlab, 1, 1)
        self.assertEqual(self.api.posts, [])

    def test_a_fork_cannot_choose_its_checks_or_be_given_a_token(self) -> None:
        self.commit({"pay.py": TAIL + FAULTY, CONFIG: config("true")})
        github, gitlab = self.both(is_fork=True)
        self.assertEqual(github.statuses, {"review": 1, "code-scanning": 0}, github.log)
        self.assertEqual(gitlab.statuses, {"agent-review": 1}, gitlab.log)
        self.assertEqual(self.api.posts, [])
        for run in (github, gitlab):
            self.assertEqual(run.report()["checks"][0]["answer"], "FAILED")
            self.assertIn("PENDING_TRUSTED_BASELINE", self.gaps(run))

    def test_a_dismissal_counts_from_the_target_branch_alone(self) -> None:
        self.on_main({CONFIG: config("true")})
        self.commit({"pay.py": TAIL + FAULTY})
        offered = re.search(
            r"`(pay.py correctness sha256:\w+)`", self.both()[0].summary
        )
        assert offered
        dismissal = {DISMISSALS: f"{offered[1]} The gateway ignores keys.\n"}

        self.commit(dismissal)
        for run in self.both(is_fork=True):
            self.assertEqual(run.report()["findings"][0]["status"], "VERIFIED")
            self.assertIn(DISMISSALS, self.gaps(run))
            self.assertIn(1, run.statuses.values())

        self.on_main(dismissal)
        github, gitlab = self.both()
        for run in (github, gitlab):
            self.assertEqual(set(run.statuses.values()), {0}, run.log)
            self.assertRegex(run.summary, "(?s)### Set aside.*gateway ignores keys")
            self.assertIn("Retry", (run.reports / "report.sarif").read_text())
        self.assertNotIn("Retry", json.dumps(json.loads(github.uploaded_sarif)))

    def test_the_target_branch_is_trusted_whatever_its_name(self) -> None:
        target = "release/$(false);'1'"
        self.commit({CONFIG: config("true")})
        self.git("branch", target)
        self.commit({"notes.txt": "More.\n"})
        for run in self.both(is_fork=True, target=target):
            report = run.report()
            self.assertEqual(
                report["baseline"]["commit"], self.git("rev-parse", target)
            )
            self.assertEqual([file["path"] for file in report["files"]], ["notes.txt"])

    def test_with_no_sandbox_and_no_model_the_summary_begins_by_saying_so(self) -> None:
        self.commit({"notes.txt": "More.\n"})
        settings = {"reviewer": None, "sandbox": {"isolation": "none"}}
        for run in self.both(settings=settings):
            self.assertEqual(next(iter(run.statuses.values())), 3, run.log)
            self.assertEqual(run.report()["evidence"], [])
            for gap in (
                "PLANNED_CHECKS_WITHHELD",
                "CHECK_UNANSWERED",
                "ROLE_NOT_REVIEWED",
            ):
                self.assertIn(gap, self.gaps(run))

    def test_a_review_that_cannot_run_fails_and_says_so(self) -> None:
        self.commit({"notes.txt": "More.\n"})
        for run in self.both(settings={"reviewer": "nobody"}):
            self.assertEqual(next(iter(run.statuses.values())), 2)
            self.assertRegex(run.summary, "^## Agent Review did not run")
            self.assertIn("nobody", run.log)
        self.assertEqual(self.api.posts, [])

    def test_no_job_has_both_the_code_and_the_right_to_write(self) -> None:
        text = (WORKFLOWS / "github.yml").read_text()
        workflow = yaml.safe_load(text)
        # YAML 1.1 reads the key `on` as true.
        self.assertEqual(
            (workflow[True], workflow["permissions"]), ("pull_request", {})
        )
        self.assertNotIn("secrets.", text.replace("your secrets.", ""))
        for job in workflow["jobs"].values():
            has_code = "actions/checkout" in str(job)
            self.assertNotEqual(has_code, "write" in job["permissions"].values())
            self.assertFalse(has_code and "github.token" in str(job))
            for step in job["steps"]:
                self.assertNotIn("${{", step.get("run", ""))
