"""This module gives the Prometheus metrics. Those of workers come from the database, so workers need no port."""

from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from prometheus_client import REGISTRY, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ergocert.core.compute import Device
from ergocert.core.monitor.state import AlarmState
from ergocert.store import workers
from ergocert.store.tables import Chunk, Delivery, Monitor, Observations, State, StoredFit, now
from ergocert.store.webhooks import DeliveryState

_REQUESTS = Counter("ergocert_requests", "Requests answered.", ["method", "route", "status"])
_SECONDS = Histogram(
    "ergocert_request_seconds",
    "Time to answer, with any ?wait.",
    ["method", "route"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 65),
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    """Add an answered request, and the time that it took, to the metrics."""
    _REQUESTS.labels(method, route, status).inc()
    _SECONDS.labels(method, route).observe(seconds)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    """Make a family of gauges, with one for each value of `label`."""
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for label_value, value in values.items():
        family.add_metric([label_value], value)
    return family


def stored(session: Session) -> Iterator[Metric]:
    """Yield the gauges that are read from the database: fits, monitors, deliveries, workers and stored bytes."""
    counted = dict(session.execute(select(StoredFit.state, func.count()).group_by(StoredFit.state)).all())
    yield _gauges("ergocert_fits", "Stored fits.", "state", {state: counted.get(state, 0) for state in get_args(State)})
    for name, meaning, label, column, values in (
        ("ergocert_monitors", "Monitors of all teams.", "alarm", Monitor.alarm, get_args(AlarmState)),
        ("ergocert_webhook_deliveries", "Those of the last 30 days.", "state", Delivery.state, get_args(DeliveryState)),
    ):
        counts = dict(session.execute(select(column, func.count()).group_by(column)).all())
        yield _gauges(name, meaning, label, {value: counts.get(value, 0) for value in values})
    present = workers.present(session)
    by_device = {device: sum(worker.device == device for worker in present) for device in get_args(Device)}
    yield _gauges("ergocert_workers", "Workers that are running.", "device", by_device)
    cut_off = sum(not worker.can_be_woken for worker in present)
    yield GaugeMetricFamily(
        "ergocert_workers_without_broker", "Workers that see queued fits and cannot reach the broker.", cut_off
    )
    oldest = session.scalar(select(func.min(StoredFit.created_at)).where(StoredFit.state == "queued"))
    age = max(0.0, (now() - oldest).total_seconds()) if oldest else 0
    yield GaugeMetricFamily("ergocert_oldest_queued_seconds", "The age of the oldest queued fit.", age)
    size = sum(int(session.scalar(select(func.sum(kind.size))) or 0) for kind in (Chunk, Observations))
    yield GaugeMetricFamily("ergocert_stored_bytes", "Data sets, draws and observations of all teams.", size)


class _Gauges(Collector):
    """Hands Prometheus the gauges that were read, and reports the database as down if there are none."""

    def __init__(self, found: list[Metric]) -> None:
        self._found = found

    def collect(self) -> Iterable[Metric]:
        is_up = int(bool(self._found))
        return [GaugeMetricFamily("ergocert_database_up", "Whether it answers, and takes writes.", is_up), *self._found]


def render(gauges: list[Metric]) -> bytes:
    """Write this process's metrics and the database's `gauges` in Prometheus's text format."""
    return generate_latest(REGISTRY) + generate_latest(_Gauges(gauges))
