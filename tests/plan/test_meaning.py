"""Plans mean what Python makes of them, or are refused before anything runs."""

import decimal
import subprocess
import sys
import time
from decimal import Decimal

import pytest
from world import World, by_cpython, by_langur

from langur import Langur, Signal, action
from langur.data.schemas import describe
from langur.errors import PlanError, RunFailed
from langur.testing import ScriptedModel

SAME = [
    "a = []\nd = {(lambda: a): 1}\nfor f in d:\n    f().append(same(1))\nreturn a",
    "a, d = [], {}\nd[(1, lambda: a)] = 1\nfor _, f in d:\n    f().append(same(1))\nreturn a",
    "return [round(same(1234), -2), pow(3, same(200), 7), 1 << same(70), math.comb(9, 4), math.lcm(4, 6)]",
    "return [type(same(1)) is int, isinstance(same(1), (str, float)), same(None) is None, [1] == same([1])]",
    "return [same('ab').zfill(4), 'a\\tb'.expandtabs(2), 'abc'.translate({97: 'x'}), 'é'.encode().decode()]",
    "return [re.split(',', same('a,b')), [m.span() for m in re.finditer('a', 'aba')], re.sub('a', lambda m: 'b', 'a')]",
    "return [json.dumps(same({'a': [1]}), indent=1), sorted(frozenset(same([2, 1]))), {x for x in same([1])} - {1}]",
    "a, b = same(1), note(2)\nrow = {'n': [a]}\nrow['n'][0:1] += [same(b)]\ndel row['n'][0]\nreturn row",
    "a = []\na.extend(same(x) for x in [1, 1, 2] if x not in a)\nreturn a",
    "return [re.sub('/{d}', 'X', 'a/{d}'), re.findall('{id}|b{,2}c{2}', '/u/{id}bcc')]",
    "d = {'a': 1}\nreturn {**d, 'z': note(d.pop('a'))}",
    "d = {'a': 1}\nget = d.get\nd['b'] = same(2)\nreturn get('b')",
    "a = +Counter('ab')\na['a'] += same(1)\nb = []\nsum([], b).append(same(1))\nreturn [a, b]",
    "f = lambda s: (c for c in s)\nit = f('abc')\nreturn [[next(it) for _ in range(same(1))], next(it)]",
    "return min((note(x) for x in [1, 0, 2]), key=lambda v: 1 / v)",
    "import datetime\nfrom datetime import datetime\nreturn datetime(2020, 1, 1)",
    "x = people()\nx = (p for p in x if p['age'] > 30)\nreturn [f() for f in [lambda p=p: p['age'] for p in x]]",
    "s = {3, 1, 2}\ns.discard(1)\ns.add(0)\ns |= {4}\nreturn [s.pop(), list(s), isinstance(s, int | set | None)]",
    "return json.loads('[1.10]', parse_float=Decimal)[0].as_tuple().exponent",
    "m = math\nreturn m.floor(same(2.5))",
    "import json as j\nreturn j.loads(same('[1]'))",
    "a = [1]\nb = a\nb.append(same(2))\nreturn a",
    "everyone = people()\nfor p in everyone:\n    p['age'] += same(1)\nreturn everyone",
    "queue = [1]\nfor n in queue:\n    if n < 4:\n        queue.append(same(n + 1))\nreturn queue",
    "pairs = zip([1, 2], same([3, 4]))\nreturn [note(list(pairs)), list(pairs)]",
    "for n in (6 // v for v in [3, 2, 0, 1]):\n    note(n)",
    "return sum(note(v) for v in [1, 'a', 2])",
    "return {note(v): 1 for v in ['a', ['b'], 'c']}",
    "return [any(note(i) > 1 for i in range(5)), all(note(i) < 1 for i in range(5))]",
    "return next((p['name'] for p in people() for pet in p['pets'] if same(pet) == 'dog'), None)",
    "nothing = None\nnothing.append(note(1))",
    "if count():\n    x = 1\nreturn [x, note(1)]",
    "tidy = lambda text: text.strip().lower()\nreturn note(tidy(' A '))",
    "return [m[0] for text in same(['a1', 'b']) if (m := re.search(r'\\d', text))]",
    "return re.sub(r'(\\w)(\\d)', r'\\2\\1', same('a1 b2')) + re.sub('x*', '-', 'axb')",
    "import datetime\nreturn datetime.date(2024, 2, 28) + datetime.timedelta(days=same(2))",
    "from decimal import Decimal, ROUND_HALF_UP\nreturn Decimal('2.675').quantize(Decimal('.01'), ROUND_HALF_UP)",
    "return datetime.strptime(same('3 May 2024'), '%d %B %Y').strftime('%A %d.%m.%y')",
    "return Counter(pet for p in people() for pet in p['pets']).most_common()",
    "return ['{0[name]:>5}|{1:.1%}'.format(people()[0], .25), '%-4s|%03d' % ('a', 7), f'{3.14159:{same(7)}.2f}']",
    "first, *rest = same([1, 2, 3])\nreturn note(*[first]), note(**dict(value=rest))",
    "for n in [1, 2]:\n    if same(n) == 5:\n        break\nelse:\n    note('none')",
    "total = 0\nfor p in people():\n    if p['age'] > 50:\n        return total\n    total += p['age']",
    "out = []\nfor n in parallel(range(9)):\n    if same(n) % 3: continue\n    out.append(same(n))\nreturn out",
    "date = same('2024')\nsum = 1\nreturn [date, sum, sorted(map(str.upper, 'ba')), isinstance(date, (int, str))]",
    "row = people()[0]\ndel row['pets']\nreturn json.dumps(row, indent=1, sort_keys=True)",
    "money = lambda n, sign='$', **more: [f'{sign}{n}', more]\nreturn [money(same(1), sign='€'), money(n=2, x=3)]",
    "n = 5\nf = lambda n, k=n: [n + k for k in (lambda n: [n, k])(n=n * 2)]\nreturn [f(1), f(k=1, n=same(2))]",
    "a = []\nfirst = lambda rows: rows[0]\nfirst(rows=[a]).append(same(1))\nreturn len(a)",
    # The name of a handler's error is unbound afterwards, so the error never stands in for an item of that name.
    "for e in [1, 2]:\n    try:\n        odd(e)\n    except ValueError as e:\n        pass\n    note(f'{e}')",
    "for e in [1, 0]:\n    try:\n        1 / e\n    except Exception as e:\n        pass\n    x = str(e)\nreturn x",
    "e = 1\nfor n in [1, 0]:\n    try:\n        1 / n\n    except Exception as e:\n        break\nreturn str(e)",
    "e = 1\nfor n in [1, 2]:\n    try:\n        1 / n\n    except Exception as e:\n        break\nreturn e",
    "for e in [0, 1]:\n    try:\n        1 / e\n    except Exception as e:\n        x = e\nreturn [e, str(x)]",
    "import calendar\nhead = ['Name'] + calendar.month_abbr[1:3]\nd = calendar.day_abbr[5:]\nd.append(same('x'))\n"
    "return [head, len(d), calendar.day_name[:1] == ['Monday']]",
    r"return re.sub('PATH', same('C:\\x64'), 'Open PATH')",
    "return [repr(re.compile('a', re.I)), str('é'.encode(), encoding='latin-1')]",
]


