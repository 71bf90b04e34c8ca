"""llama.cpp, loaded once per file and process."""

import atexit
import contextlib
import http.client
import json
import os
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

import xllamacpp

from handrail.core.errors import ContextOverflow, ModelError
from handrail.core.events import Progress
from handrail.core.messages import Reply
from handrail.core.values import Usage
from handrail.formats import failures
from handrail.formats.wire import Json
from handrail.models.base import Report
from handrail.models.local import prefixes
from handrail.models.local.prompts import Prompt

_ANY = {"role": "user", "content": "."}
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
        params.n_ctx, params.n_parallel, params.verbosity = context, 1, -1
        params.warmup = params.fit_params = False
        params.cache_ram_mib = 0
        # On a CPU, flash attention and a quantised cache each slow the reading of a prompt.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.n_batch = params.n_ubatch = 128  # small, for frequent progress and prompt stops
        # The library always opens a port on loopback. Nobody is given this key to it.
        self._key = secrets.token_urlsafe(32)
        params.api_keys, params.ui = [self._key], False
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
                "and that there is memory for it.",
                cause="setup",
            ) from None
        self._prefixes = folder and prefixes.Prefixes(folder, path, self._post)
        self._pid = os.getpid()
        self._busy = threading.Lock()
        self._exiting = False
        atexit.register(self._stop)

    @property
    def address(self) -> str:
        return str(self._server.listening_address)

    def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: Callable[[str], None],
        stop: threading.Event,
        report: Report,
    ) -> Reply:
        """Generate the rest of one reply, blocking. Setting `stop` ends it at the next token."""
        if os.getpid() != self._pid:
            raise ModelError(
                "The local model was loaded before a fork. Load it in each process.", cause="setup"
            )

        def generate(text: str, label: str, **body: object) -> Reply:
            pieces: list[str] = []
            last: Json = {}

            def receive(chunk: Json) -> bool:
                last.update(chunk)
                if (read := chunk.get("prompt_progress")) and read["total"] - read["cache"] > 256:
                    unread = read["total"] - read["cache"]
                    report(Progress(label, read["processed"] - read["cache"], unread))
                for choice in chunk.get("choices", ()):
                    last.update(choice)
                    if choice["text"] and "grammar" in body:
                        pieces.append(choice["text"])
                        on_text(choice["text"])
                return stop.is_set() or self._exiting

            body |= {"prompt": text, "temperature": 0, "stream": True, "return_progress": True}
            if not (stop.is_set() or self._exiting):
                try:
                    self._server.handle_completions(body, receive)
                except RuntimeError as error:
                    last["error"] = str(error)
            return _reply("".join(pieces), last)

        with self._busy:
            if prompt.lasting and self._prefixes:
                # This is read by itself, so that none of the user's words reach the disk.
                lasting, label = self._rendered([*prompt.lasting, _ANY]), "Reading the tools, once"
                self._prefixes.load(lasting, lambda: generate(lasting, label, n_predict=1))
            text = self._rendered(prompt.chat) + prompt.begun
            return generate(text, "Reading", grammar=prompt.grammar, n_predict=max_tokens)

    def _rendered(self, chat: list[Json]) -> str:
        """Apply the model's own chat template."""
        body = {"messages": chat, "chat_template_kwargs": {"enable_thinking": False}}
        answer = self._post("/apply-template", body)
        if "prompt" not in answer:
            raise _failure(answer)
        return str(answer["prompt"])

    def _post(self, path: str, body: Json) -> Json:
        """Ask for something that the library offers only through its HTTP port."""
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        host = self.address.removeprefix("http://")
        with contextlib.closing(http.client.HTTPConnection(host, timeout=120)) as connection:
            connection.request("POST", path, json.dumps(body), headers)
            return dict(json.load(connection.getresponse()))

    def _stop(self) -> None:
        """Stop generating at exit. Python crashes if llama.cpp calls back while it shuts down."""
        if os.getpid() == self._pid:
            self._exiting = True
            with self._busy:
                del self._server


def _reply(text: str, last: Json) -> Reply:
    if "error" in last or not last.get("finish_reason"):
        raise _failure(last)
    counts = last["timings"]
    usage = Usage(counts["prompt_n"] + counts["cache_n"], counts["predicted_n"], counts["cache_n"])
    is_whole = last["finish_reason"] == "stop"
    return Reply(text, stop="complete" if is_whole else "truncated", usage=usage)


def _failure(answer: Json) -> ModelError:
    failure = failures.read([{"error": answer.get("error", "it was stopped")}], None)
    kind = ContextOverflow if failure.kind == "overflow" else ModelError
    return kind(f"The local model failed: {failure.message.rstrip('.')}.")


def _usable_cores() -> int | None:
    """Count our usable cores, if fewer than all. llama.cpp slows badly with too many threads."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed and allowed < (os.cpu_count() or 0) else None
