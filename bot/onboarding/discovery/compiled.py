"""Candidates for Go, Rust, Maven and Gradle packages."""

import re
from collections.abc import Sequence

from bot.onboarding.discovery.commands import Command, checker_name
from bot.onboarding.discovery.model import Candidate, Check, Package, Tree, distinct

GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")

_RESOLVE = "-B -q dependency:resolve --fail-never"
# Many plugins need Maven 3.9, and Debian and Ubuntu come with 3.8.
_NEWER_MAVEN = (
    "(cd ~; mvn -B -q dependency:copy -Dartifact=org.apache.maven:apache-maven:3.9.11:tar.gz:bin -DoutputDirectory=.)"
    " && mkdir -p ~/.local && tar -xf ~/apache-maven-*.tar.gz -C ~/.local --strip-components=1"
)
_RUNNERS_JAVA = ("17", "21", "25", "11", "8")  # the default first
_NEEDS_NIGHTLY = re.compile(r"nightly|unstable|rustc|specializ|simd|bench")


def go_package(tree: Tree, ci: Sequence[Command]) -> Package:
    setup = "go mod download"
    tests = [command for command in ci if command.matches(r"(go test|gotestsum)\b")]
    candidates = [Candidate(setup, "go test ./...", tests[0].source if tests else "")]
    for command in tests:  # the other flags of CI, such as -race, cost time and add no test
        if tags := command.values("--?tags"):
            candidates.append(Candidate(setup, f"go test -tags {','.join(tags)} ./...", command.source))
        if "-short" in command.words:
            candidates.append(Candidate(setup, "go test -short ./...", command.source, "broken"))
    candidates.append(Candidate(setup, "go test -vet=off ./...", "", "broken"))
    checks = _checks(tree, ci, "vet", "golangci-lint", "staticcheck")
    if any(check.name == "golangci-lint" for check in checks):  # it is seldom installed, and includes vet
        checks.append(Check("vet", "go vet ./..."))
    if any(re.search(r"\bgofmt\b|^go fmt\b", command.text) for command in ci):
        checks.append(Check("gofmt", 'test -z "$(gofmt -l . | tee /dev/stderr)"'))
    allow = ("go", "gofmt")
    return Package("Go", tree.folder, distinct(candidates) if tree.first("*_test.go") else (), checks, allow)


def rust_package(tree: Tree, ci: Sequence[Command]) -> Package:
    """Tests behind a feature are not reported as skipped, so the features are always tried."""
    ci = [command.without(r"\+stable|--verbose|-v+") for command in ci]
    base = "cargo test --workspace" if "workspace" in tree.table("Cargo.toml") else "cargo test"
    tests = [command for command in ci if command.matches(r"cargo (\+\S+ )?(test|nextest run|hack .*test)\b")]
    source = tests[0].source if tests else ""
    manifests = [tree.table(path) for path in tree.all("Cargo.toml", "*/Cargo.toml")]
    optional = re.search(r"optional *= *true", tree.text("Cargo.toml"))
    has_features = optional or any({*manifest.get("features", ())} - {"default"} for manifest in manifests)
    in_ci = [name for command in tests for name in command.values("--features|-F")]
    excluded = {"default", *(name for command in tests for name in command.values("--exclude-features|--skip"))}
    own = [name for name in tree.table("Cargo.toml", "features") if name not in excluded]
    candidates = [Candidate("cargo fetch", base, source)]
    if has_features:
        candidates.append(Candidate("cargo fetch", f"{base} --all-features", source))
    for names in (own, in_ci):
        if stable := ",".join(dict.fromkeys(name for name in names if not _NEEDS_NIGHTLY.search(name))):
            candidates.append(Candidate("cargo fetch", f"{base} --features {stable}", source, "instead"))
    for command in [command for command in tests if command.matches("cargo test")][:2]:
        candidates.append(Candidate("cargo fetch", command.line(tree.folder), command.source, "broken"))
    candidates.append(Candidate("cargo fetch", "cargo test", source, "broken"))
    steps = ["- run: rustup toolchain install"] if tree.first("rust-toolchain", "rust-toolchain.toml") else []
    allow = ("cargo", "rustc", "rustfmt")
    return Package("Rust", tree.folder, distinct(candidates), _checks(tree, ci, "clippy", "rustfmt"), allow, steps)


