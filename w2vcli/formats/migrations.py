"""A file of an earlier format version is brought up to today's layout as it opens.

Each step changes what the open file reports, and never the file on disk.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from w2vcli.formats.native import NativeFile

_ENCODER_OF_MODEL = {"docmodel": "docmodel", "svd": "lsa", "pv-dbow": "paragraphs", "pv-dm": "paragraphs"}
_SETTINGS_SINCE_VERSION_2 = ("ns_exponent", "min_lr", "fixed_window", "decay", "buckets")


def _name_the_encoder(file: "NativeFile") -> None:
    """Up to version 2, a model's parts and notes told what it was."""
    settings = file.value("settings", dict)
    notes = file.value("notes", dict) if "notes" in file.metadata else {}
    has_documents = bool(file.names("documents."))
    was_trained_on_documents = settings.pop("infers", False) or (has_documents and "texts.text" not in file)
    file.metadata["is_cut"] = bool(settings.pop("limit", None))
    file.metadata["encoder"] = "mean"
    if was_trained_on_documents:
        file.metadata["encoder"] = _ENCODER_OF_MODEL.get(str(settings.get("model")), "")
    notes.pop("smoothed", None)
    if "inferred_by" in notes:
        file.metadata["inferred_by"] = notes.pop("inferred_by")
    file.metadata["notes"] = notes


def _complete_classifier(file: "NativeFile") -> None:
    """Up to version 2, a classifier remembered no fields, calibrated no tree, and did not doubt unknown text."""
    file.metadata.setdefault("fields", {})
    if file.metadata.get("method") == "supervised":
        file.metadata.setdefault("exponent", 1.0)
    else:
        file.metadata.setdefault("usual_share", 0.0)


def _complete_checkpoint(file: "NativeFile") -> None:
    """A run that version 1 began goes on without the settings that did not exist yet."""
    file.metadata["defaults"] = 1
    identity = file.value("identity", dict)
    for name in _SETTINGS_SINCE_VERSION_2:
        identity.setdefault(name, None)


def _from_version_2(file: "NativeFile") -> None:
    if file.kind == "classifier":
        _complete_classifier(file)
    is_fitted_classifier = file.kind == "classifier" and file.metadata.get("method") != "supervised"
    if file.kind == "model" or is_fitted_classifier:
        _name_the_encoder(file)


def migrate(file: "NativeFile") -> None:
    if file.kind == "checkpoint" and "defaults" not in file.metadata:
        _complete_checkpoint(file)
    if file.value("version", int) <= 2:
        _from_version_2(file)
