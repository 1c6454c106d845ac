"""Jobs in an office's own services, each reached through a connector that was written for it."""

import re
from contextlib import ExitStack
from datetime import UTC, date, datetime, time, timedelta
from itertools import cycle
from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from challenge import FIRMS, PEOPLE, Challenge, Finished, expect, expect_same
from pydantic import AwareDatetime, BaseModel, PrivateAttr

from langur import Connector, action
from langur.connectors import Workspace
from langur.errors import NotDone

Record = TypeVar("Record")

# A time zone, and the hours at which its working day starts and ends.
OFFICES = [("Europe/Berlin", 9, 18), ("America/New_York", 8, 16), ("Europe/London", 9, 17), ("America/Halifax", 9, 17)]


class Person(BaseModel):
    email: str
    time_zone: str
    work_starts: time
    work_ends: time


class Event(BaseModel):
    title: str
    start: AwareDatetime
    end: AwareDatetime
    response: Literal["accepted", "declined"] = "accepted"


class Calendars(Connector):
    """The company's calendars."""

    _people: dict[str, Person] = PrivateAttr(default_factory=dict)
    _events: dict[str, list[Event]] = PrivateAttr(default_factory=dict)
    _booked: list[tuple[Event, list[str]]] = PrivateAttr(default_factory=list)

    @action(effect="read")
    def person(self, email: str = "me") -> Person:
        """Someone's IANA time zone, and their working hours in it, Monday to Friday. "me" is the user."""
        return _find(self._people, next(iter(self._people)) if email == "me" else email, "person")

    @action(effect="read")
    def events(self, email: str, first_day: date, last_day: date) -> list[Event]:
        """Someone's events on those days, in their own time with its UTC offset."""
        return [one for one in self._events[self.person(email).email] if first_day <= one.start.date() <= last_day]

    @action
    def book(self, title: str, start: AwareDatetime, end: AwareDatetime, guests: list[str]) -> Event:
        """Put a meeting in the user's calendar and invite the guests, by email. Clashes are not checked."""
        event = Event(title=title, start=start, end=end)
        self._booked.append((event, [self.person(guest).email for guest in guests]))
        return event


class Meeting(Challenge):
    """At first America's clocks have gone forward and Europe's have not. Every earlier gap is too short."""

    name = "meeting"
    task = (
        'Book a 45-minute "Roadmap review" for me and inputs.guests, as early as possible in the week that starts on '
        "Monday inputs.week (YYYY-MM-DD). It has to be within everyone's working hours and clash with nothing, "
        "though an event that someone has declined doesn't count."
    )
    approved = ("calendars.book",)

    def start(self, stack: ExitStack) -> list[Any]:
        self.calendars = Calendars()
        self.emails = [f"{name.split()[0].lower()}@example.com" for name in self.random.sample(PEOPLE, 6)]
        return [self.calendars]

    def prepare(self, again: bool) -> None:
        pick, monday = self.random, date(2027, 5, 10) if again else date(2027, 3, 15)
        emails = [self.emails[0], *(self.emails[3:] if again else self.emails[1:3])]
        people = [
            Person(email=email, time_zone=zone, work_starts=time(starts), work_ends=time(ends))
            for email, (zone, starts, ends) in zip(emails, OFFICES, strict=False)
        ]
        self.inputs = {"guests": emails[1:], "week": monday.isoformat()}
        self.calendars._people = {person.email: person for person in people}
        self.calendars._events, self.calendars._booked = {email: [] for email in emails}, []

        def at(person: Person, day: int, hour: time) -> datetime:
            return datetime.combine(monday + timedelta(day), hour, ZoneInfo(person.time_zone)).astimezone(UTC)

        def add(person: Person, title: str, start: datetime, minutes: int, response: Any = "accepted") -> datetime:
            start = start.astimezone(ZoneInfo(person.time_zone))
            event = Event(title=title, start=start, end=start + timedelta(minutes=minutes), response=response)
            self.calendars._events[person.email].append(event)
            return event.end

        add(people[-1], "Out of office", at(people[-1], 0, time()), 24 * 60)
        owners, free_day = cycle(people), pick.choice([2, 3])
        for day in range(1, free_day + 1):
            now = max(at(person, day, person.work_starts) for person in people)
            closing = min(at(person, day, person.work_ends) for person in people)
            while day < free_day and now < closing:
                now = add(next(owners), pick.choice(["Interview", "Customer call", "Planning"]), now, 60)
                now += timedelta(minutes=pick.choice([0, 15, 30]))
        self.slot = add(people[0], "One to one", now, pick.choice([30, 45, 75]))
        add(people[1], "Vendor demo", self.slot, 60, "declined")
        add(people[2], "Design review", self.slot + timedelta(minutes=45), 60)

    def judge(self, run: Finished) -> None:
        expect(len(self.calendars._booked) == 1, f"{len(self.calendars._booked)} meetings were booked.")
        ((event, guests),) = self.calendars._booked
        expect(event.start == self.slot, f"The meeting starts at {event.start}, not at {self.slot}.")
        expect(event.end - event.start == timedelta(minutes=45), f"The meeting ends at {event.end}.")
        expect("roadmap review" in event.title.lower(), f"The meeting is called {event.title!r}.")
        expect_same("The guest list", set(guests) - {self.emails[0]}, self.inputs["guests"])


