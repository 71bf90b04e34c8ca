"""One workflow for each run. Its history holds only the run's id and the seconds to wait."""

import contextlib
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

NAME, ACTIVITY, SIGNAL = "HandrailRun", "advance", "changed"
HEARTBEAT = timedelta(seconds=10)


@workflow.defn(name=NAME, sandboxed=False)
class RunWorkflow:
    def __init__(self) -> None:
        self._has_changed = False

    @workflow.run
    async def run(self, run_id: str) -> None:
        while not workflow.info().is_continue_as_new_suggested():
            self._has_changed = False
            # It can be tried any number of times: the journal keeps a call from starting twice.
            seconds = await workflow.execute_activity(
                ACTIVITY,
                run_id,
                start_to_close_timeout=timedelta(days=30),
                heartbeat_timeout=HEARTBEAT,
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),
            )
            if seconds is None and not self._has_changed:
                return
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._has_changed, timeout=seconds)
        workflow.continue_as_new(run_id)

    @workflow.signal(name=SIGNAL)
    def changed(self) -> None:
        self._has_changed = True
