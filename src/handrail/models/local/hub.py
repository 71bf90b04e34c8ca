"""Downloads from Hugging Face, with progress and plain errors."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from handrail.core.errors import ModelError
from handrail.core.events import Progress
from handrail.models.base import Report


def list_files(repository: str) -> list[str]:
    with _explained(repository):
        return [file.rfilename for file in huggingface_hub.model_info(repository).siblings or ()]


def download(repository: str, name: str, folder: Path, report: Report) -> Path:
    class Reporting(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def display(self, *_: Any, **__: Any) -> None:
            if not name.endswith(".json"):
                report(Progress(f"Downloading {repository}", self.n, self.total))

    with _explained(repository):
        return Path(
            huggingface_hub.hf_hub_download(
                repository, name, local_dir=folder, tqdm_class=Reporting
            )
        )


@contextlib.contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        status = getattr(getattr(error, "response", None), "status_code", 404)
        remedy = (
            "Check its name; a gated model also needs HF_TOKEN" if status < 429 else "Try later"
        )
        raise ModelError(f"Hugging Face did not give {repository} ({status}). {remedy}.") from None
    except (httpx2.TransportError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        raise ModelError(
            f"Cannot reach Hugging Face to download {repository}. Connect to the internet once, "
            "or use a file that you have: local:PATH.gguf."
        ) from None
