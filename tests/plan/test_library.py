"""The library gives what CPython gives, stays within bounds, and keeps plan order where it shares objects."""

import json
import random
import textwrap
import warnings
from collections import defaultdict
from decimal import Decimal

import pytest
from plan_driver import Driver
from world import PROVIDED, World, plain

from langur import Langur
from langur.errors import RunFailed

IMPORTS = """\
import calendar, copy, difflib, heapq, html, itertools, operator, os.path, statistics, string, textwrap, unicodedata
import urllib.parse
from collections import OrderedDict
from datetime import UTC, time, timezone
from functools import reduce
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from pathlib import PurePosixPath as Path
from zoneinfo import ZoneInfo
os.sep
"""
ACTIONS = World().actions()


def by_cpython(plan):
    world = World()
    names = PROVIDED | {"defaultdict": defaultdict} | {name: getattr(world, name) for name in World.EFFECTS}
    exec("def plan():\n" + textwrap.indent(IMPORTS + plan, " "), names)
    return plain(names["plan"]()), world.notes


def by_langur(plan, pick=lambda calls: 0, **options):
    world = World()
    driver = Driver(IMPORTS + plan, ACTIONS, **options)
    driver.run(lambda call: getattr(world, call.site.action)(**call.arguments), pick)
    return plain(driver.value), world.notes


def error_of(code):
    return Driver(f"{IMPORTS}return {code}").run(None).error


