"""Throwaway PostgreSQL and Temporal servers on loopback. Each starts at its first use and ends with the process."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import psycopg
import pytest

PASSWORD = secrets.token_hex(12)


def new_database():
    """The URL of an empty database. (It is a schema, which is much quicker to make.)"""
    url, name = _postgres(), f"test_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{url}?options=-csearch_path%3D{name}"


@cache
def temporal_address():
    program, port = _find("temporal", Path(sys.prefix, "services/bin")), free_port()
    folder = _folder()
    options = {"env": {"HOME": folder, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}, "cwd": folder}
    address = f"127.0.0.1:{port}"
    serve = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    _start(serve, [program, "operator", "namespace", "describe", "-n", "default", "--address", address], options)
    return address


@cache
def _postgres():
    programs = _find("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
    folder, port = _folder(), str(free_port())
    options = {"env": {"PATH": os.defpath}, "cwd": folder}
    Path(folder, "password").write_text(PASSWORD)
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    create = [programs / "initdb", "data", "-U", "langur", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
    subprocess.run([*create, "--no-locale", "--no-sync"], check=True, stdout=subprocess.DEVNULL, **options)
    where = ["-h", "127.0.0.1", "-p", port]
    _start([programs / "postgres", "-D", "data", "-k", "", *where], [programs / "pg_isready", *where], options)
    return f"postgresql://langur:{PASSWORD}@127.0.0.1:{port}/postgres"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _find(program, *folders):
    if found := shutil.which(program, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]])):
        return Path(found)
    missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return missing(f"The program {program} is not installed. See .ci/services.")


def _folder():
    folder = tempfile.mkdtemp(prefix="langur-service-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _start(command, probe, options):
    log = Path(options["cwd"], "log")
    with log.open("w") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    atexit.register(lambda: (server.send_signal(signal.SIGINT), server.wait()))
    while subprocess.run(probe, capture_output=True, **options).returncode:
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
