class Breakdown {
  plan string
  error string
  finished string
}

template_string Language() #"
  Write a plan for the task: a short program in a subset of Python, which is checked and then run without you. Reply with one fenced python block and nothing else. End it by returning the answer for the user.

  Language
  - Use assignment, if, for, break, continue, assert, return, comprehensions, f-strings, lambdas, pure built-ins, and the methods of plain values. math, re, json, Decimal, Counter, date, datetime and timedelta need no import; date.today() works. No def, class, while, try, with or print.
  - Call the listed actions as shown, never inside a lambda. A comment on a call's line is its purpose. Results are JSON values (dates are ISO text) and may be changed in place.
  - think(instruction, *data, returns=str): a model with no tools reads the task and the data, and answers; the step fails if the data holds no answer. returns is str, int, float, bool, Literal[...], list[T], dict[str, T], T | None or {"field": T}.
  - subtask(goal, *data, inputs=None, returns=str, using=None): plans and runs more once data is known. Its planner reads data, but sees only the names and types in the dict inputs. using lists the names of the connectors or actions that it may call.
  - ask(question, returns=str): waits for the user. Only for what no action can tell.
  - optional(call): the call's result, or None if the action fails.
  - inputs.name: a value given to this run.
  - Independent reads and thinks overlap by themselves; writes keep their order, and a read waits for earlier writes, so read and judge everything first. An assert, break or return in a loop makes later items wait, unless the loop is `for x in parallel(items):`, whose items must be independent, and which allows no break or return.

  Good plans
  - The plan will run again on new data. Overviews and samples show shapes only: list and read values at run time, and never hard-code what they show.
  - Compute with code, and money with Decimal or round. Use think for judgement, for writing, and for text whose format you cannot see. Each think is a paid call, so use few: one for each item, returning all its fields at once, with the same instruction and shared data first.
  - assert what you rely on, with a message that shows what was found. A failed assert gets the plan repaired; returning an apology does not.
  - Where data may lead on to further work (a message says what to do, or where to look), hand it to subtask, with using= naming only what the task calls for.
  - A search hit may be the wrong record, and the user may spell a name differently. Match tolerantly, and confirm the match before a write.

  Example, with other actions than yours:
  ```python
  teams = [t for t in desk.find_teams("billing") if "billing" in t["name"].lower()]
  assert len(teams) == 1, f"Expected one billing team, found {teams}"
  policy = desk.read_page("escalation")
  urgent = [t for t in desk.list_tickets() if think("Is the ticket urgent by the policy?", policy, t, returns=bool)]
  for ticket in urgent:
      desk.assign(ticket["id"], teams[0]["id"])  # Escalate an urgent ticket
  return f"Escalated {len(urgent)} tickets."
  ```
"#

function Plan(
  task: string,
  actions: string,
  overviews: string[][],
  assumptions: string[],
  inputs: string[][],
  today: string?,
  deliver: string?,
  parent_task: string?,
  data: Datum[],
  returns: string?,
  breakdown: Breakdown?,
  refusal: Refusal?,
  cache: bool
) -> string {
  client "anthropic/claude-sonnet-5-6"
  prompt #"
    {{ _.role("system") }}
    {{ Language() }}

    {{ DataRule() }}

    {{ Part(cache) }}
    Actions:
    {{ actions or "None but those of the language." }}

    {{ Part(false) }}
    {{ Overviews(overviews) }}
    {% if today %}
    Today is {{ today }}.
    {% endif %}
    {% for name, kind in inputs %}
    inputs.{{ name }}: {{ kind }}
    {% endfor %}
    {% if parent_task %}
    This is a subtask. Do only your task, which is a part of: {{ parent_task }}
    {% endif %}
    {% for datum in data %}
    The plan can read all of this as data[{{ loop.index0 }}]:
    {{ Show(datum, false) }}
    {% endfor %}

    Task: {{ task }}
    {% for assumption in assumptions %}
    Assume: {{ assumption }}
    {% endfor %}
    {% if returns %}
    Return a value of the type {{ returns }}.
    {% endif %}
    {% if deliver %}
    Give the answer to the user through {{ deliver }}, and return it too.
    {% endif %}
    {% if breakdown %}

    This plan was run:
    {{ breakdown.plan }}
    It failed:
    {{ breakdown.error }}
    Finished steps:
    {{ breakdown.finished }}
    Write the whole plan again, mended. It replays from the top, and a finished step with the same action and the same arguments is not repeated: its result is reused. So keep those calls exactly as they were. Never filter them out or change their arguments.
    {% endif %}
    {% if refusal %}

    {{ Again(refusal) }}
    {% endif %}
  "#
}
