"""Events about a preview. Its steps are taken on a copy of the graph, so they have no events here."""

from langur.data.usage import Usage
from langur.graph.cognition import CognitionGraph
from langur.graph.events.event import Event, close_requests
from langur.graph.nodes import CachedReply
from langur.graph.preview import PREVIEW_NODE, Preview


class DryRunEnded(Event):
    """The run keeps the replies that a dry run got, and bears the cost of its reads.

    Attributes:
        remembered: The model's replies, by the fingerprint of their prompt.
        cost: US dollars.
    """

    remembered: dict[str, list[CachedReply]]
    cost: float

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.remembered = self.remembered
        graph.run.usage += Usage(cost=self.cost)


class Previewed(Event):
    """From now on the run makes only what this preview shows. It keeps the clock that the preview had.

    Attributes:
        preview: What the run would write.
        now: What the plan's clock said, as ISO text.
        zone: The name of that clock's time zone.
    """

    preview: Preview
    now: str | None
    zone: str | None

    def apply(self, graph: CognitionGraph) -> None:
        run = graph.run
        run.preview, run.preview_approved, run.now, run.zone = self.preview, False, self.now, self.zone
        close_requests(graph, PREVIEW_NODE, "approval")
        for request in graph.requests():  # the preview shows these calls too, and any other asks again
            close_requests(graph, request.node, "approval")


class PreviewDecided(Event):
    """A person approved the calls that the preview shows, or refused them.

    Attributes:
        approved: Which of the two.
    """

    approved: bool

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.preview_approved = self.approved
        close_requests(graph, PREVIEW_NODE, "approval")


class PreviewDropped(Event):
    """The run came to a write that its preview did not show, and needs a new one."""

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.preview, graph.run.preview_approved = None, False
