"""A model of any format, as the contents of one of fastText's files."""

from w2vcli.formats.fasttext import FastTextFile, open_fasttext
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.native import is_native
from w2vcli.formats.privacy import Privacy
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.fasttext_form import as_fasttext
from w2vcli.vectors.loading import ModelFile, is_classifier, open_label_model


def file_of_encoder(encoder: Encoder) -> FastTextFile:
    """The words of its first language."""
    words = encoder.words[encoder.language(None)]
    return as_fasttext(words, encoder.settings, encoder.weights.get("output"))


def open_model(path: str) -> tuple[FastTextFile, Privacy]:
    if is_native(path):
        return _open_native(path)
    file = open_fasttext(path)
    if file.arguments.model == METHOD:
        file = LabelModel.of_fasttext(file, path)
    return file, Privacy.of([path])


def _open_native(path: str) -> tuple[FastTextFile, Privacy]:
    label_model = open_label_model(path) if is_classifier(path) else None
    if label_model:
        return label_model, label_model.privacy
    encoder = ModelFile(path).encoder()
    return file_of_encoder(encoder), encoder.origin.privacy
