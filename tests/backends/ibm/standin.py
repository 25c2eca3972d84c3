"""A loopback stand-in for IBM's services, for the real client to talk to. Jobs run on Aer.

with StandIn() as ibm:
    subprocess.run([...], env={**os.environ, **ibm.environment})
"""

import base64
import json
import re
import sys
import threading
import time
import traceback
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import numpy as np
from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

TOKEN = "stand-in-api-key-7f3a9c1e"
INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/stand:in::"
# The client takes a URL with this word in it as it is, and derives IBM's hosts from any other.
API = "/experimental"
SNAPSHOTS = {
    "ibm_line": fake_provider.FakeManilaV2,
    "ibm_tee": fake_provider.FakeBelemV2,
    "ibm_fez": fake_provider.FakeFez,
}
PAGE = 10


@dataclass
class Fault:
    """The answer to one submission. A job that is `hidden` is not listed until that is unset."""

    status: int
    creates_job: bool = False
    hidden: bool = False


@dataclass
class Job:
    id: str
    request: dict
    hidden: bool = False
    status: str = "Queued"
    reason: str | None = None
    usage: float | None = None

    @cached_property
    def program(self):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"]
        return converter.decoder(converter.model.model_validate(self.request["params"]))[0]

    @property
    def circuits(self):
        """Each (row, basis) that the job measures, read from its payload."""
        arguments = dict(self.program.items[0].samplex_arguments)
        rows = arguments.pop("parameter_values")
        (bases,) = arguments.values()
        return [(tuple(row), tuple(basis)) for row, basis in zip(rows, bases, strict=True)]

    @property
    def executions(self):
        return self.program.shots * sum(item.size() for item in self.program.items)

    @cached_property
    def result(self):
        for item in self.program.items:
            item.samplex.finalize()
        options = SimulatorOptions(seed_simulator=int(self.id.removeprefix("job")))
        items = run_quantum_program(AerSimulator(max_parallel_threads=1), self.program, options)
        tensor, sent = models.CompressedTensorModel, self.request["params"]["quantum_program"]
        data = [
            {"results": {k: tensor.from_numpy(np.asarray(item[k])) for k in item}, "metadata": {}}
            for item in items
        ]
        return models.QuantumProgramResultModel(
            data=data,
            metadata={"chunk_timing": []},
            passthrough_data=sent["passthrough_data"],
            semantic_role=sent["semantic_role"],
        ).model_dump_json()

    def end(self, status, usage, reason=None):
        self.status, self.usage, self.reason = status, usage, reason

    def summary(self):
        return {
            "id": self.id,
            "backend": self.request["backend"],
            "program": {"id": self.request["program_id"]},
            "state": {"status": self.status, "reason": self.reason},
            "tags": self.request.get("tags", []),
            "session_id": self.request.get("session_id"),
            "created": "2027-01-01T10:00:00Z",
        }