@pytest.mark.parametrize("plan", SAME)
def test_a_plan_gives_cpythons_value_and_writes(plan):
    assert [by_langur(plan, seed) for seed in range(3)] == [by_cpython(plan)] * 3


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("notes(1)", "line 2: unknown name 'notes'. Did you mean 'note'?"),
        ("note(valeu=1)", "line 2: note has no parameter 'valeu'. Did you mean 'value'?"),
        ("note(1, 2)", "2 positional arguments"),
        ("note(1, value=2)", "'value' twice"),
        ("add(1)", "needs the argument 'b'"),
        ("add(1, 'two')", "the argument 'b' of add does not fit"),
        ("x = y\ny = 1", "'y' is used before it is assigned"),
        ("note(inputs.mnth)", "Did you mean 'month'?"),
        ("raise", "only be used in an `except`"),
        ("try:\n    note(1)\nfinally: pass", "no `finally`"),
        ("def f(): pass", "no `def`"),
        ("import os", "only `os.path`"),
        ("import sys", "no module 'sys'"),
        ("import os\nos.remove('a')", "plans cannot use os.remove"),
        ("import heapq\nheapq.heappush([], 1)", "cannot use heapq.heappush. It has only: nsmallest, nlargest."),
        ("import datetime as dt\ndt.date.todays()", "plans cannot use datetime.date.todays. Did you mean 'today'?"),
        ("x = statistics.mean([1])", "Write `import statistics`"),
        ("f = [].append", "only be called directly"),
        ("print(1)", "Return the answer"),
        ("note(math.sqr(4))", "Did you mean 'sqrt'?"),
        ("note(''.__class__)", "start with '_'"),
        ("if count(): __builtins__ = 1", "'__'"),
        ("note('a'.uper())", "Did you mean 'upper'?"),
        ("note('important').uppercase()", "no value has a method 'uppercase'"),
        ("import json as j\nnote(1).name.uppercase()", "no value has a method 'uppercase'"),
        ("note('import').loads()", "no value has a method 'loads'"),
        ("sorted([1], key=lambda v: note(v))", "inside a lambda"),
        ("list(map(note, [1]))", "only be called directly"),
        ("n = 1\nf = lambda: n\nn = 2\nnote(f())", "'n' may be assigned after"),
        ("later = (note(v) for v in [1])", "list comprehension"),
        ("for v in parallel([1]):\n    break", "cannot leave a parallel loop"),
        ("think('x', returns=set[int])", "not a type that can be returned"),
        ("subtask('x', using=['nothing'])", "no connector or action 'nothing'"),
        ("return ...", "not a value that plans have"),
        ("x = timezone.utc", "from datetime import timezone"),
        ("break", "line 2: 'break' outside loop"),
        ("x = (1 +", "line 2"),
        ("x = " + "-" * 500 + "1", "nested"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_line_and_a_hint_before_anything_runs(plan, words):
    def add(a: int, b: int) -> int:
        return a + b

    world = World()
    with pytest.raises(PlanError) as refusal:
        Langur(plan=f"note(0)\n{plan}", inputs={"month": 1}).use(*world.actions(), add).run()
    assert words in str(refusal.value)
    assert world.notes == []


@pytest.mark.parametrize(
    "plan",
    [
        "x = 7 ** 7 ** 77",
        "x = [0] * 10 ** 10",
        "x = 'ab'\nfor _ in range(60):\n    x += x",
        "x = sum(range(10 ** 13))",
        "for i in range(10 ** 6):\n    for j in range(10 ** 6):\n        pass",
        "for i in range(10 ** 9):\n    note(i)",
        "for i in range(10 ** 5):\n    for j in range(10 ** 3):\n        note(i)",
        "x = f'{1:>99999999999}'",
        "x = 'a'.ljust(10 ** 12)",
        "x = math.factorial(10 ** 8)",
        "x = re.match('(a|aa)+$', 'a' * 80 + 'b')",
        "x = re.compile('((a{999}){999}){999}')",
        "x = [1]\nfor _ in range(60):\n    x = [x, x]\nx = str(x)",
        "x = [str(n) * 10 ** 6 for n in range(10 ** 5)]",
    ],
)
def test_a_runaway_plan_is_stopped_and_writes_nothing(plan):
    world, began = World(), time.process_time()
    with pytest.raises(RunFailed, match="past a limit"):
        Langur(plan=f"{plan}\nnote(1)").use(*world.actions()).run()
    assert world.notes == []
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    "plan", ["'{0.__class__}'.format(1)", "(x for x in [1]).gi_frame", "str(lambda: 1)", "re.match('a', 'a').re"]
)
def test_pure_code_reaches_nothing_but_data(plan):
    with pytest.raises(RunFailed):
        Langur(plan=f"return {plan}").run()


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("people()[0]['nam']", "KeyError: no field 'nam' among ['name', 'age', 'pets']. Did you mean 'name'?"),
        ("if people()[0].values: pass", "no field 'values'"),
        ("assert count() > 1", "AssertionError: count() > 1"),
        ("next(p for p in people() if p.age > 99)", "next() found no item"),
        ("for p in people():\n    n = 1\n    n = p.name + n", "line 3: TypeError"),
    ],
)
def test_a_failure_says_what_a_repair_needs_to_know(plan, words):
    with pytest.raises(RunFailed) as failure:
        Langur(plan=plan).use(*World().actions()).run()
    assert words in str(failure.value)


