"""Has pytest wait once it has started, and fork for each run. bot/proof/pinned/repeater.py is the other end."""

import gc
import os
import sys

from autodev_report import PROBES, REQUEST, read_request

_FEW_FILES = 5


def serve(config, arguments):
    """Returns in each copy, which goes on as an ordinary run."""
    if _has_loaded_the_project():
        os._exit(1)
    again, done = os.open(PROBES + "/again", os.O_RDONLY), os.open(PROBES + "/done", os.O_WRONLY)
    gc.freeze()  # or each copy would walk all of pytest's objects
    os.write(done, b"0\n")
    while os.read(again, 1):
        copy = os.fork()
        if not copy:
            os.close(again)
            os.close(done)
            read_request()
            return _leave_out_extras(config, arguments)
        os.write(done, b"%d\n" % os.waitpid(copy, 0)[1])
    os._exit(0)


def _has_loaded_the_project():
    """A plugin may have. Then a copy would not see the broken file."""
    files = (vars(module).get("__file__") or "" for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    return any(file.startswith(REQUEST["root"] + "/") and "site-packages" not in file for file in files)


def _leave_out_extras(config, arguments):
    """Coverage, and workers for a few tests, cost more than the tests do."""
    options = config.known_args_namespace
    if getattr(options, "cov_source", None):
        options.cov_source = []
        arguments.append("--no-cov")
    if getattr(options, "numprocesses", None) and 0 < len(REQUEST["only"] or ()) <= _FEW_FILES:
        arguments.append("-n0")
    arguments.append("--tb=no")
