"""Reports pytest's results.

Found through the entry point beside it, so a process that has lost PYTHONPATH goes without it and still runs.
"""

import pytest
from autodev_report import Report, is_outermost, is_wanted, wanted_files


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # This early, so that a conftest that ends the process leaves a report that is begun and not finished.
    if is_outermost():
        early_config.pluginmanager.register(Recorder(early_config), "autodev-recorder")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if config.pluginmanager.has_plugin("autodev-recorder") or hasattr(config, "workerinput"):
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Watcher(), "autodev-watcher")


class Watcher:
    """Lives where the tests run, which under xdist is a worker."""

    def __init__(self):
        self._wanted = wanted_files()

    def pytest_collection_modifyitems(self, config, items):
        # Every file is still imported, so the chosen tests run in the process that they would have had.
        files = {item.nodeid.partition("::")[0] for item in items}
        wanted = {file for file in files if is_wanted(config.rootpath / file, self._wanted)}
        items[:] = [item for item in items if item.nodeid.partition("::")[0] in wanted]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call):
        report = (yield).get_result()
        if call.excinfo is not None and report.failed:
            report.autodev_raised = True  # outlives a hook that turns the report into a pass


class Recorder:
    def __init__(self, config):
        self._root = config.rootpath
        self._report = Report("pytest")
        self._finished = self._interrupted = False

    def pytest_collectreport(self, report):
        if not report.passed:
            self._record(report, "unloaded" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report):
        if report.failed or (report.passed and getattr(report, "autodev_raised", False)):
            self._record(report, "failed")
        elif report.skipped or hasattr(report, "wasxfail"):
            self._record(report, "skipped")
        elif report.passed and report.when == "call":
            self._record(report, "passed")

    def pytest_keyboard_interrupt(self):  # pytest.exit() comes here too
        self._interrupted = True

    def pytest_sessionfinish(self, session):
        self._finished = True
        if self._report.explains_exit and not self._interrupted:
            session.exitstatus = 0

    def pytest_unconfigure(self):
        self._report.close(self._finished and not self._interrupted)

    def _record(self, report, outcome):
        file, _, name = report.nodeid.partition("::")
        crash = getattr(report.longrepr, "reprcrash", None)
        detail = crash.message[:400] if crash else str(report.longrepr or "")
        self._report.case(self._root / file, name, outcome, detail if outcome != "skipped" else "")
