"""A skip would pass unnoticed, so it is a failure unless the test is marked `gpu`."""

import os

import pytest

# Tests meet many sizes once each, so compiling for others would only slow them.
os.environ.setdefault("TILEGYM_COMPILE_AHEAD", "0")


def fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}\nOnly a test with @pytest.mark.gpu may skip."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.get_closest_marker("gpu") else fail_if_skipped(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))