EXPRESSIONS = """
defaultdict(list, {'a': [1]})['b'], defaultdict(int), defaultdict(set, a={1}), isinstance(defaultdict(int), dict)
OrderedDict(a=1, b=2).popitem(last=False), list(OrderedDict.fromkeys('aba').items()), type(defaultdict()) is dict
[f([1, 2, 2, 9]) for f in (statistics.mean, statistics.median, statistics.mode, statistics.stdev, statistics.fmean)]
statistics.mean(Decimal(n) / 4 for n in range(4)), statistics.quantiles(range(9), n=3), statistics.multimode('aab')
statistics.correlation([1, 2, 4], [2, 4, 7]), statistics.linear_regression([1, 2], [3, 5]).slope
list(chain([1], 'ab')), list(chain.from_iterable([[1], [2]])), list(itertools.islice(itertools.count(5, 2), 1, 4))
[(k, list(g)) for k, g in groupby('aabca')], [(k, len(list(g))) for k, g in groupby(range(7), key=lambda n: n // 3)]
list(itertools.product('ab', repeat=2)), list(itertools.combinations(range(4), 3)), list(itertools.permutations('abc'))
list(itertools.accumulate([[1], [2]])), list(itertools.accumulate([3, 1, 4], max, initial=2))
list(itertools.zip_longest('ab', [1], fillvalue=0)), list(itertools.pairwise('abc')), list(itertools.repeat(1, 2))
list(zip('abc', itertools.cycle([1, 2]))), list(itertools.starmap(pow, [(2, 3)]))
list(itertools.compress('ab', [0, 1]))
[list(f(lambda n: n < 2, [1, 2, 1])) for f in (itertools.takewhile, itertools.dropwhile, itertools.filterfalse)]
sorted([{'a': 1, 'b': 2}, {'a': 1, 'b': 1}], key=itemgetter('a', 'b')), attrgetter('year', 'day')(date(2024, 5, 6))
reduce(operator.add, [[1], [2]], []), reduce(operator.mul, [2, 3]), reduce(operator.or_, [{2}, {1}])
heapq.nlargest(2, ['a', 'bb', 'cc', 'd'], key=len), heapq.nsmallest(2, [3, 1, 2]), heapq.nsmallest(-1, [1])
sorted(['b', 'a', 'cc'], key=len, reverse=True), max(['a', 'b'], key=len), min([], default=0), max(1, 2.5), min(3, 1, 2)
difflib.get_close_matches('appel', ['ape', 'apple', 'x' * 300]), difflib.SequenceMatcher(None, 'abcd', 'bcde').ratio()
difflib.SequenceMatcher(a='ab' * 150, b='ba' * 20).get_opcodes()
list(difflib.unified_diff(['a', 'b'], ['a', 'c'], n=0))
calendar.monthrange(2024, 2)[1], calendar.isleap(2100), calendar.month_name[3], list(calendar.day_abbr)
calendar.monthcalendar(2027, 2), calendar.weekday(2027, 1, 2) == calendar.SATURDAY, list(calendar.month_abbr)
datetime(2026, 7, 1, 12, tzinfo=UTC).astimezone(ZoneInfo('Asia/Tokyo')), ZoneInfo('Europe/Berlin').key
(datetime(2026, 3, 28, 12, tzinfo=ZoneInfo('Europe/Berlin')) + timedelta(days=1)).isoformat()
date(2024, 1, 2), datetime(2024, 1, 2, 3).date(), time(1, 2), datetime.min, type(date.max) is date, date
date(2024, 1, 2) == datetime(2024, 1, 2), datetime(2024, 1, 2) != date(2024, 1, 2)
date(2024, 1, 2) in ('', None, 'n/a')
len({datetime(2024, 1, 1, 9, tzinfo=ZoneInfo('Asia/Tokyo')), datetime(2024, 1, 1, tzinfo=UTC)})
urllib.parse.urlparse('https://u@a.example:81/p;q?x=1#f'), urllib.parse.urlsplit('https://A.example/p').hostname
urllib.parse.urlencode({'a': [1, 2], 'é': 'b c'}, doseq=True), urllib.parse.parse_qs('a=1&a=2')
urllib.parse.quote('a b/é')
urllib.parse.urljoin('https://a.example/b/c', '../d?e'), urllib.parse.unquote_plus('a+%C3%A9')
os.path.join('a', '/b', 'c.txt'), os.path.splitext('a/b.tar.gz'), os.path.split('a/b'), os.path.normpath('a/../b/.')
os.path.relpath('a/b/c', 'a/d'), os.path.relpath('/a', '/b'), os.path.commonpath(['a/b', 'a/c'])
os.path.basename('a/b')
str(Path('a') / 'b.tar.gz'), Path('a/b.tar.gz').suffixes, Path('a/b.c').with_suffix('.d').name
Path('a/b').parents[0].parts
Path('a/b.csv').match('*.csv'), f"{Path('a/b/c').relative_to('a')}", isinstance('a' / Path('b'), Path)
string.ascii_uppercase[:3], string.capwords('a  b'), html.unescape('&amp;'), html.escape('<"'), textwrap.dedent('  a')
textwrap.wrap('aa bb cc', 5), textwrap.fill('aa bb', width=2), textwrap.shorten('aa bb cc dd', 9)
textwrap.indent('a', '>')
unicodedata.normalize('NFKD', 'é').encode('ascii', 'ignore').decode(), unicodedata.category('a')
list(map(dict.get, [{'a': 1}, {}], 'aa')), dict.get({}, 1, 2), list(map(str.strip, [' a'])), set.union({2}, {1})
copy.copy({2, 1}), copy.deepcopy({'a': ([1], {2}), 'b': Counter('a'), 'c': date(2024, 1, 1)})
json.dumps([Decimal('1.10'), date(2024, 1, 2)], default=str), json.dumps({'a': [1, None]}, indent=1)
[type(v).__name__ for v in (1, {1}, date.min, None, ValueError(), Decimal(1))], ValueError('a', 1).args, type({1})
[f'{v}|{v!r:>9}|{v!s:.2}|{1234.5:,.1f}|{v!a}' for v in (1, 'é', [1], None, {1}, Decimal('1.0'), date(2024, 1, 2))]
['{} {!r:>9} {v}'.format(v, v, v=v) + '%s %r' % (v, v) for v in (1, 'é', [1], {1}, Decimal('1.0'), date(2024, 1, 2))]
'{:,.2f} {:%d.%m.} {:{}}'.format(Decimal(1234), date(2024, 1, 2), 1, 3), '%(a)s' % {'a': 1}, '%*d %5.1f%%' % (3, 1, 2)
[(a + b, a * 2, a == b, a < b, a in [b], a != b, a is b) for a, b in [(1, 2.5), ('a', 'a'), ([1], [2]), ((1,), (1,))]]
[(a - b, a | b, a ^ b, a & b) for a, b in [({3, 1}, {1, 2}), (6, 3), ({1: 0, 2: 0}.keys(), {1})]]
[(isinstance(v, (int, set)), isinstance(v, date), isinstance(v, str | None)) for v in (1, {1}, datetime.min, None)]
[x for x in parallel([1, 2])], [n in {1, 2} for n in (1, 3)], [n % 2 for n in (1, 2.5)], [t % 1 for t in ['%d']]
"""


@pytest.mark.parametrize("code", EXPRESSIONS.strip().splitlines())
def test_an_expression_gives_cpythons_value(code):
    for plan in (f"return repr(({code}))", f"for _ in [1]:\n    shown = repr(({code}))\nreturn shown"):
        assert by_langur(plan) == by_cpython(plan)


