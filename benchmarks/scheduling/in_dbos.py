"""A durable chain in DBOS, through its blocking API, on SQLite in WAL mode."""

from dbos import DBOS
from sqlalchemy import Engine, event

from benchmarks.scheduling.workload import FULL_SYNC, Run, Workload

event.listen(Engine, "connect", lambda connection, _: connection.executescript(FULL_SYNC))


def build(work: Workload) -> Run:
    quiet = {"enable_otlp": False, "log_level": "ERROR"}
    DBOS(config={"name": "bench", "application_version": "1", "system_database_url": f"sqlite:///{work.db}"} | quiet)

    @DBOS.step()
    def link(value: int) -> int:
        return value + 1

    @DBOS.workflow()
    def chain() -> int:
        value = 0
        for _ in range(work.n):
            value = link(value)
        return value

    DBOS.launch()
    work.stack.callback(DBOS.destroy, destroy_registry=True)
    return chain
