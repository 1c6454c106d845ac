"""A plan's dates and times against their ISO text: the right answer or an error, and never a silent miss."""

import copy
import json
import random
import subprocess
import sys
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from plan_driver import Driver

from langur.plan.pure import dates

IMPORTS = "from collections import OrderedDict\nfrom datetime import UTC, time\nfrom zoneinfo import ZoneInfo\n"


def value_of(plan, **options):
    driver = Driver(IMPORTS + plan, **options).run(None)
    assert not driver.error
    return driver.value


def error_of(plan):
    return Driver(IMPORTS + plan).run(None).error or ""


@pytest.mark.parametrize(
    "code",
    [
        "text == day and day == text and not text != day and day != other and other != day",
        "text in [day] and day in (text,) and text in {day} and day in {text} and other not in {day}",
        "{text: 1}[day] and {day: 1}.get(text) and {day: 1}.get(other) is None and Counter([text])[day]",
        "[other, text].index(day) == [day].count(text) == len({text} & {day}) == 1",
        "(1, text) in {(1, day)} and [{'a': text}] == [{'a': day}]",
        "text == day - timedelta(1) + timedelta(1) == day.replace(day=5) == datetime(2027, 1, 5, 3).date()",
        "'2027-01-05T10:00:00+01:00' == datetime(2027, 1, 5, 10, tzinfo=ZoneInfo('Europe/Paris')).astimezone(UTC)",
        "'2027-01-05T09:00:00Z' in {datetime.fromisoformat('2027-01-05T10:00+01:00')}",
        "'2027-01-05 10:00' == datetime.strptime('5.1.27 10', '%d.%m.%y %H') == datetime.combine(day, time(10))",
        "'P2D' == day - date(2027, 1, 3) == abs(-timedelta(1) * 4 / 2) and 'PT1H' != timedelta(1) + timedelta(1)",
        "'10:00:00' == datetime(2027, 1, 5, 10).time() and date.today() == '2026-01-15' == datetime.now().date()",
    ],
)
def test_iso_text_equals_the_date_that_it_spells(code):
    plan = f"text, other, day = '2027-01-05', '2027-01-06', date(2027, 1, 5)\nreturn bool({code})"
    assert value_of(plan) is True


@pytest.mark.parametrize(
    "code",
    [
        "'2027-01-05T10:00:00' == date(2027, 1, 5)",
        "'2027-01-05' != datetime(2027, 1, 5)",
        "'2027-01-05T10:00:00Z' in [datetime(2027, 1, 5, 10)]",
        "'2027-01-05T10:00:00+01:00' in {datetime(2027, 1, 5, 9, tzinfo=UTC)}",
        "date(2027, 1, 5) in {'2027-01-05T10:00:00'}",
        "[{'2027-01-05 10:00': 1}.get(m) for m in [datetime(2027, 1, 5, 10)]]",
        "(1, datetime(2027, 1, 5, 10)) in {(1, '2027-01-05 10:00'): 1}.keys()",
        "{'2027-01-05 10:00'} - {datetime(2027, 1, 5, 10)}",
        "'2027-01-05' < date(2027, 1, 6)",
    ],
)
def test_iso_text_that_cannot_be_compared_rightly_is_an_error(code):
    assert error_of(code).startswith("TypeError")


SPELLINGS = [
    ("'2027-01-05T10:00:00+01:00'", "datetime(2027, 1, 5, 9, tzinfo=UTC)"),
    ("'2027-01-05 10:00'", "datetime(2027, 1, 5, 10)"),
    ("'10:00'", "datetime(2027, 1, 5, 10).time()"),
    ("'PT36H'", "(datetime(2027, 1, 5, 12) - datetime(2027, 1, 4))"),
    ("(1, ('x', '2027-01-05 10:00'))", "(1, ('x', datetime(2027, 1, 5, 10)))"),
]
# `d` and `s` hold `a`, after many keys of other types.
OTHER_KEYS = "d = dict.fromkeys([*range(40), 'none', None, (1, 2), a], 1)\ns = set(d)\n"
USES = """
Counter([a])[b]
(Counter([a]) + Counter([a]))[b]
Counter([a]) - Counter([b])
Counter([a, b])
defaultdict(int, {a: 1}).copy()[b]
{a: 1}.keys() & {b: 1}.keys()
{a: 1}.keys() - [b]
{a} - {b: 1}.keys()
{a: 1}.keys() <= {b}
{a: 1}.items() ^ {b: 1}.items()
{a} == {b}
[{a}] != [{b}]
{a: 1} == {b: 1}
[{'k': {a: 1}}] != [{'k': {b: 1}}]
{a: 1}.pop(b, 0)
{a: 1}.setdefault(b, 0)
{a}.discard(b)
{a}.difference_update([b])
b in d
b not in s
b in frozenset(s)
b in d.keys()
(b, 1) in d.items()
{b: 1} in [{a: 1}]
d.get(b)
d[b] = 2
n, d[b] = 1, 2
d[b] = d.pop(0)
d[d.pop(0) and b] = 2
for n in [1]: d[b] = n
for d[b] in [1]: pass
[n for n in [1] if b in d]
d.update([(b, 2)])
d |= {b: 2}
d | {b: 2}
{**d, b: 2}
{key: 1 for key in (a, b)}
dict(zip([a, b], [1, 2]))
dict.fromkeys([a, b])
OrderedDict([(a, 1), (b, 2)])
Counter(d).update([b])
Counter(d).subtract([b])
{a, b}
s.add(b)
s |= {b}
s.update(key for key in [b])
s.isdisjoint(iter([b]))
set().union([a], [b])
{b} & s
"""


