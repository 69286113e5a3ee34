"""How each language server starts, and how a checkout is described to it.

No dependency of a repository is fetched, so that any commit loads, and loads alike.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from accuracy_support import OUTSIDE, SCRATCH


class Launch(NamedTuple):
    argv: list[str]
    environment: dict[str, str]
    options: dict[str, object]
    # Whether it would answer from half a project, unless its signal is awaited.
    announces_readiness: bool = False


def go(root: Path) -> Launch:
    for manifest in root.rglob("go.mod"):
        module = re.findall(r"(?m)^module .*", manifest.read_text())[0]
        manifest.write_text(f"{module}\ngo 1.24\n")
    tools = OUTSIDE / "gopls/bin"
    environment = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "GOPROXY": "off",
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
        "XDG_CACHE_HOME": str(OUTSIDE / "gopls/cache"),
        "XDG_CONFIG_HOME": str(SCRATCH / "go-settings"),
    }
    return Launch([str(tools / "gopls")], environment, {"staticcheck": False})


def typescript(root: Path) -> Launch:
    """One project of every file, since tests are often outside the declared one."""
    options = {"allowJs": True, "noEmit": True, "jsx": "preserve", "target": "esnext"}
    options |= {"module": "esnext", "moduleResolution": "bundler"}
    project = {"compilerOptions": options, "files": [], "include": ["**/*"]}
    whole: dict[str, object] = dict(project)
    if (root / "tsconfig.json").exists():
        (root / "tsconfig.json").rename(root / "tsconfig.declared.json")
        whole["extends"] = "./tsconfig.declared.json"
    for nested in list(root.rglob("[tj]sconfig.json")):
        nested.unlink()
    (root / "tsconfig.json").write_text(json.dumps(whole))
    modules = OUTSIDE / "typescript-server/node_modules"
    tsserver = {"path": str(modules / "typescript/lib"), "useSyntaxServer": "never"}
    return Launch(
        [str(modules / ".bin/typescript-language-server"), "--stdio"],
        {},
        {"tsserver": tsserver, "disableAutomaticTypingAcquisition": True},
    )


def crate(
    root: Path, edition: str, cfg: list[str], needs: dict[str, int]
) -> dict[str, object]:
    deps = [{"crate": index, "name": name} for name, index in needs.items()]
    return {"root_module": str(root), "edition": edition, "cfg": cfg, "deps": deps}


def rust(root: Path) -> Launch:
    """The package at the root with all its features, described without Cargo."""
    tools = OUTSIDE / "rust-analyzer"
    library = tools / "lib/rustlib/src/rust/library"
    standard, earlier = [], dict[str, int]()
    for name in ("core", "alloc", "std"):
        entry = crate(library / name / "src/lib.rs", "2024", [], earlier)
        standard.append(entry | {"display_name": name, "is_workspace_member": False})
        earlier[name] = len(earlier)
    crates, own = [], {}
    if (root / "Cargo.toml").exists():
        manifest = tomllib.loads((root / "Cargo.toml").read_text())
        package = manifest["package"]
        edition = package.get("edition", "2015")
        features = list(manifest.get("features", {}))
        declared = manifest.get("dependencies", {}).items()
        features += [n for n, how in declared if "optional" in how]
        cfg = ["test", "debug_assertions", *(f'feature="{n}"' for n in features)]
        if (root / "src/lib.rs").exists():
            crates.append(crate(root / "src/lib.rs", edition, cfg, {}))
            own[package["name"].replace("-", "_")] = 0
        for pattern in ("src/main", "src/bin/*", "tests/*", "benches/*", "examples/*"):
            for file in sorted(root.glob(f"{pattern}.rs")):
                crates.append(crate(file, edition, cfg, own))
    project = {
        "sysroot": str(tools),
        "sysroot_src": str(library),
        "sysroot_project": {"crates": standard},
        "crates": crates,
    }
    options: dict[str, object] = {
        "linkedProjects": [project if crates else {"crates": []}],
        "checkOnSave": False,
        "cachePriming": {"enable": False},
        "diagnostics": {"enable": False},
        "procMacro": {"enable": False},
        # By default it sets `miri`, which hides tests.
        "cargo": {"buildScripts": {"enable": False}, "cfgs": []},
    }
    environment = {"RUSTC": str(tools / "bin/rustc")}
    # Debian's. The one on PATH may be rustup's stand-in for a missing component.
    return Launch(["/usr/bin/rust-analyzer"], environment, options, True)


SERVERS: dict[str, Callable[[Path], Launch]] = {
    "go": go,
    "typescript": typescript,
    "rust": rust,
}
