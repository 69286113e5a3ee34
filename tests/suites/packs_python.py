"""ruff, mypy and pytest, in virtual environments with an editable install."""

from pathlib import Path

from packs_support import CONFIG, HOME, TOOLS, Project, main

PRICES = """\
import os


def total(a: int, b: int) -> int:
    return a + b


def name() -> str:
    return "shop"


OLD: int = "old"
"""
TESTS = """\
from shop.prices import total


def test_total() -> None:
    assert total(2, 3) == 5


def test_old() -> None:
    assert total(0, 0) == 1
"""
BASE = {
    CONFIG: """\
packs: [python]
evidence:
  commands:
    - { id: plain, argv: [pytest], projectTools: true }
    - { id: module, argv: [python, -m, pytest, -v], projectTools: true }
    - id: sarif
      argv: [ruff, check, --output-format, sarif]
      cwd: src
      parser: sarif
      projectTools: true
""",
    ".gitignore": ".venv/\n*.egg-info/\n__pycache__/\n",
    "pyproject.toml": """\
[project]
name = "shop"
version = "1"

[tool.ruff.lint]
select = ["F"]
""",
    "requirements.txt": "pytest==9.2.0\n",
    "src/shop/__init__.py": "",
    "src/shop/prices.py": PRICES,
    "src/shop/sign.py": "from shop.prices import name\n\nSIGN: str = name()\n",
    "tests/test_prices.py": TESTS,
}
# The old diagnostics move down a line, and mypy's new one is in a file that is not touched.
FAULTY = PRICES.replace("a + b", "a - b").replace("-> str", "-> object")
CHANGE = {
    "src/shop/prices.py": "import sys\n" + FAULTY,
    "tests/test_prices.py": TESTS
    + "\n\ndef test_zero() -> None:\n    assert total(1, 0) == 1\n"
    + "\n\ndef test_less() -> None:\n    assert total(1, 1) == 0\n",
}
REPRODUCTION = """\
from shop.prices import total

def test_sum():
    assert total(1, 1) == 2
"""


def install(project: Project, environment: Path) -> None:
    project.run("python3", "-m", "venv", environment)
    packages = ["ruff", "mypy", "pytest", "--editable", "."]
    offline = ["--no-index", f"--find-links={TOOLS}/wheels"]
    project.run(environment / "bin/pip", "install", *offline, *packages)


def expect_blame(project: Project) -> None:
    project.prepare(CHANGE)
    project.expect(
        "python.pytest",
        comparison="INTRODUCED",
        tests=["tests.test_prices.test_total"],
        message="assert -1 == 5",
        old=1,
        bite=["test-passes-without-change tests/test_prices.py:12"],
    )
    for command in ("python.ruff", "sarif"):
        unused = ["F401 src/shop/prices.py:1"]
        project.expect(command, comparison="INTRODUCED", diagnostics=unused, old=1)
    mistyped = ["assignment src/shop/sign.py:3"]
    project.expect("python.mypy", comparison="INTRODUCED", diagnostics=mistyped, old=1)
    for command in ("plain", "module"):
        failing = ["tests/test_prices.py::test_total"]
        project.expect(command, comparison="INTRODUCED", tests=failing, old=1)
    project.expect_reproduction(
        "python.reproduce", "tests/test_new.py", REPRODUCTION, "tests.test_new.test_sum"
    )


def expect_trouble(project: Project) -> None:
    install = "run `pip install -r requirements.txt`"
    project.prepare({"src/shop/prices.py": "import abacus\n" + PRICES})
    for command in ("python.pytest", "plain"):
        project.expect_error(command, f"`abacus` is not installed; {install}")
    project.prepare({"requirements.txt": "pytest==8.0.0\n"})
    project.expect_error("python.pytest", f"asks for 8.0.0; {install}")

    project.prepare({"src/shop/prices.py": PRICES + "broken = = 1\n"})
    project.expect(
        "python.pytest",
        comparison="INTRODUCED",
        unloaded=True,
        tests=["tests.test_prices"],
        message="SyntaxError",
    )
    broken = ["syntax src/shop/prices.py:13"]
    project.expect("python.mypy", comparison="INTRODUCED", diagnostics=broken)
    project.expect("python.ruff", comparison="INTRODUCED")


def environment_inside() -> None:
    project = Project("venv-inside", BASE)
    install(project, project.root / ".venv")
    for _ in project.sandboxes():
        expect_blame(project)
        expect_trouble(project)
        project.prepare({"src/shop/prices.py": "# Only a remark.\n" + PRICES})
        checks = ["python.ruff", "python.mypy", "python.pytest"]
        project.expect_checks(dict.fromkeys(checks, "FAILS_ON_BOTH"))


def environment_outside() -> None:
    environment = HOME / ".virtualenvs/shop"
    project = Project("venv-outside", BASE, VIRTUAL_ENV=str(environment))
    install(project, environment)
    project.put_on_path(environment / "bin")
    for _ in project.sandboxes():
        expect_blame(project)


if __name__ == "__main__":
    main(environment_inside, environment_outside)
