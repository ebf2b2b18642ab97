"""Models that are folders: on this machine, or on the Hugging Face Hub under a name such as `hf:OWNER/NAME`.

This is the only module that uses the network, and it does so only for such a name.
"""

import contextlib
import os
import re
from collections.abc import Sequence

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, import_extra

PREFIX = "hf:"
_REPOSITORY = re.compile(r"[^/\s]+/[^/\s]+")


def is_hub_name(name: str) -> bool:
    """A file whose own name starts so is given as `./hf:...`."""
    return name.startswith(PREFIX)


def local_folder(name: str, patterns: Sequence[str]) -> str:
    """The folder that a path or `hf:OWNER/NAME` stands for.

    Of a model on the Hub, only the files that match the glob `patterns` are fetched, and only if the cache lacks
    them. A pattern may match nothing, so the caller checks that what it needs is there.
    """
    if is_hub_name(name):
        return _snapshot(name, list(patterns))
    if os.path.isdir(name):
        return name
    if os.path.exists(name):
        raise DataError(f"{name}: is a file, and a model's folder or hf:OWNER/NAME is needed here")
    mend = f"; for the Hugging Face Hub's model, write {PREFIX}{name}" if _REPOSITORY.fullmatch(name) else ""
    raise DataError(f"{name}: no such folder{mend}")


def _repository(name: str) -> str:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    repository = name.removeprefix(PREFIX)
    if _REPOSITORY.fullmatch(repository):
        with contextlib.suppress(HFValidationError):
            validate_repo_id(repository)
            return repository
    raise UsageError(f"{name}: is no name on the Hugging Face Hub; write hf:OWNER/NAME, as in hf:intfloat/e5-small-v2")


def _cached_snapshot(repository: str, patterns: list[str]) -> str | None:
    """The cache's folder, if the cached list of the model's files shows that none of those wanted is missing."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

    try:
        get_cached_repo_tree(repository)
        return snapshot_download(repository, allow_patterns=patterns, local_files_only=True)
    except (CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        return None


def _snapshot(name: str, patterns: list[str]) -> str:
    import_extra("huggingface_hub", "pretrained")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars, httpx  # its releases differ in their HTTP client

    repository = _repository(name)
    if folder := _cached_snapshot(repository, patterns):
        return folder
    report.notice(f"{name}: fetching its files through Hugging Face's cache")
    try:
        with disable_progress_bars():
            return snapshot_download(repository, allow_patterns=patterns)
    except (OSError, httpx.HTTPError) as error:
        raise DataError(f"{name}: {_failure(error)}") from None


def _failure(error: BaseException) -> str:
    """Why a download failed, and the mend."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "is not in Hugging Face's cache, and HF_HUB_OFFLINE forbids the network; unset that, or give a folder"
    if isinstance(error, errors.GatedRepoError):
        return "is gated; accept its terms on its page at huggingface.co, and log in with `hf auth login`"
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if httpx.codes.is_server_error(status) or status == httpx.codes.TOO_MANY_REQUESTS:
            return f"the Hugging Face Hub cannot serve it at present (HTTP {status}); try again later"
        return (
            f"the Hugging Face Hub has no such model, or does not let you read it (HTTP {status}); "
            "check the name, and for a private model log in with `hf auth login`"
        )
    if isinstance(error, httpx.HTTPError):
        return (
            f"is not in Hugging Face's cache, and the Hub cannot be reached ({error}); "
            "connect to the network, or give a folder"
        )
    return f"could not be put in Hugging Face's cache ({error}); HF_HOME says where that is"