def test_unfolding_a_long_loop_does_not_count_as_the_plans_own_code(monkeypatch):
    @action(effect="read")
    async def rest(n: int) -> int:
        return n % 2

    monkeypatch.setattr("langur.workers.execute.meter.SECONDS", 0.02)
    assert Langur(plan="return len([n for n in range(3000) if rest(n)])").use(rest).run().value == 1500


def test_a_field_is_read_with_a_dot_and_a_method_with_a_call():
    plan = "row = inputs.row\nrow.total = 3\nreturn [row.items, list(row.items())]"
    assert Langur(plan=plan, inputs={"row": {"items": 2}}).run().value == [2, [["items", 2], ["total", 3]]]


def test_references_in_text_resolve_and_dollar_signs_stay():
    assert by_langur("a, b = same(1), same([2])\nreturn note([f'{a} and {b} cost $5', b])")[1] == [
        ["1 and [2] cost $5", [2]]
    ]


def test_optional_gives_none_for_a_failed_action_but_not_for_the_plans_own_error():
    assert by_langur("return [optional(odd(2)), optional(odd(3))]")[0] == [None, 3]
    with pytest.raises(RunFailed, match="line 1: ZeroDivisionError"):
        Langur(plan="optional(odd(1 // 0))").use(*World().actions()).run()


