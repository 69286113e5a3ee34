"""The truth for Python: its own parser for functions, and traced tests for calls."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from accuracy_support import Function, Repository, Uses, cached, holder

# Version 9 dropped internals that older commits' fixtures use. The other package is in
# most developers' environments, so that a commit may import it without declaring it.
TOOLS = ("pytest==8.3.5", "typing_extensions")
NO_WRAPPER = re.compile(r"\s*@(property|staticmethod|classmethod|\w+\.(set|dele)ter)")
Definition = ast.FunctionDef | ast.AsyncFunctionDef


def definitions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield scope + child.name, child
        named = isinstance(child, Definition | ast.ClassDef)
        inner = f"{scope}{getattr(child, 'name', '')}." if named else scope
        yield from definitions(child, inner)


def outline(path: str, text: str) -> list[Function]:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return []
    found = []
    for name, node in definitions(tree):
        start = min(each.lineno for each in (node, *node.decorator_list))
        stub = any(ast.unparse(d).endswith("overload") for d in node.decorator_list)
        place = (node.lineno, node.col_offset, node.end_lineno or node.lineno)
        found.append(Function(path, name, start, *place, not stub))
    return found


def without_prose(text: str) -> list[str]:
    """The lines, with docstrings blanked."""
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            for index in range(node.lineno - 1, node.end_lineno or 0):
                lines[index] = ""
    return lines


class Traces:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    @cached_property
    def python(self) -> Path:
        """An environment with the tip's dependencies, that imports from the clone."""
        repository = self.repository
        repository.check_out(repository.tip)
        folder, wanted = repository.folder.with_name("environment"), [*TOOLS]
        manifest = repository.folder / "pyproject.toml"
        declared = tomllib.loads(manifest.read_text()) if manifest.exists() else {}
        extras = declared.get("project", {}).get("optional-dependencies", {})
        for groups in (extras, declared.get("dependency-groups", {})):
            listed = groups.get("test", []) + groups.get("tests", [])
            wanted += [each for each in listed if isinstance(each, str)]
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", *wanted]
        editable = ["--editable", str(repository.folder)]
        subprocess.run([str(folder / "bin/pip"), *install, *editable], check=True)
        return folder / "bin/python"

    def run(self, commit: str) -> Any:
        python, folder = self.python, self.repository.folder
        self.repository.check_out(commit)
        # A folder of its own, so that the harness's modules hide none of the project's.
        plugins = folder.with_name("plugins")
        plugins.mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("accuracy_tracer.py"), plugins)
        output = plugins / f"{commit}.json"
        options = "-q --tb=no -p accuracy_tracer -o filterwarnings= -o minversion=0"
        options += " --continue-on-collection-errors"
        done = subprocess.run(
            [str(python), "-m", "pytest", *options.split()],
            cwd=folder,
            env=os.environ
            | {"PYTHONPATH": str(plugins), "ACCURACY_TRACE": str(output)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1800,
            check=False,
        )
        summary = done.stdout.strip().rsplit("\n", 1)[-1]
        if done.returncode > 1 or " passed" not in summary:
            said = done.stdout[-2000:] + done.stderr[-2000:]
            raise SystemExit(f"error: the tests of {commit} do not run:\n{said}")
        self.repository.note(commit, f"traced: {summary}")
        return json.loads(output.read_text())

    def trace(self, commit: str) -> Any:
        return cached("trace", commit, lambda: self.run(commit))

    def uses(self, commit: str, trace: Any, function: Function) -> Uses:
        found, tracked = Uses([], []), dict(self.repository.files(commit))

        @cache
        def lines(path: str) -> list[str]:
            return self.repository.git("cat-file", "blob", tracked[path]).split("\n")

        decorators = lines(function.path)[function.start - 1 : function.line - 1]
        is_wrapped = not all(map(NO_WRAPPER.fullmatch, decorators))
        for *callee, path, line, how in trace["calls"]:
            if callee != [function.path, function.start] or path not in tracked:
                continue
            first = last = line
            if how == "resumed":
                # The frame above a generator is its consumer, which may not have made it.
                around = holder(outline(path, "\n".join(lines(path))), line)
                first, last = (around.line, around.end) if around else (line, line)
            spelled = function.spelled_in("\n".join(lines(path)[first - 1 : last]))
            # Other frames between the two are a decorator's, or else those of a proxy.
            meant = how == "resumed" or (how == "through" and is_wrapped)
            if how == "direct" or (spelled and meant):
                found.calls.append((path, line))
            elif spelled or how == "wrapper":
                found.mentions.append((path, line))
        body = lines(function.path)[function.line - 1 : function.end]
        if re.search(r"\byield\b|^\s*async def", "\n".join(body)):
            # Making a generator starts no frame, so the trace cannot deny such a call.
            for path in tracked.keys() & trace["ran"].keys():
                for line in trace["ran"][path]:
                    if function.spelled_in("".join(lines(path)[line - 1 : line])):
                        found.mentions.append((path, line))
        return found
