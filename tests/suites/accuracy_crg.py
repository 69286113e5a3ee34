"""code-review-graph's callers, in the shape of our `impact`. Run by CRG's own Python.

Takes a checkout and, as JSON, its changed functions. CRG is told which those are, so
only its call graph is measured. Its library has no limit of 100 rows, unlike its CLI.
"""

import json
import os
import sys
from importlib import import_module
from typing import Any


def impact(root: str, changed: list[Any]) -> dict[str, list[object]]:
    # By name, since the environment that checks types has no CRG.
    build = import_module("code_review_graph.tools.build").build_or_update_graph
    query_graph = import_module("code_review_graph.tools.query").query_graph

    def query(pattern: str, target: str) -> Any:
        reply = query_graph(pattern, target, repo_root=root, max_results=100_000)
        assert reply["status"] in ("ok", "not_found"), reply
        return reply.get("results", [])

    built = build(full_rebuild=True, repo_root=root)
    assert built["status"] == "ok" and built["total_nodes"], built
    found: dict[str, list[object]] = {"symbols": [], "callers": []}
    found["possibleCallers"] = []
    for path, name, start, line, _, end, _ in changed:
        short = name.rsplit(".", 1)[-1]
        nodes = query("file_summary", path)
        # It keeps one node for a name, which may be that of an overload.
        named = [node for node in nodes if node["name"] == short]
        named.sort(key=lambda node: abs(node["line_start"] - line))
        targets = named[:1]
        if short in ("__init__", "__new__", "constructor"):
            targets += [node for node in nodes if node["name"] == name.split(".")[-2]]
        if not targets:
            continue
        symbol = {"path": path, "name": f"{name}:{line}"}
        found["symbols"].append(symbol | {"line": start, "endLine": end})
        for target in targets:
            for each in query("callers_of", target["qualified_name"]):
                site = each["call_site"]
                file = os.path.relpath(site.get("file", each["file_path"]), root)
                guess = each.get("target_resolution") == "unresolved"
                entry = {"path": file, "line": site["line"], "symbol": symbol}
                found["possibleCallers" if guess else "callers"].append(entry)
    return found


if __name__ == "__main__":
    print(json.dumps(impact(sys.argv[1], json.loads(sys.argv[2]))))
