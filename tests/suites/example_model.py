"""Runs a command while the model `scripted` finds, reproduces and fixes the example's fault."""

import json
import os
import subprocess
import sys
from pathlib import Path

from hosts_model import Model
from hosts_wire import Call, Json, Reply, Request

EXAMPLE = Path("docs/example")
KEY = "String key = UUID.randomUUID().toString();"
LOOP = "for (int attempt = 1; ; attempt++) {"
TEST = """package payments;

public class RetryTest {
    public static void main(String[] arguments) {
        var keys = new java.util.HashSet<String>();
        try {
            new PaymentService((key, order, cents) -> {
                keys.add(key);
                throw new java.util.concurrent.TimeoutException();
            }).pay("order-1", 100);
        } catch (java.util.concurrent.TimeoutException expected) {
            System.exit(keys.size() == 1 ? 0 : 1);
        }
    }
}
"""


class Scripted(Model):
    def answer(self, request: Request) -> Reply:
        tools = request.tools()
        is_first = len(request.body["messages"]) == 2
        if "propose_fix" in tools:
            edit = {
                "path": "src/payments/PaymentService.java",
                "old": f"{LOOP}\n            {KEY}",
                "new": f"{KEY}\n        {LOOP}",
            }
            return [Call("propose_fix", {"edits": [edit]})]
        if "judge_fix" in tools:
            return [
                Call("judge_fix", {"fixed": True, "reason": "The key is made once."})
            ]
        if "judge_finding" in tools and is_first:
            run = {
                "commandId": "one-test",
                "finding": "retry-new-key",
                "reproduction": TEST,
            }
            return [Call("run_evidence", run | {"as": "test/payments/RetryTest.java"})]
        if "judge_finding" in tools:
            return [
                Call(
                    "judge_finding",
                    {"verdict": "VERIFIED", "reason": "Three tries use three keys."},
                )
            ]
        submission: Json = {"findings": []}
        if "You are the correctness reviewer" in request.text:
            submission = json.loads((EXAMPLE / "submission.json").read_text())
        return [Call("submit_findings", submission)] if is_first else "Done."


if __name__ == "__main__":
    home = Path(os.environ["AGENT_REVIEW_HOME"])
    home.mkdir(exist_ok=True)
    entry = {"baseUrl": Scripted(home).url, "model": "scripted"}
    (home / "config.yaml").write_text(json.dumps({"models": {"scripted": entry}}))
    sys.exit(subprocess.call(sys.argv[1:]))
