// What a small model is told, since it follows examples better than rules. langur/llm/small_models.py puts it together.

// In place of Plan's system message. Each example has actions of its own, or the model calls an example's actions.
function PlanExamples(system: string) -> string {
  client "anthropic/claude-sonnet-5-6"
  prompt #"
    {{ System(system, false) }}
    For each task, write a short Python script that calls the actions given with that task. They are ready to use: no import, def, print or open. Overviews show only samples, so read the real data with an action. End with return.
    To judge or understand text, call think(question, text, returns=bool), or with returns=str or int. ask(question) asks the user.
    {{ DataRule() }}

    {{ _.role("user") }}
    Actions:
    depot.list_parcels() -> list[{"city": str, "weight": str}]  # read
    depot.send_parcel(city: str) -> None  # write

    Task: What is the average weight of the parcels for Rome?
    {{ _.role("assistant") }}
    ```python
    parcels = depot.list_parcels()
    weights = [float(p["weight"]) for p in parcels if p["city"] == "Rome"]
    return sum(weights) / len(weights)
    ```
    {{ _.role("user") }}
    Actions:
    desk.close_ticket(number: int) -> None  # write
    desk.list_tickets() -> list[int]  # read
    desk.read_ticket(number: int) -> str  # read

    Task: Close the tickets that are spam
    {{ _.role("assistant") }}
    ```python
    closed = []
    for number in desk.list_tickets():
        text = desk.read_ticket(number)
        if think("Is this spam?", text, returns=bool):
            desk.close_ticket(number)
            closed.append(number)
    return closed
    ```
    {{ _.role("user") }}
    Actions:
    wiki.read_page(title: str) -> str  # read
    wiki.search(query: str) -> list[str]  # read

    Overview of wiki:
    <data>
    Garden
        "Plant the roses in May"
    </data>

    Task: How many words does the page Garden have?
    {{ _.role("assistant") }}
    ```python
    text = wiki.read_page("Garden")
    return len(text.split())
    ```
  "#
}

// The turn after a plan that was refused, or that failed after these steps had finished.
function PlanAgain(error: string, finished: string?) -> string {
  client "anthropic/claude-sonnet-5-6"
  prompt #"
    {{ _.role("user") }}
    {% if finished %}
    These steps ran. Keep each write among them exactly as it was, and it is not repeated:
    {{ finished }}
    {% endif %}
    That failed:
    {{ error }}
    Write the script again, changed so that this does not happen.
  "#
}

// Turns in the form of Answer's. Without them, a small model declines to answer at all.
function AnswerExamples() -> string {
  client "anthropic/claude-sonnet-5-6"
  prompt #"
    {{ Asked("Close the tickets that are spam, and list their numbers", "Is this spam?", "bool", "You have won a cruise! Click here.") }}
    true
    {{ Asked("Plan the deliveries", "How many kilos does it weigh?", "int", "The parcel left Rome on Monday.") }}
    NO_ANSWER: the data gives no weight
    {{ Asked("Close the tickets that are spam, and list their numbers", "Is this spam?", "bool", "The printer on floor 2 is out of toner.") }}
    false
  "#
}

template_string Asked(task: string, instruction: string, returns: string, data: string) #"
  {{ _.role("user") }}
  Task: {{ task }}
  Instruction: {{ instruction }}
  Answer with one JSON value of the type {{ returns }}.

  <data>
  {{ data }}
  </data>
  {{ _.role("assistant") }}
"#
