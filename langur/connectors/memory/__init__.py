"""What an agent keeps from one run to the next, found again by meaning."""

from langur.connectors.memory.connector import Memory

__all__ = ["Memory"]
