"""All that Temporal knows of a run: its id, and whether it has ended.

Histories are replayed against this code, so a change to its order of calls needs `workflow.patched`.
"""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ADVANCE = "langur.advance"
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30))
_LOOK_AGAIN = timedelta(hours=1)  # in case a run was answered, cancelled or deleted and nobody said so


@workflow.defn(name="langur.run", sandboxed=False)
class RunWorkflow:
    def __init__(self) -> None:
        self._woken = False

    @workflow.signal
    def wake(self) -> None:
        self._woken = True

    @workflow.run
    async def run(self, run_id: str, silence: float) -> None:
        while True:
            self._woken = False
            ended = await workflow.execute_activity(
                ADVANCE,
                run_id,
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=timedelta(seconds=silence),
                retry_policy=_RETRIES,
            )
            if ended and not self._woken:
                return
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._woken, timeout=_LOOK_AGAIN)
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(args=[run_id, silence])
