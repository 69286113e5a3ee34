"""tsc, ESLint, Vitest and Jest, with npm and pnpm, on a Node that lies where nvm puts it."""

import json
import shutil
from pathlib import Path

from packs_support import CONFIG, HOME, Project, main

NODE = HOME / ".nvm/versions/node/v0"
VITEST = {"vitest": "4.1.12", "vite": "7"}

TOTAL = """\
export const total = (a: number, b: number) => a + b;
export const name = "shop";
export const old: number = "old";
"""
TESTS = """\
import { expect, test } from "vitest";
import { total } from "./total";

test("adds", () => expect(total(2, 3)).toBe(5));
test("was broken", () => expect(total(0, 0)).toBe(1));
"""
REPRODUCTION = 'test("sums", () => expect(total(1, 1)).toBe(2));\n'
TOOTHLESS = 'test("keeps", () => expect(total(1, 0)).toBe(1));\n'


def manifest(name: str, dependencies: dict[str, str], **more: object) -> str:
    fields = {"name": name, "version": "1.0.0", "devDependencies": dependencies}
    return json.dumps(fields | more, indent=2)


def install_node() -> None:
    """A copy and not a link, so that the sandbox has to grant the installation."""
    node, npm = (Path(shutil.which(name) or name).resolve() for name in ("node", "npm"))
    (NODE / "bin").mkdir(parents=True)
    shutil.copy(node, NODE / "bin/node")
    shutil.copytree(npm.parents[1], NODE / "lib/node_modules/npm")
    (NODE / "bin/npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")


def node_project(name: str, files: dict[str, str]) -> Project:
    project = Project(name, {".gitignore": "node_modules/\ndist/\n"} | files)
    project.put_on_path(NODE / "bin")
    return project


def with_vitest() -> None:
    tools = VITEST | {"typescript": "7.1.2", "eslint": "10.17.0"}
    options = {"strict": True, "module": "preserve", "skipLibCheck": True}
    project = node_project(
        "vitest",
        {
            CONFIG: "packs: [typescript]\n"
            "evidence: {commands: [{id: node, argv: [node, -p, process.execPath]}]}\n",
            "package.json": manifest("shop", tools, type="module"),
            "tsconfig.json": json.dumps({"compilerOptions": options}),
            "eslint.config.js": 'export default [{ rules: { "no-var": "error" } }];\n',
            "src/total.ts": TOTAL,
            "src/sign.ts": 'import { name } from "./total";\nconst sign: string = name;\n',
            "src/legacy.js": "var old = 1;\n",
            "src/total.test.ts": TESTS,
        },
    )
    project.run("npm", "install", "--no-audit")
    project.commit_all()
    for _ in project.sandboxes():
        faulty = "\n" + TOTAL.replace("+", "-").replace('"shop"', "7")
        project.prepare(
            {
                "src/total.ts": faulty,
                "src/legacy.js": "var fresh = 2;\nvar old = 1;\n",
                "src/total.test.ts": TESTS + TOOTHLESS,
            }
        )
        node = project.expect("node", result="PASS").get("stdout", "")
        project.check("Node is nvm's", node.startswith("~/.nvm/"), node)
        for command, found in (
            ("typescript.tsc", "TS2322 src/sign.ts:2"),
            ("typescript.eslint", "no-var src/legacy.js:1"),
        ):
            project.expect(command, comparison="INTRODUCED", diagnostics=[found], old=1)
        expect_tests(project, "ts", TESTS)

        project.prepare({"src/total.ts": 'import "abacus";\n' + TOTAL})
        project.expect_error(
            "typescript.test", "`abacus` is not installed; run `npm ci`"
        )
        project.prepare({"package.json": manifest("shop", tools | {"abacus": "1"})})
        project.expect_error(
            "typescript.tsc", "`abacus` is not installed; run `npm ci`"
        )
        expect_references(project, options)


def expect_references(project: Project, options: dict[str, object]) -> None:
    """As in Vite's templates, where the root's settings name no files."""
    root = {"files": [], "references": [{"path": "./tsconfig.app.json"}]}
    app = {"compilerOptions": options | {"noEmit": True}, "include": ["src"]}
    project.prepare(
        {
            "tsconfig.json": json.dumps(root),
            "tsconfig.app.json": json.dumps(app),
            "src/total.ts": TOTAL.replace('"shop"', "7"),
        }
    )
    found = ["TS2322 src/sign.ts:2"]
    project.expect("typescript.tsc", comparison="INTRODUCED", diagnostics=found, old=1)


