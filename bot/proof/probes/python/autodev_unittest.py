"""Reports the results of unittest's own runner."""

import sys
import unittest
from pathlib import Path

from autodev_report import Report, is_outermost, is_wanted, wanted_files


def install():
    run = unittest.TextTestRunner.run

    def run_and_report(runner, suite):
        if not is_outermost():
            return run(runner, suite)
        report, wanted = Report("unittest"), wanted_files()
        if wanted is not None:
            suite = unittest.TestSuite(test for test in _leaves(suite) if is_wanted(_place(test)[0], wanted))
        runner.failfast = False
        runner.resultclass = _reporting(runner.resultclass, report)
        result = run(runner, suite)
        report.close(finished=not result.shouldStop)
        if report.explains_exit:
            result.wasSuccessful, result.testsRun = lambda: True, result.testsRun or 1
        return result

    unittest.TextTestRunner.run = run_and_report


def _reporting(result_class, report):
    def recording(method, outcome):
        def record(result, test, *details):
            error = next((item for item in details if isinstance(item, tuple)), None)
            if method != "addSubTest" or error:
                file, name = _place(test)
                failure = "failed" if name else "unloaded"
                detail = f"{error[0].__name__}: {error[1]}" if error else ""
                report.case(file, name, outcome or failure, detail)
            getattr(result_class, method)(result, test, *details)

        return record

    outcomes = {"addSuccess": "passed", "addSkip": "skipped", "addExpectedFailure": "skipped"}
    methods = (*outcomes, "addFailure", "addError", "addSubTest", "addUnexpectedSuccess")
    return type("Result", (result_class,), {method: recording(method, outcomes.get(method)) for method in methods})


def _leaves(suite):
    if isinstance(suite, unittest.TestSuite):
        return [leaf for test in suite for leaf in _leaves(test)]
    return [suite]


def _place(test):
    """The file and the name. A module that could not be imported has only a file."""
    test = getattr(test, "test_case", test)  # a subtest
    module = type(test).__module__
    if module == "unittest.loader":
        relative = test.id().split(".", 3)[3].replace(".", "/") + ".py"
        places = (Path(top, relative).absolute() for top in sys.path)
        return next(filter(Path.exists, places), relative), ""
    if not test.id().startswith(module + "."):  # a doctest, or a failure in setUpClass
        return "", test.id()
    file = getattr(sys.modules.get(module), "__file__", None) or module
    return Path(file).absolute(), test.id()[len(module) + 1 :].replace(".", "::", 1)
