"""Small databases for tests: SQLite files, and a PostgreSQL server of their own."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret/Word"
IN_URL = "s3cret%2FWord"


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def facts_of(dataset):
    return set(dataset.vocabulary.decode(dataset.facts))


def values_of(dataset):
    return set(dataset.vocabulary.value_facts())


@contextmanager
def postgres_server():
    """Yields its URL, without a database's name."""
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    tools, user = Path(found).resolve().parent, "postgres" if os.getuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="gridhorn-postgres-") as folder:

        def call(tool, *arguments):
            line = [tools / tool, "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, user=user, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        call("initdb", *"-U ann -A scram-sha-256 --pwfile=password -E UTF8 --no-locale -N".split())
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Tokyo -c jit=off"
        call("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        try:
            yield f"postgresql://ann:{IN_URL}@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "-w", "-m", "immediate", "stop")


def postgres_database(server, name, script):
    """Its URL."""
    import psycopg

    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(url := f"{server}/{name}") as connection:
        connection.execute(script)
    return url
