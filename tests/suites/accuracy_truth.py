"""Which functions a commit changed and who calls them, without our index."""

import atexit
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import accuracy_python
from accuracy_lsp import Server
from accuracy_servers import SERVERS
from accuracy_support import Function, Repository, Uses, cached, holder, is_test

LANGUAGES = ("python", *SERVERS)


def is_product(function: Function) -> bool:
    """Rust keeps tests in modules of the source files."""
    in_tests = re.search(r"(^|\.)tests?\.", function.name)
    return function.has_body and not in_tests and not is_test(function.path)


class Truth:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.is_python = repository.language == "python"
        self.traces = accuracy_python.Traces(repository)

    @cached_property
    def parser(self) -> Server:
        """With no project, so that trying a commit costs no more than parsing it."""
        folder = self.repository.folder.with_name("outlines")
        folder.mkdir(exist_ok=True)
        server = Server(SERVERS[self.repository.language](folder), folder)
        atexit.register(server.close)
        return server

    def outline(self, path: str, blob: str) -> list[Function]:
        name = blob + Path(path).suffix

        def parse() -> list[Function]:
            text = self.repository.git("cat-file", "blob", blob)
            if self.is_python:
                return accuracy_python.outline(path, text)
            (self.parser.root / name).write_text(text)
            return self.parser.outline(name)

        return [Function(path, *rest) for _, *rest in cached("outline", name, parse)]

    def outlines(self, commit: str) -> dict[str, list[Function]]:
        files = self.repository.files(commit)
        return {path: self.outline(path, blob) for path, blob in files}

    def bodies(self, commit: str, path: str) -> dict[Function, str]:
        """Each function's own code, without comments, spaces or inner functions."""
        blob = self.repository.git("rev-parse", f"{commit}:{path}").strip()
        functions = self.outline(path, blob)
        if not functions:
            return {}
        text = self.repository.git("cat-file", "blob", blob)
        if self.is_python:
            lines, noise = accuracy_python.without_prose(text), r"(^|\s)#.*|\s"
        else:
            lines, noise = text.split("\n"), r"(^|\s)//.*|^\s*(/\*|\*/|\* |\*$).*|\s"
        decorated = [each._replace(line=each.start) for each in functions]
        original = dict(zip(decorated, functions))
        bodies: defaultdict[Function, str] = defaultdict(str)
        for number, line in enumerate(lines, 1):
            if around := holder(decorated, number):
                bodies[original[around]] += re.sub(noise, "", line)
        return {each: body for each, body in bodies.items() if is_product(each)}

    def changed(self, commit: str) -> list[Function]:
        """The functions that the parent has too, with other code."""

        def compare() -> list[Function]:
            found = []
            for path in self.repository.edited(commit):
                if is_test(path):
                    continue
                before = defaultdict(list)
                for each, body in self.bodies(f"{commit}^", path).items():
                    before[each.name].append(body)
                for each, body in self.bodies(commit, path).items():
                    if each.name in before and body not in before[each.name]:
                        found.append(each)
            return found

        return [Function(*each) for each in cached("changed", commit, compare)]

    @contextmanager
    def at(self, commit: str) -> Iterator[Callable[[Function], Uses | None]]:
        if self.is_python:
            yield partial(self.traces.uses, commit, self.traces.trace(commit))
            return
        repository = self.repository
        repository.check_out(commit)
        launch = SERVERS[repository.language](repository.folder)
        with closing(Server(launch, repository.folder)) as server:
            yield server.uses
        repository.check_out(commit)

    def uses(self, commit: str) -> dict[Function, Uses]:
        """Of the changed functions that the source can speak for."""
        changed = self.changed(commit)

        def ask() -> list[Uses | None]:
            with self.at(commit) as uses:
                return [uses(each) for each in changed]

        answers = zip(changed, cached("uses", commit, ask))
        return {each: Uses(*found) for each, found in answers if found}

    def ran(self, commit: str) -> Any:
        """The lines that ran, by path. None where the truth covers every line."""
        return self.traces.trace(commit)["ran"] if self.is_python else None
