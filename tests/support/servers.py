"""Real servers on loopback."""

import contextlib
import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class PostgreSQL:
    """A new cluster. Unless it is `durable`, it does not wait for the disk."""

    def __init__(self, durable=False):
        self._initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))  # noqa: PTH207
        self._flags = ["-h", "127.0.0.1", "-p", str(port := free_port()), *["-F"] * (not durable)]
        self.url = f"postgresql://test@127.0.0.1:{port}/postgres"

    def __enter__(self):
        self._folder = tempfile.mkdtemp()
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(self._folder, user)
        self._options = {"user": user, "cwd": self._folder}
        self._options |= dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        flags = ["-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([self._initdb, "-D", self._folder, *flags], check=True, **self._options)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        import psycopg

        command = [self._initdb.removesuffix("initdb") + "postgres", "-D", self._folder, "-k", ""]
        self._server = subprocess.Popen([*command, *self._flags], **self._options)
        while self._server.poll() is None:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
                return
            time.sleep(0.1)
        raise RuntimeError("PostgreSQL has exited.")

    def crash(self):
        """With no checkpoint, so that it must recover from its log."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()


def new_schema(url):
    """The URL of an empty journal."""
    import psycopg

    name = f"journal_{os.urandom(6).hex()}"
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{url}?options=-csearch_path%3D{name}"


@contextlib.contextmanager
def temporal():
    """Temporal's development server. Yields its address."""
    address = f"127.0.0.1:{(port := free_port())}"
    command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
    health = ["temporal", "operator", "namespace", "describe", "-n", "default"]
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen([*command, "--port", str(port)], **quiet) as server:
        try:
            while subprocess.run([*health, "--address", address], **quiet).returncode:
                assert server.poll() is None, "Temporal has exited."
                time.sleep(0.2)
            yield address
        finally:
            server.kill()
