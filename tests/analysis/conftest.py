"""These tests open pages in a real browser."""

from tests.browser import browser, faults_of

__all__ = ["browser", "faults_of"]