# In each, a line with no call would run too early if the compiler missed that it shares an object with one before it.
SHARING = [
    "d = defaultdict(list)\nx = d[same('a')]\nreturn list(d)",
    "d = defaultdict(int)\nx = [same(1), len(d)]\ny = d['a']\nn = same(0) + len(d)\nz = d['b']\nreturn [x, n]",
    "d = defaultdict(list)\nd['a'].append(same(1))\nreturn len(d['a'])",
    "d = defaultdict(lambda: defaultdict(int))\ninner = d['a']\nx = inner[same('b')]\nreturn list(inner)",
    "d = defaultdict(int)\nx = sorted(same('ab'), key=lambda k: d[k])\nreturn len(d)",
    "d = defaultdict(int)\nx = '{0[a]}{1}'.format(d, same(1))\nreturn len(d)",
    "d = defaultdict(int)\nkeys = map(lambda k: d[k], 'ab')\nx = same([]) + list(keys)\nreturn len(d)",
    *(
        f"d = defaultdict(int)\ne = {made}\nx = e[same('a')]\nreturn len(e)"
        for made in ("d.copy()", "copy.copy(d)", "d | {}", "copy.deepcopy([d])[0]", "(lambda: d.copy())()")
    ),
    "n = itertools.count()\nids = defaultdict(lambda: next(n))\na = ids[same('a')]\nreturn [a, next(n)]",
    "shared = []\nd = defaultdict(lambda: shared)\nd[1].append(same(1))\nreturn len(shared)",
    *(
        f"row = []\nrows = [row]\n{reached}.append(same(1))\nreturn len(row)"
        for reached in (
            "next(chain(rows))",
            "next(chain.from_iterable([rows]))",
            "next(itertools.repeat(row))",
            "next(itertools.zip_longest([], [1], fillvalue=row))[0]",
            "next(itertools.product(rows))[0]",
            "next(itertools.accumulate([], initial=row))",
            "next(next(groupby(rows))[1])",
            "next(groupby(rows))[0]",
            "reduce(lambda a, b: b, rows, 0)",
            "itemgetter(0)(rows)",
            "dict.get({'a': row}, 'a')",
            "list(map(dict.get, [{'a': row}], 'a'))[0]",
            "copy.copy(rows)[0]",
            "heapq.nlargest(1, rows)[0]",
            "statistics.median(rows)",
            "OrderedDict(a=row).popitem()[1]",
            "ValueError(row).args[0]",
            "re.match('(?P<a>x)?', '').groupdict(row)['a']",
        )
    ),
    "a = []\nb = copy.deepcopy([a, [a]])\nb[0].append(same(1))\nreturn [len(b[1][0]), a]",
    "groups = groupby('aab')\nk, g = next(groups)\nx = same([]) + list(g)\nreturn [x, next(groups)[0]]",
    "return [[k, same(1), len(list(g)) + same(0)] for k, g in groupby('aabccc')]",
    "m = itertools\nit = m.chain('abc')\nx = same('') + next(it)\nreturn [x, next(it)]",
    "f = lambda s: [iter(s)]\nit = f('abc')[0]\nx = same('') + next(it)\nreturn [x, next(it)]",
    "d = {}\nviews = list(map(dict.keys, [d]))\nd[same('a')] = 1\nreturn len(views[0])",
    "s = Path('a.b').suffixes\ns.append(same(1))\nreturn len(s)",
    "d = OrderedDict(a=1, b=2)\nd.move_to_end(same('a'))\nreturn list(d)",
    "return statistics.mean(same(n) for n in [1, 2])",
]


@pytest.mark.parametrize("plan", SHARING)
def test_code_that_shares_an_object_through_the_library_keeps_its_order(plan):
    for pick in (lambda calls: 0, lambda calls: -1):
        assert by_langur(plan, pick) == by_cpython(plan)


@pytest.mark.parametrize(
    "plan",
    [
        "g = defaultdict(list)\nfor n in [1, 2, 3]:\n    g[same(n)].append(n)",
        "g = defaultdict(list, a=[1], b=[2], c=[3])\nout = {}\nfor k, v in g.items():\n    out[k] = same(v)",
        "out = []\nfor k, g in groupby('aabc'):\n    out.append(same(list(g)))",
        "out = []\nfor part in itertools.batched('abcde', 2):\n    out += same(part)",
        "t = {'a': []}\nfor n in [1, 2, 3]:\n    row = copy.deepcopy(t)\n    row['n'] = same(row)",
    ],
)
def test_the_usual_loops_over_the_library_still_overlap(plan):
    assert len(Driver(IMPORTS + plan, ACTIONS).ready()) == 3


def test_a_module_in_a_variable_is_never_taken_for_a_value_with_a_method_of_the_same_name():
    assert "cannot be reached through a variable" in error_of("[m.add([1], [2]) for m in [operator]]")
    assert "cannot be reached through a variable" in error_of("[t.get({}, 1) for t in [dict]]")


