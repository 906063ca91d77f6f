import os

import hypothesis
import pytest

# Before any runtime starts, and for every process that a test starts.
os.environ["IXJIT_CACHE_SIZE"] = "0"
os.environ["JAX_PLATFORMS"] = "cpu"

SETTINGS = {
    "deadline": None,
    "database": None,
    "suppress_health_check": list(hypothesis.HealthCheck),
}
hypothesis.settings.register_profile("quick", max_examples=40, derandomize=True, **SETTINGS)
# For a longer hunt: pytest --hypothesis-profile=thorough
hypothesis.settings.register_profile("thorough", max_examples=500, derandomize=False, **SETTINGS)
hypothesis.settings.load_profile("quick")


def fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