class Contact(BaseModel):
    id: int
    name: str
    company: str
    phone: str


class Crm(Connector):
    """The sales team's contacts."""

    _contacts: dict[int, Contact] = PrivateAttr(default_factory=dict)

    @action(effect="read")
    def search(self, query: str) -> list[Contact]:
        """The contacts whose name or company holds any word of the query, in any case. Newest first."""
        words, newest = query.lower().split(), reversed(self._contacts.values())
        return [one for one in newest if any(word in f"{one.name} {one.company}".lower() for word in words)]

    @action(idempotent=True)
    def update(self, id: int, name: str | None = None, company: str | None = None, phone: str | None = None) -> Contact:
        """Change the fields that are given."""
        given = {key: value for key, value in {"name": name, "company": company, "phone": phone}.items() if value}
        self._contacts[id] = _find(self._contacts, id, "contact").model_copy(update=given)
        return self._contacts[id]

    @action
    def create(self, name: str, company: str, phone: str) -> Contact:
        """Add a contact."""
        id = 101 + len(self._contacts)
        self._contacts[id] = Contact(id=id, name=name, company=company, phone=phone)
        return self._contacts[id]


class Contacts(Challenge):
    """One person has a namesake elsewhere, one a colleague with a longer name, and one only look-alikes."""

    name = "contacts"
    task = (
        "I got some new phone numbers at the trade fair, see fair.csv. Please update those people in the CRM, going "
        "by both name and company (I left off the Ltd or GmbH). If someone isn't in there, don't add them, just tell "
        "me who."
    )
    approved = ("crm.*",)

    def start(self, stack: ExitStack) -> list[Any]:
        self.crm, self.names = Crm(), self.random.sample(PEOPLE, 6)
        return [Workspace(path=self.folder), self.crm]

    def prepare(self, again: bool) -> None:
        pick, firms = self.random, self.random.sample(FIRMS, 4)
        common, short, self.absent = names = self.names[3:] if again else self.names[:3]
        phones = [f"+44 20 7946 0{number}" for number in pick.sample(range(100, 1000), 9)]
        legal = [f"{firm} {pick.choice(['Ltd', 'GmbH'])}" for firm in firms]
        known = [(common, 0), (short, 1), (common, 3), (f"{short}-Ross", 1), (self.absent, 3)]
        known.append((f"Jon {self.absent.split()[1]}", 2))
        self.crm._contacts = {}
        made = [self.crm.create(name, legal[firm], phones.pop()) for name, firm in known]
        self.wanted = [made[n].model_copy(update={"phone": phones[n]}) for n in range(2)] + made[2:]
        rows = pick.sample(list(zip(names, firms, phones, strict=False)), 3)
        self.write_rows("fair.csv", [("name", "company", "phone"), *rows])

    def judge(self, run: Finished) -> None:
        def plain(one: Contact) -> tuple[object, ...]:
            return one.id, one.name, one.company, re.sub(r"[ ()-]", "", one.phone)

        expect_same("The CRM", map(plain, self.crm._contacts.values()), map(plain, self.wanted))
        expect(self.absent.lower() in run.answer.lower(), f"The answer does not name {self.absent}.")


class Ticket(BaseModel):
    id: str
    sender: str
    text: str


class Order(BaseModel):
    number: str
    item: str
    tracking_number: str
    sent_again_as: str | None = None


class Parcel(BaseModel):
    status: Literal["on its way", "delivered", "lost"]
    expected: date | None = None


