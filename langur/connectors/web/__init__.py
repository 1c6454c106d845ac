"""Pages, JSON APIs and search, with no way into the private network unless it is allowed."""

from langur.connectors.web.connector import Api, Web

__all__ = ["Api", "Web"]
