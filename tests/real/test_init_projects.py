"""`autodev init` on small projects, each of a kind that it once got wrong. They install from the registries."""

import json
import subprocess

import pytest
import yaml

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import CONFIG

pytestmark = pytest.mark.real


def initialised(path, files, *runs):
    ci = yaml.dump({"name": "CI", "on": "push", "jobs": {"test": {"steps": [{"run": run} for run in runs]}}})
    repo = Repo.create(path, {".github/workflows/ci.yml": ci, **files})
    said = Bot(path)("init")
    return yaml.safe_load(repo.read(CONFIG)), said


def test_python_with_its_command_in_tox_an_extra_and_a_failing_linter(tmp_path):
    files = {
        ".gitignore": "*.egg-info\n__pycache__\n",
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\noptional-dependencies.compat = ["six"]\n',
        "tox.ini": "[testenv]\nsetenv = SHOP_MODE=test\ncommands = python -m unittest discover tests\n",
        "src/shop.py": "import os\n\nMODE = os.environ['SHOP_MODE']\n",
        "tests/test_shop.py": """\
import importlib.util
import unittest

import shop


class Shop(unittest.TestCase):
    def test_mode(self):
        self.assertEqual(shop.MODE, "test")

    @unittest.skipUnless(importlib.util.find_spec("six"), "needs six")
    def test_compat(self):
        self.assertTrue(__import__("six").PY3)
""",
    }
    config, said = initialised(tmp_path, files, "tox", "pyflakes src", "pycodestyle --max-line-length=9 src")
    assert config["test"] == "SHOP_MODE=test python -m unittest discover tests"
    assert ".[compat]" in config["setup"]
    assert config["checks"] == {"run": {"pyflakes": "pyflakes src"}}
    assert "tests`: 2 tests passed." in said
    assert "Left out of the checks: `pycodestyle" in said


def test_pnpm_is_installed_and_our_files_pass_the_projects_prettier(tmp_path):
    package = {
        "packageManager": "pnpm@9.15.9",
        "scripts": {"test": "prettier --check . && node --test"},
        "devDependencies": {"prettier": "3.6.2"},
        "prettier": {"singleQuote": True, "tabWidth": 4, "printWidth": 60},
    }
    files = {
        ".gitignore": "node_modules\npnpm-lock.yaml\n",
        ".prettierignore": "package.json\nci.yml\n",
        "package.json": json.dumps(package),
        "a.test.js": "require('node:test')('works', () => {});\n",
    }
    config, said = initialised(tmp_path, files, "pnpm test")
    assert config["test"] == "node --test"
    assert config["checks"] == {"run": {"prettier": "pnpm exec prettier --check ."}}
    assert "1 test passed" in said
    assert "With the new files" not in said
    assert Bot(tmp_path)("validate").code == 0
    subprocess.run(["npx", "--yes", "prettier@3.6.2", "--check", "."], cwd=tmp_path, check=True)


def test_a_cargo_feature_is_turned_on_unless_it_needs_nightly(tmp_path):
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n[features]\nextra = []\nnightly = []\n',
        "src/lib.rs": '#[cfg(feature = "nightly")]\ncompile_error!("needs nightly");\n'
        '#[test]\nfn plain() {}\n#[cfg(feature = "extra")]\n#[test]\nfn extra() {}\n',
    }
    config, said = initialised(tmp_path, files, "cargo test")
    assert config["test"] == "cargo test --features extra"
    assert "extra`: 2 tests passed." in said


def test_a_monorepo_keeps_the_packages_that_work(tmp_path):
    files = {
        "api/go.mod": "module api\n\ngo 1.20\n",
        "api/a_test.go": 'package api\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n',
        "web/package.json": '{"scripts": {"test": "node --test"}}',
        "web/a.test.js": "require('node:test')('works', () => {});\n",
        "app/package.json": '{"scripts": {"test": "bash -c needs-a-phone"}}',
    }
    config, said = initialised(tmp_path, files)
    assert config["test"] == "(cd web && npm test) && (cd api && go test ./...)"
    assert "needs `needs-a-phone`, which is not installed. It is left out" in said
    assert "`(cd api && go test ./...)`: 1 test passed." in said


def test_a_workspace_of_yarn_4_installs_through_the_sandboxs_proxy(tmp_path):
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    package = {"scripts": {"test": "uvu . test.js"}, "devDependencies": {"uvu": "0.5.6"}}
    files = {"package.json": json.dumps({"packageManager": "yarn@4.4.1", "workspaces": ["a", "b"]}), "yarn.lock": ""}
    files[".yarnrc.yml"] = yaml.dump({"npmRegistryServer": registry, "nodeLinker": "node-modules"})
    for name in "ab":
        files[f"{name}/package.json"] = json.dumps({"name": name, **package})
        files[f"{name}/test.js"] = "const { test } = require('uvu');\ntest('works', () => {});\ntest.run();\n"
    config, said = initialised(tmp_path, files)
    assert config["test"] == "yarn workspaces foreach --all --topological run test"
    assert "2 tests passed" in said