def maven_package(tree: Tree, ci: Sequence[Command]) -> Package:
    builds = [command for command in ci if command.matches(r"(\./)?mvnw?\b")]
    source = builds[0].source if builds else ""
    poms = tree.text("pom.xml", "*/pom.xml")
    program = "./mvnw" if tree.first("mvnw") else "mvn"
    setup, newer = f"{program} {_RESOLVE}", f"mvn {_RESOLVE} && {_NEWER_MAVEN}"
    candidates = [
        Candidate(setup, f"{program} -B test", source),
        Candidate(newer, "mvn -B test", source, "broken"),
        # Modules that need another's jar work only in a later phase.
        Candidate(setup, f"{program} -B verify", source, "broken"),
        # A project may ask for a newer JDK than its tests need.
        Candidate(newer, "mvn -B test -Denforcer.skip", source, "broken"),
    ]
    if "failsafe" in poms and tree.first("*IT.java", "*/IT*.java", "*ITCase.java"):
        candidates.insert(1, Candidate(setup, f"{program} -B verify", source))
    plugins = [name for name in ("spotless", "checkstyle", "pmd") if any(f"{name}:" in each.text for each in builds)]
    checks = [Check(name, f"{program} -B {name}:check") for name in plugins]
    return Package(
        "Java (Maven)",
        tree.folder,
        distinct(candidates),
        checks,
        ("mvn", "java", "javac", "javap"),
        _java_steps(ci),
        hint=_java_hint(ci, poms),
    )


def gradle_package(tree: Tree, ci: Sequence[Command]) -> Package:
    builds = [command for command in ci if command.matches(r"(\./)?gradlew?\b")]
    source = builds[0].source if builds else ""
    programs = [f"{program} --no-daemon" for program in (["./gradlew"] if tree.first("gradlew") else []) + ["gradle"]]
    candidates = [Candidate(f"{each} testClasses", f"{each} test --continue", source, "broken") for each in programs]
    tasks = [word for command in builds for word in command.words if re.match(r"spotlessCheck|checkstyle|ktlint", word)]
    checks = [Check(task, f"{programs[0]} {task}") for task in tasks]
    allow = ("gradle", "java", "javac", "javap")
    return Package("Java (Gradle)", tree.folder, candidates, checks, allow, _java_steps(ci), hint=_java_hint(ci))


def _java_versions(ci: Sequence[Command]) -> list[str]:
    found = (re.match(r"setup-java (?:1\.)?(\d+)", command.text) for command in ci)
    return list(dict.fromkeys(match[1] for match in found if match))


def _java_steps(ci: Sequence[Command]) -> list[str]:
    """Chooses another of the JDKs on GitHub's runners, if CI never uses their default."""
    usable = [version for version in _RUNNERS_JAVA if version in _java_versions(ci)]
    if not usable or usable[0] == _RUNNERS_JAVA[0]:
        return []
    home = f"$JAVA_HOME_{usable[0]}_X64"
    return [f'- run: echo "JAVA_HOME={home}" >> "$GITHUB_ENV" && echo "{home}/bin" >> "$GITHUB_PATH"']


def _java_hint(ci: Sequence[Command], poms: str = "") -> str:
    if wanted := re.search(r"<requireJavaVersion>.*?<version>(.*?)</version>", poms, re.DOTALL):
        return f"It asks for Java {wanted[1]}."
    return f"Its CI uses Java {', '.join(versions)}." if (versions := _java_versions(ci)) else ""


def _checks(tree: Tree, ci: Sequence[Command], *names: str) -> list[Check]:
    named = ((checker_name(command), command) for command in ci)
    return [Check(name, command.line(tree.folder)) for name, command in named if name and name in names]
