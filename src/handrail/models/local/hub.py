"""Downloads from Hugging Face, with progress and plain errors."""

import contextlib
import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import errors, file_download
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from tqdm import tqdm

from handrail.core.errors import ModelError


@dataclass(frozen=True)
class RemoteFile:
    repository: str
    name: str
    size: int
    version: str


def list_files(repository: str) -> list[str]:
    with _explained(repository):
        return [file.rfilename for file in huggingface_hub.model_info(repository).siblings or ()]


def describe(repository: str, name: str) -> RemoteFile:
    with _explained(repository):
        about = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repository, name))
    return RemoteFile(repository, name, about.size or 0, about.etag or "")


def download(
    file: RemoteFile, folder: Path, report: Callable[[int], None] = lambda _: None
) -> Path:
    """Fetch `file` into `folder`, and resume a broken download, as `hf_hub_download` does not."""

    class Reporting(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def display(self, *_: Any, **__: Any) -> None:
            report(int(self.n))

    whole = folder / Path(file.name).name
    partial = folder / f"{hashlib.sha256(repr(file).encode()).hexdigest()[:16]}.partial"
    if not whole.exists():
        with _explained(file.repository), partial.open("ab") as written:
            file_download.http_get(
                huggingface_hub.hf_hub_url(file.repository, file.name),
                written,
                resume_size=written.tell(),
                headers=build_hf_headers(),
                expected_size=file.size or None,
                tqdm_class=Reporting,
            )
        partial.replace(whole)
    return whole


@contextlib.contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        status = getattr(getattr(error, "response", None), "status_code", 404)
        remedy = (
            "Check its name; a gated model also needs HF_TOKEN" if status < 429 else "Try later"
        )
        raise ModelError(
            f"Hugging Face did not give {repository} ({status}). {remedy}.", cause="setup"
        ) from None
    except (httpx2.TransportError, errors.OfflineModeIsEnabled):
        raise ModelError(
            f"Cannot reach Hugging Face to download {repository}. Connect to the internet once, "
            "or use a file that you have: local:PATH.gguf.",
            cause="setup",
        ) from None
