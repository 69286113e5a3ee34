"""Maven with Surefire, Gradle and Checkstyle, on the libraries of Debian's Maven repository."""

import shutil
import zipfile
from pathlib import Path

from packs_support import CONFIG, HOME, TOOLS, Project, main

DEBIAN = Path("/usr/share/maven-repo")
SOURCE, TEST = "src/main/java/shop/Prices.java", "src/test/java/shop/PricesTest.java"

PRICES = """\
package shop;

import java.io.File;

class Prices {
    static int total(int a, int b) { return a + b; }
}
"""
FAULTY = PRICES.replace("+", "-").replace("import", "import java.util.Map;\nimport")
ADDS, OLD, TOOTHLESS = ("adds", 2, 3, 5), ("old", 0, 0, 1), ("keeps", 1, 0, 1)

NEEDS_NAMESPACES = "it needs a socket"

RULES = """\
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "configuration_1_3.dtd">
<module name="Checker">
  <module name="TreeWalker"><module name="UnusedImports"/></module>
</module>
"""
GRADLE = f"""\
plugins {{ id 'java' }}
repositories {{ maven {{ url = '{DEBIAN.as_uri()}' }} }}
dependencies {{ testImplementation 'junit:junit:4.x' }}
"""


def tests(name: str, *cases: tuple[str, int, int, int]) -> str:
    methods = "".join(
        f"    @Test public void {method}() {{ assertEquals({total}, Prices.total({a}, {b})); }}\n"
        for method, a, b, total in cases
    )
    imports = "import org.junit.Test;\nimport static org.junit.Assert.assertEquals;"
    return f"package shop;\n{imports}\npublic class {name} {{\n{methods}}}\n"


def plugin(name: str) -> str:
    version = min((DEBIAN / "org/apache/maven/plugins" / name).glob("[0-9]*"))
    return f"<plugin><artifactId>{name}</artifactId><version>{version.name}</version></plugin>"


def pom() -> str:
    names = ("resources", "compiler", "surefire")
    return f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test.example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
  </dependency></dependencies>
  <build><plugins>{"".join(plugin(f"maven-{name}-plugin") for name in names)}</plugins></build>
</project>
"""


BASE = {
    CONFIG: """\
packs: [java]
evidence:
  commands:
    - id: checkstyle
      argv: [checkstyle, -c, checkstyle.xml, -f, xml, -o, "{report}", src]
      parser: checkstyle
""",
    ".gitignore": "target/\nbuild/\n.gradle/\n",
    "checkstyle.xml": RULES,
    SOURCE: PRICES,
    TEST: tests("PricesTest", ADDS, OLD),
}


def expect_blame(project: Project, command: str) -> None:
    project.prepare({SOURCE: FAULTY, TEST: tests("PricesTest", ADDS, OLD, TOOTHLESS)})
    project.expect(
        command,
        comparison="INTRODUCED",
        tests=["shop.PricesTest.adds"],
        message="expected:<5> but was:<-1>",
        old=1,
        bite=[f"test-passes-without-change {TEST}:7"],
    )
    reproduction = tests("NewTest", ("sums", 1, 1, 2))
    project.expect_reproduction(
        "java.reproduce",
        TEST.replace("Prices", "New"),
        reproduction,
        "shop.NewTest.sums",
    )


def expect_unbuilt(project: Project, command: str) -> None:
    project.prepare({SOURCE: PRICES.replace("a + b", "a + c")})
    project.expect(command, comparison="INTRODUCED", unloaded=True)


def maven() -> None:
    # Debian's repository has a few links that lead nowhere.
    dangling = {path for path in DEBIAN.rglob("*") if not path.exists()}
    shutil.copytree(
        DEBIAN,
        HOME / ".m2/repository",
        ignore=lambda folder, names: [n for n in names if Path(folder, n) in dangling],
    )
    project = Project("maven", BASE | {"pom.xml": pom()})
    for _ in project.sandboxes():
        expect_blame(project, "java.maven")
        unused = [f"UnusedImportsCheck {SOURCE}:3"]
        project.expect("checkstyle", comparison="INTRODUCED", diagnostics=unused, old=1)
        expect_unbuilt(project, "java.maven")

        install = "is not installed; run `mvn verify`"
        project.prepare({"pom.xml": pom().replace("4.x", "4.99")})
        project.expect_error("java.maven", f"`junit:junit:jar:4.99` {install}")
        # Debian does not have this plugin, so its absence is all that can be shown.
        absent = "<plugin><artifactId>maven-checkstyle-plugin</artifactId></plugin>"
        project.prepare({"pom.xml": pom().replace("<plugins>", f"<plugins>{absent}")})
        project.expect_error("java.checkstyle", install)


def gradle() -> None:
    project = Project("gradle", BASE | {"build.gradle": GRADLE})
    project.put_on_path(TOOLS / "gradle/bin")
    project.env["GRADLE_USER_HOME"] = str(TOOLS / "gradle-home")
    project.run("gradle", "--offline", "--no-daemon", "testClasses")
    for isolation in project.sandboxes():
        if isolation == "landlock":
            project.prepare({SOURCE: FAULTY})
            project.expect_error("java.gradle", NEEDS_NAMESPACES)
            continue
        expect_blame(project, "java.gradle")
        expect_unbuilt(project, "java.gradle")
        remote = "repositories { maven { url = 'https://repository.invalid' } }\n"
        project.prepare({"build.gradle": GRADLE.replace("4.x", "4.99") + remote})
        project.expect_error("java.gradle", "is not installed; run `gradle check`")


def gradle_wrapper() -> None:
    """Its Gradle lies in `~/.gradle`, and none is on the path."""
    [installed] = (TOOLS / "gradle/share").glob("gradle-*")
    archive = HOME / "gradle.zip"
    with zipfile.ZipFile(archive, "w") as files:
        for file in [installed, *installed.rglob("*")]:
            files.write(file, file.relative_to(installed.parent))
    project = Project("gradlew", BASE | {"build.gradle": GRADLE})
    # Outside the sandbox, Java would find the real home.
    flags = ["--offline", "--no-daemon", f"--gradle-user-home={HOME}/.gradle"]
    source = f"--gradle-distribution-url={archive.as_uri()}"
    project.run(installed / "bin/gradle", *flags, "wrapper", source)
    project.run("./gradlew", *flags, "--version")
    project.commit_all()
    archive.unlink()
    for isolation in project.sandboxes():
        project.prepare({SOURCE: FAULTY})
        if isolation == "landlock":
            project.expect_error("java.gradle", NEEDS_NAMESPACES)
            continue
        project.expect("java.gradle", tests=["shop.PricesTest.adds"], old=1)
        settings = "gradle/wrapper/gradle-wrapper.properties"
        text = (project.root / settings).read_text()
        project.prepare({settings: text.replace("gradle.zip", "newer.zip")})
        project.expect_error("java.gradle", "is not installed; run `./gradlew check`")


if __name__ == "__main__":
    main(maven, gradle, gradle_wrapper)
