import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.cases")

settings.register_profile(
    "repeatable",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("repeatable")
