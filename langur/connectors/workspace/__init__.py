"""The files of one folder, read as people really save them."""

from langur.connectors.workspace.connector import Workspace

__all__ = ["Workspace"]