def test_an_action_wins_over_a_built_in_of_the_same_name():
    @action(effect="pure")
    def sum(items: list[int]) -> str:
        return "mine"

    assert Langur(plan="return sum([1])").use(sum).run().value == "mine"


@pytest.mark.parametrize(
    ("written", "meant", "answer"),
    [
        ("Optional[int]", "int | None", None),
        ("list[{'a': float}]", 'list[{"a": float}]', [{"a": 1.5}]),
        ("dict[str, bool]", "dict[str, bool]", {"a": True}),
        ("Literal[tuple(['a', 'b'])]", "Literal['a', 'b']", "b"),
        ("[row]", 'list[{"n": int}]', [{"n": 1}]),
    ],
)
def test_returns_takes_types_as_python_writes_them(written, meant, answer):
    model = ScriptedModel(think=lambda *_: answer)
    plan = f"row = {{'n': int}}\nreturn think('?', returns={written})"

    assert Langur(plan=plan, llm_config=model).run().value == answer
    assert describe(model.prompts[0].schema) == meant


def test_the_callers_decimal_settings_do_not_reach_a_plan():
    with decimal.localcontext(prec=2):
        assert Langur(plan="return Decimal(1) / 8").run().value == Decimal("0.125")


def test_sets_have_one_order_in_every_process():
    program = 'from langur import Langur; print(Langur(plan=\'return str(list({*"plan once"} | {"z"}))\').run().value)'
    orders = {
        subprocess.check_output([sys.executable, "-c", program], env={"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    }
    assert orders == {str(sorted({*"plan once", "z"})) + "\n"}


def test_the_clock_is_read_when_execution_starts_and_is_saved():
    world = World()
    actions = world.actions()
    agent = Langur(plan="note(datetime.now())\nnote(datetime.now())").use(*actions)
    agent.run(until=Signal.PLAN_DONE)
    assert agent.graph.run.now is None
    agent.run(until=lambda graph: world.notes)
    Langur.from_json(agent.to_json(), use=actions).run()
    assert world.notes == [agent.graph.run.now[:26]] * 2
