"""Archives and their signers."""

import io
import os
import subprocess
import tarfile
from collections.abc import Callable, Iterable

from limits_support import KIB, MIB, Row, Trial

GIB = 1024 * MIB
PAST = "PAST_LIMIT"


def verify(trial: Trial, members: Iterable[tuple[str, int]]) -> str:
    """Of a sparse archive, whose members are all zeros. Within the limits, it is malformed."""
    file = trial.sparse("../review.tar", 0)
    with open(file, "wb") as archive:
        for name, size in members:
            header = tarfile.TarInfo(name)
            header.size = size
            archive.write(header.tobuf(tarfile.USTAR_FORMAT))
            archive.seek(size + -size % 512, os.SEEK_CUR)
        archive.write(bytes(1024))
    return trial.run("verify", file, "--json")


def member(name: str) -> Callable[[Trial, int], str]:
    return lambda trial, size: verify(trial, [(name, size)])


def whole(trial: Trial, size: int) -> str:
    rest = size - 512 * MIB - 4 * 512
    return verify(trial, [("blobs/a", 512 * MIB), ("blobs/b", rest)])


def members(trial: Trial, size: int) -> str:
    return verify(trial, ((f"blobs/{n:040}", 0) for n in range(size)))


def events(trial: Trial, size: int) -> str:
    """An exported review with empty events. Within the limit, the first is read and is malformed."""
    real, file = trial.folder / "real.tar", trial.folder / "review.tar"
    trial.run("review")
    trial.run("export", "--output", str(real))
    with (
        tarfile.open(real) as source,
        tarfile.open(file, "w", format=tarfile.USTAR_FORMAT) as archive,
    ):
        for header in source:
            content = source.extractfile(header)
            if header.name == "events.jsonl":
                lines = b"{}\n" * size
                content, header.size = io.BytesIO(lines), len(lines)
            archive.addfile(header, content)
    return trial.run("verify", str(file), "--json")


def signers(trial: Trial, size: int) -> str:
    key = trial.folder / "key"
    subprocess.check_call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    last = f"\nfriend@example.invalid {key.with_suffix('.pub').read_text()}"
    trial.commit({".agent-review/allowed_signers": last.rjust(size, "#")})
    trial.run("review")
    return trial.run("export", "--output", "../review.tar", "--key", str(key))


ROWS = [
    Row("Archive", GIB, whole, "MALFORMED", PAST),
    Row("Archive's members", 200_000, members, "MALFORMED", PAST),
    Row("Archive's file", 512 * MIB, member("blobs/a"), "MALFORMED", PAST),
    Row("Archive's bundle", 64 * MIB, member("bundle.json"), "MALFORMED", PAST),
    Row("Archive's signature", 64 * KIB, member("manifest.sig"), "MALFORMED", PAST),
    Row("Archive's events", 100_000, events, "event 1", "than 100000 events"),
    Row("Allowed signers", 256 * KIB, signers, "friend@", "than 256 KiB"),
]
