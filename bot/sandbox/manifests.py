"""The files that say what a project depends on."""

from bot.git.patterns import Patterns

MANIFESTS = Patterns.of("""
    pyproject.toml setup.py setup.cfg requirements*.txt requirements*.in **/requirements/*.txt constraints*.txt Pipfile
    *-requirements.txt environment.y*ml package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.mod go.sum
    Cargo.toml Gemfile *.gemspec *.lock pom.xml build.gradle* composer.json *.csproj mix.exs Package.swift .gitmodules
""")
PYTHON_MANIFESTS = Patterns.of("pyproject.toml setup.py setup.cfg *requirements*.txt **/requirements/*.txt Pipfile")
