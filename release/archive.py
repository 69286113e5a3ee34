#!/usr/bin/env python3
"""Builds the release archive for this machine, and prints its path.

    release/archive.py [FOLDER]    # default: target/dist

It holds both programs, the man pages, the completions, and the licences of all that is linked in.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
PROGRAMS = ("agent-review", "agent-reviewd")
LICENSE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
IS_WINDOWS = os.name == "nt"

Package = dict[str, Any]


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments], cwd=PROJECT, encoding="utf-8")


def linked_packages(packages: list[Package]) -> list[Package]:
    """The outside crates in the programs. `cargo metadata` alone also has those of the tests."""
    tree = cargo("tree", "--locked", "-pagent-review", "-enormal", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return [
        one
        for one in packages
        if one["source"] and (one["name"], f"v{one['version']}") in linked
    ]


def license_texts(package: Package) -> Iterator[str]:
    """Its terms, and each licence file at any depth: a crate may carry a C library under other terms."""
    root = Path(package["manifest_path"]).parent
    title = f"{package['name']} {package['version']}"
    facts = [package["license"], ", ".join(package["authors"]), package["repository"]]
    yield "\n".join(["=" * 80, title, *filter(None, facts), ""])
    for file in sorted(root.rglob("*")):
        if file.is_file() and LICENSE_FILE.match(file.name) and file.suffix != ".rs":
            text = file.read_text(encoding="utf-8", errors="replace")
            yield f"--- {title}: {file.relative_to(root).as_posix()}\n\n{text}"


def lay_out(folder: Path, metadata: dict[str, Any]) -> None:
    (folder / "bin").mkdir(parents=True)
    built = Path(metadata["target_directory"], "release")
    for program in PROGRAMS:
        shutil.copy2(built / f"{program}{'.exe' if IS_WINDOWS else ''}", folder / "bin")
    subprocess.check_call([folder / "bin/agent-review", "release-files", folder])
    for file in [PROJECT / "LICENSE", *PROJECT.glob("*.md")]:
        shutil.copy2(file, folder)
    shutil.copytree(PROJECT / "docs", folder / "docs")
    texts = (
        text
        for package in linked_packages(metadata["packages"])
        for text in license_texts(package)
    )
    (folder / "licenses/crates.txt").write_text("\n".join(texts), encoding="utf-8")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def pack(folder: Path, output: Path) -> Path:
    if IS_WINDOWS:
        return Path(
            shutil.make_archive(
                str(output / folder.name), "zip", folder.parent, folder.name
            )
        )
    archive = output / f"{folder.name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name, filter=without_owner)
    return archive


def main() -> None:
    if len(sys.argv) > 2 or any(argument.startswith("-") for argument in sys.argv[1:]):
        sys.exit(__doc__)
    host = cargo("--version", "--verbose").split("host: ")[1].split()[0]
    cargo("build", "--release", "--locked")
    metadata = json.loads(
        cargo(
            "metadata", "--locked", "--format-version", "1", "--filter-platform", host
        )
    )
    version = next(
        one["version"] for one in metadata["packages"] if one["name"] == "agent-review"
    )
    output = (
        Path(sys.argv[1])
        if sys.argv[1:]
        else Path(metadata["target_directory"], "dist")
    )
    output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, f"agent-review-{version}-{host}")
        lay_out(folder, metadata)
        archive = pack(folder, output)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{digest}  {archive.name}\n".encode())
    print(archive)


if __name__ == "__main__":
    main()
