"""clippy and tests, in a workspace with a dependency from the registry."""

from packs_support import CONFIG, TOOLS, Project, main

MANIFEST = """\
[package]
name = "shop"
version = "1.0.0"
edition = "2021"

[dependencies]
itoa = "1"
"""
LIBRARY = """\
/// ```
/// assert_eq!(shop::total(2, 2), "4");
/// ```
pub fn total(a: i32, b: i32) -> String {
    itoa::Buffer::new().format(a + b).into()
}

pub fn old() -> i32 {
    return 1;
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::total(2, 3), "5");
    }
}
"""
TOOTHLESS = """\
mod tests {
    #[test]
    fn keeps() {
        assert_eq!(super::total(1, 0), "1");
    }
"""
BASE = {
    CONFIG: "packs: [rust]\nevidence: {commands: [{id: plain, argv: [cargo, test, -q]}]}\n",
    ".gitignore": "/target\n",
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
    "shop/Cargo.toml": MANIFEST,
    "shop/src/lib.rs": LIBRARY,
    "shop/tests/old.rs": "#[test]\nfn was_broken() {\n    assert_eq!(shop::old(), 2);\n}\n",
}
FAULTY = "pub fn same(a: i32) -> bool {\n    a == a\n}\n\n" + LIBRARY.replace("+", "-")
REPRODUCTION = '#[test]\nfn sums() {\n    assert_eq!(shop::total(1, 1), "2");\n}\n'


def workspace() -> None:
    project = Project("cargo", BASE)
    # The live `target/` holds a correct build, which no run may take for its own.
    project.run("cargo", "build")
    project.commit_all()
    for _ in project.sandboxes():
        project.prepare({"shop/src/lib.rs": FAULTY.replace("mod tests {\n", TOOTHLESS)})
        project.expect(
            "rust.test",
            comparison="INTRODUCED",
            tests=["shop tests::adds", "shop/src/lib.rs - total"],
            message="assertion `left == right` failed",
            old=1,
            bite=["test-passes-without-change shop/src/lib.rs:19"],
        )
        project.expect("plain", comparison="INTRODUCED", tests=["tests::adds"])
        lint = ["clippy::eq_op shop/src/lib.rs:2"]
        project.expect("rust.clippy", comparison="INTRODUCED", diagnostics=lint, old=1)
        project.expect_reproduction(
            "rust.reproduce", "shop/tests/new.rs", REPRODUCTION, "new sums"
        )

        # The cache is warm, and yet what it built from the faulty change is not used.
        project.prepare({"shop/src/lib.rs": LIBRARY.replace("a + b", "b + a")})
        log = project.expect("rust.test", comparison="FAILS_ON_BOTH", old=1)["stderr"]
        project.check("warm", "Compiling itoa" not in log, log)

        project.prepare({"shop/src/lib.rs": LIBRARY.replace("a + b", "a + c")})
        project.expect("rust.test", comparison="INTRODUCED", unloaded=True)
        unknown = ["E0425 shop/src/lib.rs:5"]
        project.expect("rust.clippy", comparison="INTRODUCED", diagnostics=unknown)

        for dependency in ('itoa = "1"\nabacus = "1"', 'itoa = "0.4"'):
            manifest = MANIFEST.replace('itoa = "1"', dependency)
            project.prepare({"shop/Cargo.toml": manifest})
            for command in ("rust.test", "rust.clippy"):
                project.expect_error(command, "is not installed; run `cargo fetch`")


def cargo_home_elsewhere() -> None:
    """As in Rust's container images. No run can write there, not even Cargo's locks."""
    project = Project("cargo-home", BASE, CARGO_HOME=str(TOOLS / "cargo-home"))
    project.run("cargo", "fetch")
    project.commit_all()
    for _ in project.sandboxes():
        project.prepare({"shop/src/lib.rs": FAULTY})
        project.expect("rust.test", comparison="INTRODUCED", unloaded=False, old=1)


if __name__ == "__main__":
    main(workspace, cargo_home_elsewhere)