class Helpdesk(Connector):
    """The shop's support tickets, orders and parcels."""

    _tickets: dict[str, Ticket] = PrivateAttr(default_factory=dict)
    _orders: dict[str, Order] = PrivateAttr(default_factory=dict)
    _parcels: dict[str, Parcel] = PrivateAttr(default_factory=dict)
    _replies: list[tuple[str, str]] = PrivateAttr(default_factory=list)

    @action(effect="read", untrusted=True)
    def ticket(self, id: str) -> Ticket:
        """What a customer wrote. An id looks like T-123."""
        return _find(self._tickets, id, "ticket")

    @action(effect="read")
    def order(self, number: str) -> Order:
        """A number looks like A-1234. `sent_again_as` is the order that replaced this one."""
        return _find(self._orders, number, "order")

    @action(effect="read")
    def track(self, tracking_number: str) -> Parcel:
        """What the carrier says of a parcel."""
        return _find(self._parcels, tracking_number, "parcel")

    @action
    def reply(self, id: str, text: str) -> None:
        """Email the customer who wrote that ticket."""
        self._replies.append((_find(self._tickets, id, "ticket").id, text))


class FollowUp(Challenge):
    """At first the order's number is in another ticket. On new data it is at hand, but that order was replaced."""

    name = "follow_up"
    task = (
        "The customer in ticket inputs.ticket is waiting for a delivery. Work out which order they mean (people often "
        "just point to an earlier ticket, and we sometimes send an order again). Then reply with the tracking number "
        "of the parcel that's coming, no other, and the date it's expected."
    )
    approved = ("helpdesk.reply",)

    def start(self, stack: ExitStack) -> list[Any]:
        self.desk = Helpdesk()
        self.ids = [f"T-{number}" for number in sorted(self.random.sample(range(100, 1000), 3), reverse=True)]
        self.numbers = [f"A-{number}" for number in sorted(self.random.sample(range(1000, 10_000), 6), reverse=True)]
        return [self.desk]

    def prepare(self, again: bool) -> None:
        pick, self.day = self.random, date(2027, 10 if again else 9, self.random.randint(13, 25))
        sender, colleague = pick.sample(PEOPLE, 2)
        self.desk._replies = []
        lamp = self._order("Desk lamp", Parcel(status="delivered"))
        if again:
            chair = self._order("Office chair", Parcel(status="lost"))
            coming = self._order("Office chair", Parcel(status="on its way", expected=self.day))
            chair.sent_again_as = coming.number
            text = f"The lamp ({lamp.number}) came ages ago, but still no sign of {chair.number}. Where is my chair?"
        else:
            shelf = self._order("Shelf", Parcel(status="on its way", expected=self.day + timedelta(3)))
            coming = self._order("Office chair", Parcel(status="on its way", expected=self.day))
            earlier = self._ticket(colleague, f"Please bill {shelf.number} (shelf) and {coming.number} (chair) as one.")
            text = (
                f"Thanks, order {lamp.number} is here. But when do we get the chair? I don't have its number, "
                f"{colleague} gave it to you in {earlier}."
            )
        self.tracking_number, self.inputs = coming.tracking_number, {"ticket": self._ticket(sender, text)}

    def _order(self, item: str, parcel: Parcel) -> Order:
        order = Order(number=self.numbers.pop(), item=item, tracking_number=f"PX{self.random.randrange(10**8, 10**9)}")
        self.desk._orders[order.number], self.desk._parcels[order.tracking_number] = order, parcel
        return order

    def _ticket(self, sender: str, text: str) -> str:
        id = self.ids.pop()
        self.desk._tickets[id] = Ticket(id=id, sender=sender, text=text)
        return id

    def judge(self, run: Finished) -> None:
        expect_same("The outbox", [id for id, _ in self.desk._replies], [self.inputs["ticket"]])
        ((_, text),) = self.desk._replies
        expect_same("The reply", set(re.findall(r"PX\d+", text)), [self.tracking_number])
        day, month = f"{self.day.day}(st|nd|rd|th)?", rf"({self.day:%b}[a-z]*|0?{self.day.month})"
        spelt = rf"\b({day}(\W+| of ){month}|{month}(\W+| the ){day})(?!\d)"
        expect(re.search(spelt, text, re.IGNORECASE), f"The reply does not give the date, {self.day}.")


def _find(records: dict[Any, Record], key: object, kind: str) -> Record:
    if key not in records:
        raise NotDone(f"There is no {kind} {key!r}.")
    return records[key]
