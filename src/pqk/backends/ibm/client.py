"""Every call to IBM's service, with its errors worded for the user and free of tokens."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

from qiskit.exceptions import QiskitError
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import IBMBackend as Device
from qiskit_ibm_runtime import QiskitRuntimeService, RuntimeJobV2
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError
from qiskit_ibm_runtime.exceptions import (
    IBMNotAuthorizedError,
    RuntimeInvalidStateError,
    RuntimeJobNotFound,
)
from requests.adapters import HTTPAdapter, Retry

from pqk.backends.estimator import quiet_client
from pqk.backends.ibm.journal import TICKET_TAG, State
from pqk.errors import PQKError, suggestion

# Unlike the client's own policy, this one never repeats a POST that may have arrived.
RETRY = Retry(total=5, connect=3, backoff_factor=0.5, status_forcelist=(500, 502, 503, 504))
CONNECT_AND_READ_SECONDS = (5.0, 900.0)
MOST_MESSAGE_CHARACTERS = 400
STATES: dict[str, State] = {
    "RUNNING": "running",
    "DONE": "done",
    "ERROR": "failed",
    "CANCELLED": "cancelled",
}


class ServiceError(PQKError):
    """A call to IBM failed. `status` is its HTTP status, where one came back."""

    def __init__(self, message: str, cause: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.cause, self.status = cause, status


@dataclass(frozen=True)
class Accounting:
    """`usage` is in seconds, and None while IBM is still counting."""

    usage: float | None
    finished: str | None


class Client:
    def __init__(self, account: str | None) -> None:
        try:
            credentials = AccountManager.get(name=account)
        except AccountNotFoundError:
            named = (
                f"There is no saved IBM account {account!r}" if account else "No IBM credentials"
            )
            raise PQKError(
                f"{named}. Set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE, or save an account with "
                "QiskitRuntimeService.save_account. backend.device=fake_fez plans without them."
            ) from None
        except (OSError, ValueError, QiskitError):
            raise PQKError(
                "Cannot read the IBM account. Check ~/.qiskit/qiskit-ibm.json and "
                "QISKIT_IBM_CHANNEL."
            ) from None
        self._token = str(credentials.token)
        with self.calling("sign in to IBM", "Check the token, the instance and the network."):
            self._service = QiskitRuntimeService(name=account)
            self._plans = {entry["crn"]: entry["plan"] for entry in self._service.instances()}
            chosen = self._service.active_account().get("instance")
        self._instances = [chosen] if chosen else list(self._plans)

    @contextmanager
    def calling(
        self, action: str, remedy: str = "Nothing is lost: the same command continues."
    ) -> Iterator[None]:
        try:
            with quiet_client():
                yield
        except PQKError:
            raise
        except Exception as error:  # The client, IBM's SDK and requests share no error class.
            cause = self.redacted(getattr(error, "message", None) or str(error) or repr(error))
            raise ServiceError(
                f"Cannot {action}: {cause}. {remedy}", cause, _status(error)
            ) from None

    def redacted(self, text: str) -> str:
        text = re.sub(
            r"(?i)\b(bearer|apikey) \S+", r"\1 ***", str(text).replace(self._token, "***")
        )
        return " ".join(text.split())[:MOST_MESSAGE_CHARACTERS].rstrip(".")

    def device(self, name: str | None, qubits: int) -> tuple[Device, str]:
        """The named device, or the least busy one that is large enough, and its instance."""
        with self.calling("reach the device"):
            try:
                if name is None:
                    device = self._service.least_busy(qubits, operational=True, simulator=False)
                else:
                    device = self._service.backend(name)
            except QiskitBackendNotFoundError:
                raise self._no_device(name, qubits) from None
            if device.is_mock or device.configuration().simulator:
                raise PQKError(f"{device.name} is not quantum hardware. Choose another device.")
            _ = device.target  # Downloads the calibration, where a failure is worded.
            instance = device._instance
            session = self._service._get_api_client(instance)._session
            session.mount(f"{session.base_url}/jobs", HTTPAdapter(max_retries=RETRY))
            return device, instance

    def _no_device(self, name: str | None, qubits: int) -> PQKError:
        sizes = {d.name: d.configuration().n_qubits for d in self._service.backends()}
        offered = ", ".join(f"{device} ({size} qubits)" for device, size in sizes.items())
        problem = (
            f"No device with {qubits} qubits is online."
            if name is None
            else f"This account has no device {name!r}.{suggestion(name, sizes)}"
        )
        return PQKError(f"{problem} Set backend.device to one of: {offered or 'none was listed'}.")

    def is_open_plan(self, instance: str) -> bool:
        return self._plans.get(instance) == "open"

    def seconds_left(self, instance: str) -> float:
        """What remains of the instance's quota. The client itself only warns when it is spent."""
        with self.calling("read the quota"):
            self._service._get_or_create_cloud_client(instance)
            usage = self._service.usage()
        return 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds", inf)

    def find(self, tag: str, instances: Collection[str]) -> list[RuntimeJobV2]:
        """Every job with this tag in the named instances, and in the account's others."""
        jobs = []
        for instance in dict.fromkeys([*self._instances, *instances]):
            if instance not in self._plans:
                raise PQKError(
                    f"Jobs were sent to the instance {instance}, which these credentials cannot "
                    "see. Continue with the account that sent them."
                )
            try:
                jobs += self._tagged(tag, instance)
            except ServiceError as error:
                # An account may show instances that this user has no right to use.
                if error.status != 403 or instance in instances or len(self._instances) == 1:
                    raise
        return jobs

    def _tagged(self, tag: str, instance: str) -> list[RuntimeJobV2]:
        with self.calling("list the jobs"):
            self._service._get_or_create_cloud_client(instance)
            # Without a limit, a connection that died with a closed laptop is awaited for ever.
            self._service._get_api_client(instance)._session._timeout = CONNECT_AND_READ_SECONDS
            # Oldest first, so that a job that arrives meanwhile does not shift the pages.
            return self._service.jobs(None, instance=instance, job_tags=[tag], descending=False)

    def job(self, job_id: str) -> RuntimeJobV2 | None:
        with self.calling(f"find job {job_id}"):
            try:
                return self._service.job(job_id)
            except RuntimeJobNotFound:
                return None

    def state(self, job: RuntimeJobV2) -> tuple[State, str]:
        """The job's state, and IBM's reason if it failed."""
        with self.calling(f"read the state of job {job.job_id()}"):
            try:
                status = job.status()
            except QiskitError:
                # On a failed job the client goes on to fetch a result, and there may be none.
                if (status := job._status) != "ERROR":
                    raise
        state = STATES.get(status, "queued")
        reason = job._reason or job._error_message or "no reason was given"
        return state, self.redacted(reason) if state == "failed" else ""

    def accounting(self, job: RuntimeJobV2) -> Accounting:
        with self.calling(f"read the usage of job {job.job_id()}"):
            metrics = job.metrics()
            usage, times = metrics.get("usage") or {}, metrics.get("timestamps") or {}
            seconds = usage.get("qpu_charge_time_seconds")
            if usage.get("status", "pending") == "pending":
                seconds = 0 if times and not times.get("running") else None
            if finished := times.get("finished"):
                finished = datetime.fromisoformat(finished).astimezone(UTC).isoformat()
        return Accounting(seconds, finished)

    def label(self, job: RuntimeJobV2) -> str:
        """The label that the job's program was given, or nothing if IBM no longer has it."""
        with self.calling(f"read job {job.job_id()}"):
            program = job.inputs.get("quantum_program")
        return (getattr(program, "passthrough_data", None) or {}).get("pqk", "")

    def cancel(self, job: RuntimeJobV2) -> bool:
        """False if the job had already ended."""
        with self.calling(f"cancel job {job.job_id()}"):
            try:
                job.cancel()
            except RuntimeInvalidStateError:
                return False
        return True


def ticket_of(job: RuntimeJobV2) -> str | None:
    tags = [tag for tag in job.tags or () if re.fullmatch(rf"{TICKET_TAG}[0-9a-f]+", tag)]
    return tags[0].removeprefix(TICKET_TAG) if tags else None


def _status(error: BaseException | None) -> int | None:
    """The client wraps HTTP errors in others, which keep the status only as their context."""
    while error is not None:
        if isinstance(error, IBMNotAuthorizedError):
            return 401
        if (status := getattr(error, "status_code", None) or 0) > 0:
            return status
        error = error.__context__
    return None