def test_a_pattern_finds_what_re_finds_in_any_script():
    generator = random.Random(0)
    parts = [r"\w", r"\W", r"\s", r"\S", r"\d", r"\b", r"\B", "é", "{id}", r"(?:a|\W)"]
    parts += [r"[\w.]", r"[^\W\d]", r"[\s\S]", r"[^\s]", r"[\W_]", r"[]\S^]", r"[a\W-]", "[[:alpha:]]"]
    cases = [
        (
            generator.choice(["", "", "(?i)", "(?a)"])
            + "".join(f"(?:{part}){generator.choice(['', '+'])}" for part in generator.choices(parts, k=2)),
            "".join(generator.choices(generator.choice(["a1 _.]^-\x1c\n", "a1 _é²½e\u0301\u093eक‿\xa0\x1f٣Ⅳ"]), k=12)),
        )
        for _ in range(300)
    ]
    plan = f"return [re.findall(pattern, text) for pattern, text in {cases!r}]"

    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of [[
        assert by_langur(plan) == by_cpython(plan)


def test_json_writes_a_decimal_with_all_its_digits():
    choose = random.Random(0).choice
    for _ in range(30):
        value = {
            choose(["#", '"#"', "a"]): [choose(["#", "##", "", Decimal("0.1234567890123456789012")]) for _ in "abc"]
        }
        written, _ = by_langur(f"return json.dumps({value!r}, indent={choose([None, 1])})")
        assert json.loads(written, parse_float=Decimal) == value
    assert error_of("json.dumps(Decimal('NaN'))") == "TypeError: Object of type Decimal is not JSON serializable"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("[r['nam'] for r in [{'name': 1}]]", "no field 'nam' among ['name']"),
        ("sorted([{'name': 1}], key=lambda r: r.nam)", "no field 'nam' among ['name']"),
        ("[x for x in [r['nam'] for r in [{'name': 1}]]]", "no field 'nam' among ['name']"),
        ("[v.strip() for v in [None]]", "'NoneType' object has no attribute 'strip'"),
        ("Decimal('1,5')", "InvalidOperation: '1,5' is not a number"),
        ("ZoneInfo('localtime')", "No time zone"),
        ("os.path.relpath('a', '/b')", "no working folder"),
        ("str(defaultdict(lambda: 1))", "has no text"),
        ("[f'{f}' for f in [lambda: 1]]", "has no text"),
        ("attrgetter('__class__')(1)", "no attribute '__class__'"),
        ("reduce(lambda it, _: map(str, it), range(5000), 'a')", "RecursionError"),
    ],
)
def test_an_error_names_its_cause(code, words):
    assert words in error_of(code)


@pytest.mark.parametrize(
    "code",
    [
        "sum(itertools.count())",
        "any(itertools.islice(itertools.repeat(0), 10 ** 15, None))",
        "itertools.product('a', repeat=10 ** 10)",
        "itertools.combinations('a', 10 ** 10)",
        "list(itertools.accumulate(range(99), lambda a, _: a + a, initial='a'))",
        "statistics.quantiles([1, 2], n=10 ** 10)",
        "statistics.mode([reduce(lambda t, _: (t, t), range(60), 1)])",
        "sorted([reduce(lambda t, _: [t, t], range(60), 1) for _ in 'ab'], key=lambda t: (1, t))",
        "copy.deepcopy(reduce(lambda t, _: [t, t], range(60), 1))",
        "difflib.SequenceMatcher(None, 'ab' * 20000, 'ba' * 20000, False).ratio()",
        "textwrap.wrap('a' * 10 ** 7, 1)",
        "textwrap.indent('a\\n' * 10 ** 5, ' ' * 10 ** 5)",
        "reduce(lambda s, _: f'{s}{s}', range(99), 'a')",
        "reduce(lambda s, _: os.path.join(s, s), range(99), 'a')",
        "[f'{n:>9999999999}' for n in [1]]",
        "'{:>9999999999}'.format(1)",
        "'{:>{}}'.format(1, 10 ** 10)",
        "'%*d' % (10 ** 10, 1)",
        "reduce(lambda s, _: '{0}{0}'.format(s), range(99), 'a')",
        "reduce(lambda s, _: '%s%s' % (s, s), range(99), 'a')",
    ],
)
def test_a_runaway_use_of_the_library_is_stopped(code, monkeypatch):
    monkeypatch.setattr("langur.workers.execute.meter.SECONDS", 0.05)
    with pytest.raises(RunFailed, match="past a limit"):
        Langur(plan=f"{IMPORTS}x = {code}").run()