def with_jest() -> None:
    total = "exports.total = (a, b) => a + b;\n"
    tests = '\nconst { total } = require("./total");\n' + TESTS.split("\n", 2)[2]
    project = node_project(
        "jest",
        {
            CONFIG: "packs: [typescript]\n",
            "package.json": manifest("shop", {"jest": "30.5.2"}),
            "src/total.js": total,
            "src/total.test.js": tests,
        },
    )
    project.run("npm", "install", "--no-audit", "--no-package-lock")
    for _ in project.sandboxes():
        faulty = total.replace("+", "-")
        project.prepare(
            {"src/total.js": faulty, "src/total.test.js": tests + TOOTHLESS}
        )
        expect_tests(project, "js", tests)

        install = "run `npm install`"
        project.prepare({"src/total.js": 'require("abacus");\n' + total})
        project.expect_error("typescript.test", f"`abacus` is not installed; {install}")
        project.prepare({"package.json": manifest("shop", {"jest": "^29"})})
        project.expect_error("typescript.test", f"asks for ^29; {install}")


def expect_tests(project: Project, extension: str, tests: str) -> None:
    file, new = f"src/total.test.{extension}", f"src/new.test.{extension}"
    project.expect(
        "typescript.test",
        comparison="INTRODUCED",
        tests=[f"{file} > adds"],
        old=1,
        bite=[f"test-passes-without-change {file}:6"],
    )
    reproduction = tests.split("\n\n")[0] + "\n" + REPRODUCTION
    project.expect_reproduction(
        "typescript.reproduce", new, reproduction, f"{new} > sums"
    )
    project.prepare({f"src/total.{extension}": "const = ;\n"})
    project.expect(
        "typescript.test", comparison="INTRODUCED", unloaded=True, tests=[file]
    )


def pnpm_workspace() -> None:
    total = TOTAL.splitlines(keepends=True)[0]
    options = {"module": "nodenext", "rootDir": "src", "outDir": "dist", "types": []}
    project = node_project(
        "pnpm",
        {
            CONFIG: """\
evidence:
  commands:
    - &unbuilt
      id: unbuilt
      cwd: packages/app
      argv: [pnpm, exec, vitest, run, --reporter=json, "--outputFile={report}"]
      parser: jest
    - <<: *unbuilt
      id: built
      before: [[pnpm, --filter, sums, build]]
""",
            "package.json": manifest("root", {}, private=True),
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            "packages/sums/package.json": manifest(
                "sums",
                {"typescript": "5.9.3"},
                type="module",
                main="dist/total.js",
                scripts={"build": "tsc"},
            ),
            "packages/sums/tsconfig.json": json.dumps({"compilerOptions": options}),
            "packages/sums/src/total.ts": total,
            "packages/app/package.json": manifest(
                "app", VITEST | {"sums": "workspace:*"}, type="module"
            ),
            "packages/app/total.test.ts": TESTS.replace("./total", "sums"),
        },
    )
    project.run("npm", "install", "--global", "--prefix", NODE, "pnpm@10.34.10")
    project.run("pnpm", "install")
    project.commit_all()
    # This leaves a correct `dist/` in the working tree, with which a faulty change would pass.
    project.run("pnpm", "--filter", "sums", "build")
    for _ in project.sandboxes():
        project.prepare({"packages/sums/src/total.ts": total.replace("+", "-")})
        failing = ["packages/app/total.test.ts > adds"]
        project.expect("built", comparison="INTRODUCED", tests=failing, old=1)
        project.expect("unbuilt", comparison="INCONCLUSIVE", unloaded=True)

        project.prepare({"packages/sums/src/total.ts": total + "total(1);\n"})
        project.expect(
            "built", comparison="INTRODUCED", result="ERROR", cause="`before` step"
        )


if __name__ == "__main__":
    main(install_node, with_vitest, with_jest, pnpm_workspace)
