"""go vet and go test, on a new Go and on Debian's, with a module from the module cache."""

import zipfile
from functools import partial
from pathlib import Path

from packs_support import CONFIG, HOME, TOOLS, Project, main, write

PROXY = HOME / "proxy"
MODULE = "module example.test/shop\n\ngo 1.19\n\nrequire example.test/same v1.0.0\n"
TOTAL = """\
package sums

import (
	"fmt"

	"example.test/same"
)

func Total(a, b int) int { return same.Int(a + b) }

func Old() string { return fmt.Sprintf("%d", "old") }
"""
HEADER = 'package sums\n\nimport "testing"\n\n'


def test(name: str, a: int, b: int, total: int) -> str:
    check = f'if Total({a}, {b}) != {total} {{ t.Error("not {total}") }}'
    return f"func Test{name}(t *testing.T) {{ {check} }}\n"


TESTS = HEADER + test("Adds", 2, 3, 5) + test("Old", 0, 0, 1)
BASE = {
    CONFIG: "packs: [go]\n"
    "evidence: {commands: [{id: plain, argv: [go, test, -vet=off, ./...]}]}\n",
    "go.mod": MODULE,
    "sums/total.go": TOTAL,
    "sums/total_test.go": TESTS,
}
FAULTY = TOTAL.replace("+", "-").replace(
    "func Total", "func Copy(a int) int { a = a; return a }\n\nfunc Total"
)


def publish_module() -> None:
    """In a folder that Go takes for a module proxy."""
    folder, manifest = PROXY / "example.test/same/@v", "module example.test/same\n"
    write(folder, {"v1.0.0.mod": manifest, "v1.0.0.info": '{"Version": "v1.0.0"}'})
    source = "package same\n\nfunc Int(a int) int { return a }\n"
    with zipfile.ZipFile(folder / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/same@v1.0.0/go.mod", manifest)
        archive.writestr("example.test/same@v1.0.0/same.go", source)


def module(name: str, programs: Path) -> None:
    project = Project(name, BASE, GOPROXY=PROXY.as_uri(), GOSUMDB="off")
    project.put_on_path(programs)
    project.run("go", "mod", "tidy", "-modcacherw")
    project.commit_all()
    package = "example.test/shop/sums"
    for _ in project.sandboxes():
        toothless = test("Keeps", 1, 0, 1)
        project.prepare(
            {"sums/total.go": FAULTY, "sums/total_test.go": TESTS + toothless}
        )
        project.expect(
            "go.test",
            comparison="INTRODUCED",
            tests=[f"{package}.TestAdds"],
            message="not 5",
            old=1,
            bite=["test-passes-without-change sums/total_test.go:7"],
        )
        failing = [f"{package}.TestAdds"]
        project.expect("plain", comparison="INTRODUCED", tests=failing, old=1)
        lint = ["assign sums/total.go:9"]
        project.expect("go.vet", comparison="INTRODUCED", diagnostics=lint, old=1)
        project.expect_reproduction(
            "go.reproduce",
            "sums/new_test.go",
            HEADER + test("Sums", 1, 1, 2),
            f"{package}.TestSums",
        )

        project.prepare({"sums/total.go": TOTAL.replace("a + b", "a + c")})
        for command in ("go.test", "plain"):
            project.expect(
                command, comparison="INTRODUCED", unloaded=True, tests=[package]
            )
        unknown = ["compile sums/total.go:9"]
        project.expect("go.vet", comparison="INTRODUCED", diagnostics=unknown)

        # A test that ends its process reports no failure, and an old one comes before it.
        exits = "func TestExits(t *testing.T) { os.Exit(1) }\n"
        header = HEADER.replace('"testing"', '("os"; "testing")')
        project.prepare({"sums/y_test.go": header + exits})
        project.expect(
            "go.test", comparison="INTRODUCED", tests=[f"{package}.TestExits"]
        )
        project.expect("plain", comparison="INTRODUCED", tests=[package])

        sums = (project.root / "go.sum").read_text()
        files = {"go.mod": MODULE, "go.sum": sums, "sums/total.go": TOTAL}
        # A version that the cache lacks, and a module of which it has none.
        for old, new in (("v1.0.0", "v1.1.0"), ("test/same", "test/other/sums")):
            project.prepare(
                {name: text.replace(old, new) for name, text in files.items()}
            )
            for command in ("go.test", "go.vet", "plain"):
                project.expect_error(command, "is not installed; run `go mod download`")


if __name__ == "__main__":
    main(
        publish_module,
        partial(module, "go-new", TOOLS / "go/bin"),
        partial(module, "go-debian", Path("/usr/lib/go/bin")),
    )
