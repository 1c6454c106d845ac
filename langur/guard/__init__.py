"""One gate for every call: identity, rules, limits, approval and an audit trail. It works around any function."""

from langur.guard.audit import Audit, AuditError, Entry
from langur.guard.calls import Call, Decision, acting_as
from langur.guard.directory import read_mode, save_mode
from langur.guard.gate import Guard
from langur.guard.policy import Policy
from langur.guard.postgres import PostgresGuardStore
from langur.guard.rules import WATCHED_ARGUMENTS
from langur.guard.sqlite import SQLiteGuardStore
from langur.guard.store import GuardStore, Ledger, MemoryGuardStore
from langur.guard.webhook import Slack, Webhook

__all__ = [
    "WATCHED_ARGUMENTS",
    "Audit",
    "AuditError",
    "Call",
    "Decision",
    "Entry",
    "Guard",
    "GuardStore",
    "Ledger",
    "MemoryGuardStore",
    "Policy",
    "PostgresGuardStore",
    "SQLiteGuardStore",
    "Slack",
    "Webhook",
    "acting_as",
    "read_mode",
    "save_mode",
]
