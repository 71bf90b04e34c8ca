"""llama.cpp, loaded once per file and process."""

import atexit
import os
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

import xllamacpp

from handrail.core.errors import ContextOverflow, ModelError
from handrail.core.events import Progress
from handrail.formats import chat, failures
from handrail.formats.wire import Json
from handrail.models.base import Report
from handrail.models.local import prefixes
from handrail.models.local.asking import SLOTS

_loading = threading.Lock()
_engines: dict[tuple[Path, int, int | None], "Engine"] = {}


def load(path: Path, context: int, threads: int | None) -> "Engine":
    key = (path.resolve(), context, threads)
    with _loading:
        if key not in _engines:
            _engines[key] = Engine(path, context, threads)
        return _engines[key]


class Engine:
    def __init__(self, path: Path, context: int, threads: int | None) -> None:
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.n_ctx, params.n_parallel, params.verbosity = context, len(SLOTS), -1
        params.kv_unified, params.cache_idle_slots = True, False
        params.warmup = params.fit_params = False
        params.cache_ram_mib = 0
        # At 8,192 tokens this saves 0.8 GB of the default model's memory, at the same speed.
        params.cache_type_k = params.cache_type_v = xllamacpp.ggml_type.GGML_TYPE_Q8_0
        # The library always opens a port on loopback. Nobody is given this key to it.
        key = secrets.token_urlsafe(32)
        params.api_keys, params.ui = [key], False
        if folder := prefixes.folder():
            params.slot_save_path = f"{folder}{os.sep}"
        params.endpoint_slots = False
        if threads := threads or _usable_cores():
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError:
            raise ModelError(
                f"llama.cpp cannot load {path}. Check that it is a whole GGUF chat model "
                "and that there is memory for it."
            ) from None
        self._prefixes = folder and prefixes.Prefixes(folder, path, self.address, key)
        self._pid = os.getpid()
        self._busy = threading.Lock()
        self._exiting = False
        atexit.register(self._stop)

    @property
    def address(self) -> str:
        return str(self._server.listening_address)

    def complete(
        self,
        body: Json,
        on_text: Callable[[str], None],
        stop: threading.Event,
        lasting: str = "",
        report: Report = lambda _: None,
    ) -> Json:
        """Generate one reply, blocking. Setting `stop` ends it at the next token.

        The model's state after reading `lasting`, the start of the system message, is kept on disk.
        """
        if os.getpid() != self._pid:
            raise ModelError("The local model was loaded before a fork. Load it in each process.")

        def read_alone() -> None:
            """Read the lasting prefix alone, so that none of the user's words reach the disk."""
            report(Progress("Reading the tools. This happens once."))
            alone = [{"role": "system", "content": lasting}, {"role": "user", "content": "."}]
            self._generate(body | {"messages": alone, "max_tokens": 1}, lambda _: None, stop)

        with self._busy:
            if lasting and self._prefixes:
                self._prefixes.load(lasting, read_alone)
            return self._generate(body, on_text, stop)

    def _generate(self, body: Json, on_text: Callable[[str], None], stop: threading.Event) -> Json:
        stream, errors = chat.Stream(), []
        tokens: list[Json] = []

        def receive(chunk: Json) -> bool:
            if "error" in chunk:
                errors.append(chunk)
            else:
                on_text(stream.add(chunk))
                for choice in chunk.get("choices", ()):
                    tokens.extend((choice.get("logprobs") or {}).get("content", ()))
            return stop.is_set() or self._exiting

        if not (stop.is_set() or self._exiting):
            try:
                # Progress reports give a chance to stop while a long prompt is read.
                self._server.handle_chat_completions(body | {"return_progress": True}, receive)
            except RuntimeError as error:
                errors.append({"error": str(error)})
        if not errors and (whole := stream.body()):
            whole["choices"][0]["logprobs"] = {"content": tokens}
            return whole
        failure = failures.read(errors or "it was stopped", None)
        kind = ContextOverflow if failure.kind == "overflow" else ModelError
        raise kind(f"The local model failed: {failure.message.rstrip('.')}.")

    def _stop(self) -> None:
        """Stop generating at exit. Python crashes if llama.cpp calls back while it shuts down."""
        if os.getpid() == self._pid:
            self._exiting = True
            with self._busy:
                del self._server


def _usable_cores() -> int | None:
    """Count our usable cores, if fewer than all. llama.cpp slows badly with too many threads."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed and allowed < (os.cpu_count() or 0) else None
