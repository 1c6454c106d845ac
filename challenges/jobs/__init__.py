"""Every challenge, by name."""

from challenge import Challenge

from jobs.bookkeeping import MonthEnd
from jobs.code import FixTest, GitReport, Primes
from jobs.judgement import Grader, Inbox, Team
from jobs.operations import Export, Overdue
from jobs.paperwork import Expenses, Rename, Sales
from jobs.payments import Midway
from jobs.services import Contacts, FollowUp, Meeting
from jobs.sites import BrowserForm, Planted, Research
from jobs.tables import Reconcile, Spreadsheet
from jobs.tickets import Tickets

_KINDS: list[type[Challenge]] = [
    Grader, Primes, Reconcile, Spreadsheet, Inbox, FixTest, GitReport, BrowserForm, Research, Midway, Planted, Team,
    Meeting, Sales, Contacts, Rename, Expenses, FollowUp, Tickets, Export, Overdue, MonthEnd,
]  # fmt: skip
CHALLENGES = {kind.name: kind for kind in _KINDS}
