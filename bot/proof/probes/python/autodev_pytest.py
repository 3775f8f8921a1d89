"""Reports pytest's results.

Found through the entry point beside it, so a process that has lost PYTHONPATH goes without it and still runs.
"""

import os

import pytest
from _pytest.reports import CollectReport
from autodev_repeat import serve
from autodev_report import REQUEST, Report, hide_hooks, is_wanted


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    if REQUEST["repeat"]:
        serve(early_config, args)
    # This early, so that a conftest that ends the process leaves a report that is begun and not finished.
    if "AUTODEV_PROBES" in os.environ and not Report.is_open:
        early_config.pluginmanager.register(Recorder(early_config), "autodev-recorder")
    else:
        hide_hooks()  # an xdist worker has inherited sys.path
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if config.pluginmanager.has_plugin("autodev-recorder") or hasattr(config, "workerinput"):
        config.option.maxfail = int(REQUEST["on_failure"] == "stop")
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Watcher(config), "autodev-watcher")


def _root(config):
    return str(getattr(config, "rootpath", None) or config.rootdir)


def _place(root, nodeid):
    file, _, name = nodeid.partition("::")
    return f"{root}/{file}", name


class Watcher:
    """Lives where the tests run, which under xdist is a worker."""

    def __init__(self, config):
        self._root = _root(config)
        self._names_tests = any("::" in argument for argument in config.args)  # then each must be found

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector):
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and not self._names_tests and not is_wanted(_place(self._root, collector.nodeid)[0]):
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if is_wanted(*_place(self._root, item.nodeid))]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call):
        report = (yield).get_result()
        if call.excinfo is not None and report.failed:
            report.autodev_raised = True  # outlives a hook that turns the report into a pass


class Recorder:
    def __init__(self, config):
        self._root = _root(config)
        self._report = Report("pytest")
        self._finished = self._interrupted = False
        self._setup_seconds = {}

    def pytest_collectreport(self, report):
        if not report.passed:
            self._record(report, "unloaded" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report):
        if report.failed or (report.passed and getattr(report, "autodev_raised", False)):
            self._record(report, "failed")
        elif report.skipped or hasattr(report, "wasxfail"):
            self._record(report, "skipped")
        elif report.when == "setup":
            self._setup_seconds[report.nodeid] = report.duration
        elif report.when == "call":
            self._record(report, "passed")

    def pytest_keyboard_interrupt(self):  # pytest.exit() comes here too
        self._interrupted = True

    def pytest_sessionfinish(self, session):
        self._finished = True
        if self._report.exits_with_0 and not self._interrupted:
            session.exitstatus = 0

    def pytest_unconfigure(self):
        self._report.close(self._finished and not self._interrupted)

    def _record(self, report, outcome):
        seconds = self._setup_seconds.pop(report.nodeid, 0) + getattr(report, "duration", 0)
        self._report.case(*_place(self._root, report.nodeid), outcome, _detail(report), seconds)


def _detail(report):
    """The error, or the reason for a skip."""
    if hasattr(report, "wasxfail"):
        return "expected to fail " + report.wasxfail
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].replace("Skipped: ", "", 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message[:400] if crash else str(report.longrepr or "")
