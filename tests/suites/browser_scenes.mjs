// The reviews that the browser's tests, its benchmark and the screenshot look at.

import { Repo } from "./browser_support.mjs";

const CHARGE = `"""Charges orders through the payment gateway."""

from uuid import uuid4

from payments.gateway import Timeout, send

ATTEMPTS = 3


def charge(order_id: str, cents: int) -> str:
    """Charges an order, trying again after a time-out."""
    key = uuid4().hex
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return send(key, order_id, cents)
        except Timeout:
            if attempt == ATTEMPTS:
                raise
    raise AssertionError("unreachable")


def refund(order_id: str, cents: int) -> str:
    return send(uuid4().hex, order_id, -cents)
`;

const GATEWAY = `charges: dict[str, int] = {}
replies_to_lose = 0


class Timeout(Exception):
    pass


def send(key: str, order_id: str, cents: int) -> str:
    global replies_to_lose
    charges.setdefault(key, cents)
    if replies_to_lose:
        replies_to_lose -= 1
        raise Timeout
    return f"{order_id}-{key}"
`;

const TESTS = `import unittest

from payments import gateway
from payments.charge import charge


class ChargeTest(unittest.TestCase):
    def setUp(self):
        gateway.charges.clear()

    def test_charges_once(self):
        charge("A1", 500)
        self.assertEqual(len(gateway.charges), 1)

    def test_retry_charges_once(self):
        gateway.replies_to_lose = 1
        charge("A1", 500)
        self.assertEqual(len(gateway.charges), 1, "charged twice")
`;

const AUDIT = `import logging

log = logging.getLogger("payments")


def record_attempt(order_id: str, attempt: int, key: str) -> None:
    log.info("charging %s, attempt %d, key %s", order_id, attempt, key)
`;

/** @param {string} findingId @param {string} severity @param {string} path @param {number} line @param {string} quote */
const claim = (findingId, severity, path, line, quote) => ({ findingId, severity, location: { path, line }, quote });

/** A retry that charges twice, with a test that proves it, a caller that breaks, and a role that never came. */
export function payments() {
  const repo = new Repo(
    "payments",
    {
      "payments/__init__.py": "",
      "payments/charge.py": CHARGE,
      "payments/gateway.py": GATEWAY,
      "shop/checkout.py":
        "from payments.charge import charge\n\n\ndef checkout(cart):\n    return charge(cart.id, cart.total)\n",
      "shop/renewals.py":
        "from payments.charge import charge\n\n\ndef renew(plan):\n    return charge(plan.id, plan.price)\n",
      "shop/returns.py":
        "from payments.charge import refund\n\n\ndef take_back(order):\n    return refund(order.id, order.total)\n",
      "tests/__init__.py": "",
      "tests/test_charge.py": TESTS,
      "README.md": "# Payments\n",
    },
    [
      { id: "unit", argv: ["python3", "-B", "-m", "unittest", "-v"], onReview: true },
      { id: "compile", argv: ["python3", "-m", "compileall", "-q", "."], onReview: true },
      { id: "soak", argv: ["sleep", "600"] },
    ],
  );
  repo.write({
    "payments/audit.py": AUDIT,
    "payments/charge.py": CHARGE.replace("    key = uuid4().hex\n", "")
      .replace(
        "        try:",
        "        key = uuid4().hex\n        record_attempt(order_id, attempt, key)\n        try:",
      )
      .replace("from payments.gateway", "from payments.audit import record_attempt\nfrom payments.gateway")
      .replace("refund(order_id: str, cents: int", "refund(order_id: str, cents: int, reason: str"),
    "README.md": "# Payments\n\nEach attempt is logged, so that support can trace it.\n",
  });
  repo.prepare(
    ...["--requirement", "Log each payment attempt, so that support can trace it at the gateway."],
    ...["--acceptance-criterion", "An order is charged at most once, however often it is retried"],
    ...["--acceptance-criterion", "Every attempt leaves a line in the log"],
  );
  for (const role of ["correctness", "security", "test"]) repo.read(role);
  repo.submit("correctness", {
    findings: [
      {
        ...claim("retry-new-key", "HIGH", "payments/charge.py", 14, "key = uuid4().hex"),
        title: "A retry can charge the order twice",
        description:
          "Each attempt now makes a new idempotency key. If the gateway charges the card and its reply is lost, it takes the retry for a new payment.",
        suggestion: "Make the key once, before the loop.",
      },
    ],
    criteria: [
      { id: "AC1", verdict: "NOT_MET", reason: "See retry-new-key." },
      { id: "AC2", verdict: "MET", reason: "The loop logs before each call." },
    ],
  });
  repo.submit("security", {
    findings: [
      {
        ...claim("key-in-log", "MEDIUM", "payments/audit.py", 7, "log.info("),
        title: "The idempotency key is written to the log",
        description: "Whoever reads the log can replay a request with the same key.",
      },
    ],
  });
  repo.submit("test", { findings: [], skipped: [{ path: "README.md", reason: "prose" }] });
  repo.run("evidence", "run", "unit", "--finding", "retry-new-key");
  return repo;
}

/** It would add an element with this id, and run a script, wherever it was taken for markup. */
export const MARKUP = `"'><img id=injected src=x onerror=alert(1)><!--<script>`;
export const CLOSING = "</script></noscript><b id=injected>";

/** Markup in every text that a change, a reviewer or a command supplies. */
export function markup() {
  const path = `${MARKUP}.py`;
  const argv = ["sh", "-c", 'echo "out $0"; echo "err $0" >&2; ! grep -q code -- *.py', MARKUP + CLOSING];
  const repo = new Repo(MARKUP, { [path]: "def f():\n    return 1\n" }, [{ id: "loud", argv }]);
  repo.write({ [path]: `def f():\n    return 2  # code ${MARKUP}${CLOSING}\n` });
  repo.prepare("--requirement", `requirement ${MARKUP}`, "--acceptance-criterion", `criterion ${MARKUP}`);
  repo.read("correctness");
  const texts = {
    title: `title ${MARKUP}${CLOSING}`,
    description: `description ${MARKUP} \u202e`,
    suggestion: `before\r\n\`\`\`html\r\n  fenced ${MARKUP}\r\n\`\`\`\r\nafter`,
  };
  const findings = [{ ...claim("loud", "HIGH", path, 2, "return 2"), ...texts }];
  repo.submit("correctness", { findings, openQuestions: [`question ${MARKUP}`] });
  repo.submit("test", { findings: [], skipped: [{ path, reason: `skip ${MARKUP}` }] });
  repo.run("evidence", "run", "loud", "--finding", "loud");
  repo.run("finding", "verify", "loud", "--reason", `reason ${MARKUP}`);
  return repo;
}

/** New files, one of them long, with a tenth as many findings. */
export function large(files = 5_000) {
  const repo = new Repo("monorepo", {});
  const path = (/** @type {number} */ at) => `src/part${Math.floor(at / 100)}/file${at}.py`;
  const text = (/** @type {number} */ at) => `def value_${at}():\n    return ${at}\n`;
  repo.write(Object.fromEntries(Array.from({ length: files - 1 }, (_, at) => [path(at), text(at)])));
  repo.write({ "zz/long.txt": Array.from({ length: 2_500 }, (_, at) => `row ${at + 1}.\n`).join("") });
  repo.prepare("--provider", "basic");
  const findings = Array.from({ length: files / 10 }, (_, at) => ({
    ...claim(`f${at}`, "LOW", path(at * 9), 2, "return"),
    title: `Value ${at * 9} is fixed`,
    description: "It should be configurable.",
  }));
  repo.submit("correctness", { findings });
  return repo;
}
