"""A real Chromium, driven by what its pages call things."""

from langur.connectors.browser.connector import Browser

__all__ = ["Browser"]
