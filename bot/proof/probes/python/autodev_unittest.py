"""Reports the results of unittest's own runner, which Django's is built on."""

import functools
import os
import sys
import time
import unittest
from pathlib import Path

from autodev_report import REQUEST, Report, hide_hooks, is_wanted

_OUTCOMES = {"addSuccess": "passed", "addSkip": "skipped", "addExpectedFailure": "skipped"}
_FAILURES = ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess")
_clock = time.perf_counter  # held now, since tests replace it
running = [""]  # the test, for the marks of bot/proof/pinned, which under pytest read PYTEST_CURRENT_TEST


def install():
    if "PYTEST_XDIST_WORKER" in os.environ:
        return
    run = unittest.TextTestRunner.run

    @functools.wraps(run)
    def run_and_report(runner, suite):
        if Report.is_open:
            return run(runner, suite)
        report = Report("unittest")
        if REQUEST["only"]:
            suite = unittest.TestSuite(filter(_is_chosen, _leaves(suite)))
        runner.failfast = REQUEST["on_failure"] == "stop"
        if hasattr(suite, "failfast"):  # Django's parallel suite
            suite.failfast = runner.failfast
        runner.resultclass = _reporting(runner.resultclass, report)
        result = run(runner, suite)
        report.close(finished=not result.shouldStop)
        if report.exits_with_0:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = result.testsRun or 1
        return result

    unittest.TextTestRunner.run = run_and_report
    for name in ("discover", "loadTestsFromName"):  # these import the tests
        setattr(unittest.TestLoader, name, _after_hiding_hooks(getattr(unittest.TestLoader, name)))


def _after_hiding_hooks(method):
    @functools.wraps(method)
    def call(*arguments, **options):
        hide_hooks()
        return method(*arguments, **options)

    return call


def _reporting(result_class, report):
    last_result_at = _clock()

    def recording(method):
        def record(result, test, *details):
            nonlocal last_result_at
            error = next((item for item in details if isinstance(item, tuple)), None)
            if method != "addSubTest" or error:
                file, name = _place(test)
                outcome = _OUTCOMES.get(method) or ("failed" if name else "unloaded")
                detail = f"{error[0].__name__}: {error[1]}" if error else "".join(map(str, details))
                report.case(file, name, outcome, detail[:400] if name else detail, _clock() - last_result_at)
                last_result_at = _clock()
            getattr(result_class, method)(result, test, *details)

        return record

    def start_test(result, test):
        running[:] = ["{}::{}".format(*_place(test))]
        result_class.startTest(result, test)

    def stop_test(result, test):
        running[:] = [""]
        result_class.stopTest(result, test)

    methods = {method: recording(method) for method in (*_OUTCOMES, *_FAILURES)}
    return type("Result", (result_class,), dict(methods, startTest=start_test, stopTest=stop_test))


def _leaves(suite):
    if isinstance(suite, unittest.TestSuite):
        return [leaf for test in suite for leaf in _leaves(test)]
    return [suite]


def _is_chosen(test):
    file, name = _place(test)
    return is_wanted(file, name or None)


def _place(test):
    """The file and the name. A module that could not be imported has only a file."""
    test = getattr(test, "test_case", test)  # a subtest
    module = type(test).__module__
    if module == "unittest.loader":
        relative = test.id().split(".", 3)[3].replace(".", "/") + ".py"
        places = (Path(top, relative).absolute() for top in sys.path)
        return next(filter(Path.exists, places), relative), ""
    if getattr(getattr(test, "_dt_test", None), "filename", None):  # a doctest
        return Path(test._dt_test.filename).absolute(), test.id()
    if not test.id().startswith(module + "."):  # a failure in setUpClass
        return "", test.id()
    file = getattr(sys.modules.get(module), "__file__", None) or module
    return Path(file).absolute(), test.id()[len(module) + 1 :].replace(".", "::", 1)