@pytest.mark.parametrize("code", USES.strip().splitlines())
def test_a_time_in_another_spelling_is_never_missed_in_silence(code):
    for pair in SPELLINGS:
        for a, b in (pair, reversed(pair)):
            assert "fromisoformat" in error_of(f"a, b = {a}, {b}\n{OTHER_KEYS}{code}"), (a, b)


def test_the_first_time_that_a_run_stores_is_checked_too():
    assert "fromisoformat" in error_of("d = {'10:00': 1}\nd[time(10)] = 2")
    assert "fromisoformat" in error_of("s = {'10:00'}\ns.update([time(10)])")


def test_a_lookup_is_refused_exactly_while_the_other_kind_is_among_the_keys():
    generator = random.Random(0)
    keys = [f"'1{n}:00'" for n in range(3)] + [f"time(1{n})" for n in range(3)] + ["'none'", "7"]
    for _ in range(60):
        plan, held, is_refused = "d = {}\n", set(), False
        while not is_refused and plan.count("\n") < 12:
            key, use = generator.choice(keys), generator.choice(["d[{}] = 1", "d.get({})", "d.pop({}, 0)", "d.clear()"])
            plan += use.format(key) + "\n"
            is_refused = "{}" in use and any({key[:2], other[:2]} == {"'1", "ti"} for other in held)
            if use.endswith("= 1"):
                held.add(key)
            elif "get" not in use:
                held = held - {key} if "pop" in use else set()

        assert bool(error_of(plan)) == is_refused, plan


def test_times_and_text_that_cannot_be_taken_for_each_other_share_a_dict():
    plan = "d = {(time(9), '10:00'): 1, 'none': 2, date(2027, 1, 5): 3}\n"
    plan += "d[time(10), '11:00'] = d['2027-01-06'] = d['12:30 lunch'] = 4\nreturn len(d)"
    assert value_of(plan) == 6


def test_containers_of_a_time_and_of_its_iso_text_are_equal():
    plan = "a, b = datetime(2027, 1, 5, 10), '2027-01-05T10:00:00'\n"
    plan += "return [{a} == {b}, {a: 1} == {b: 1}, {a: 1}.keys() == {b}, Counter([a])[b] == 1]"
    assert value_of(plan) == [True] * 4


@pytest.mark.parametrize("value", [date(2027, 1, 5), datetime(2026, 10, 25, 2, fold=1), datetime.min.time()])
def test_a_copy_of_a_plans_date_is_pythons_own(value):
    made = copy.copy(dates.adopt(value))
    assert (type(made), repr(made)) == (type(value), repr(value))


@pytest.mark.slow
def test_local_times_follow_summer_time_as_cpythons_do():
    stamps = [1774745000 + 1800 * n for n in range(4)] + [1792886400 + 1800 * n for n in range(5)]
    code = (
        f"[repr((m, m.timestamp(), m.astimezone(), m.astimezone(UTC), m.astimezone() + timedelta(180))) for m in "
        f"[datetime.fromtimestamp(s) for s in {stamps}] + [datetime(2026, 1, 1), datetime(2026, 7, 1)]]"
    )
    program = f"from datetime import *; import json; print(json.dumps({code}))"
    printed = subprocess.check_output([sys.executable, "-c", program], env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})
    now = datetime(2026, 1, 15, tzinfo=ZoneInfo("Europe/Berlin"))
    assert value_of(f"return {code}", now=now) == json.loads(printed)