class StandIn:
    """Queued jobs finish when the jobs are next listed, unless `paused`.

    `queues` holds the devices on offer. `faults` answer the next submissions, `fates` end the next
    jobs in place of success, and `outages` maps a pattern of paths to the status they get.
    """

    def __init__(self):
        self.jobs = {}
        self.batches = {}
        self.queues = {"ibm_line": 0, "ibm_tee": 5}
        self.plan = "premium"
        self.quota = {}
        self.paused = False
        self.usage = 2.0
        self.faults, self.fates, self.outages = [], [], {}
        self.requests = []
        self._count = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self._server.handle_error = self._complain
        self.crashes = []

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.crashes

    def _complain(self, *_):
        if not isinstance(sys.exception(), ConnectionError):
            self.crashes.append(traceback.format_exc())

    @property
    def environment(self):
        """The variables that point IBM's client here, sign-in included."""
        url = f"http://127.0.0.1:{self._server.server_port}"
        return {
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_INSTANCE": INSTANCE,
            "QISKIT_IBM_URL": url + API,
            "IAM_URL": url,
            "GLOBAL_SEARCH_URL": url,
            "GLOBAL_CATALOG_URL": url,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "USAGE_DATA_OPT_OUT": "True",
        }

    def payments(self):
        """How often each (row, basis) was measured, or is still going to be."""
        live = [job for job in self.jobs.values() if job.status not in ("Failed", "Cancelled")]
        return Counter(circuit for job in live for circuit in job.circuits)

    def answer(self, method, url, headers, body):
        path, query = url.path.removeprefix(API), parse_qs(url.query)
        with self._lock:
            self.requests.append((method, path, query))
            for pattern, status in self.outages.items():
                if re.fullmatch(pattern, path):
                    # Echoing credentials, as a careless gateway might.
                    return status, {"errors": [f"{TOKEN} {headers.get('Authorization')}"]}
            match method, path.strip("/").split("/"):
                case "POST", ["identity", "token"]:
                    return self._sign_in(parse_qs(body.decode())["apikey"][0])
                case "POST", ["v3", "resources", "search"]:
                    instance = {"crn": INSTANCE, "name": "stand-in", "tags": []}
                    found = {"service_plan_unique_id": "plan", "doc": {"extensions": {"x": 1}}}
                    return 200, {"items": [instance | found]}
                case "GET", ["plan"]:
                    return 200, {
                        "overview_ui": {"en": {"display_name": self.plan}},
                        "metadata": {"pricing": {"type": "paid"}},
                    }
                case "GET", ["instances", "usage"]:
                    return 200, self.quota
                case "GET", ["backends"]:
                    return 200, {"devices": [_listing(*queue) for queue in self.queues.items()]}
                case "GET", ["backends", name, part]:
                    return 200, _device(name, part)
                case "POST", ["sessions"]:
                    batch = f"batch{len(self.batches) + 1}"
                    self.batches[batch] = json.loads(body) | {"accepting_jobs": True}
                    return 200, {"id": batch}
                case "PATCH", ["sessions", batch]:
                    self.batches[batch] |= json.loads(body)
                    return 200, {}
                case "POST", ["jobs"]:
                    return self._submit(json.loads(body))
                case "GET", ["jobs"]:
                    return 200, self._list(query)
                case _, ["jobs", job, *part] if job in self.jobs and not self.jobs[job].hidden:
                    return _about(self.jobs[job], part, query)
            return 404, {}

    def _sign_in(self, key):
        if key != TOKEN:
            return 400, {"errorMessage": f"The API key {key} could not be found."}
        now = int(time.time())
        parts = ({"alg": "HS256"}, {"iat": now, "exp": now + 3600}, "signature")
        jwt = ".".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode() for p in parts)
        return 200, {"access_token": jwt.replace("=", ""), "expires_in": 3600}

    def _submit(self, request):
        if not self.batches[request["session_id"]]["accepting_jobs"]:
            return 409, {"errors": ["The session is closed."]}
        fault = self.faults.pop(0) if self.faults else None
        fault = fault or Fault(200, creates_job=True)
        if not fault.creates_job:
            return fault.status, {"errors": [f"Refused with {fault.status}."]}
        return fault.status, {
            "id": self.add(request, fault.hidden).id,
            "backend": request["backend"],
        }

    def add(self, request, hidden=False):
        self._count += 1
        job = self.jobs[f"job{self._count}"] = Job(f"job{self._count}", request, hidden)
        return job

    def _list(self, query):
        jobs = [job for job in self.jobs.values() if not job.hidden]
        for job in jobs:
            if job.status == "Queued" and not self.paused:
                job.end(*((self.fates and self.fates.pop(0)) or ("Completed", self.usage)))
        tags = set(query.get("tags", []))
        jobs = [job.summary() for job in jobs if tags <= set(job.request["tags"])]
        if query.get("sort") != ["ASC"]:
            jobs.reverse()
        start, limit = int(query.get("offset", [0])[0]), int(query.get("limit", [PAGE])[0])
        return {"jobs": jobs[start : start + min(limit, PAGE)], "count": len(jobs)}


def _listing(name, queue):
    qubits = _device(name, "configuration")["n_qubits"]
    return {"name": name, "queue_length": queue, "status": {"name": "online"}, "qubits": qubits}


def _device(name, part):
    if part == "status":
        return {"state": True, "status": "active", "length_queue": 0}
    kind = SNAPSHOTS[name]
    file = kind.conf_filename if part == "configuration" else kind.props_filename
    return json.loads(Path(kind.dirname, file).read_text()) | {"backend_name": name}


def _about(job, part, query):
    match part:
        case []:
            params = {} if "exclude_params" in query else {"params": job.request["params"]}
            return 200, job.summary() | params
        case ["results"] if job.status == "Completed":
            return 200, job.result
        case ["metrics"]:
            status = "pending" if job.usage is None else "complete"
            times = dict.fromkeys(("running", "finished"), "2027-01-01T11:00:00Z")
            usage = {"qpu_charge_time_seconds": job.usage or 0, "status": status}
            return 200, {"usage": usage, "timestamps": times}
        case ["cancel"]:
            if job.status not in ("Queued", "Running"):
                return 409, {}
            job.end("Cancelled", 0)
            return 200, {}
    return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        standin = self.server.standin
        status, answer = standin.answer(self.command, urlparse(self.path), self.headers, body)
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
