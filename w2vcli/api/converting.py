"""From the options of `convert`, as flags or as keyword arguments, to a `Conversion`."""

from w2vcli.api.options import Options
from w2vcli.files.convert import Conversion
from w2vcli.runtime.rules import memory_size
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.loading import EncoderSource, ModelFile


def _alignment_target(options: Options) -> EncoderSource | None:
    """`align_to` is a path, or the encoder of a loaded model."""
    target = options.value("align_to")
    if isinstance(target, Encoder):
        return target
    path = options.text("align_to")
    return ModelFile(path, options.reading().for_side_file()) if path else None


def conversion_of(options: Options) -> Conversion:
    max_size = None
    if "max_size" in options:
        max_size = memory_size(options.get("max_size", ""), "max_size")
    return Conversion(
        docs="docs" in options,
        lang=options.text("lang"),
        limit=options.number("limit"),
        keep=options.text("keep"),
        normalize="normalize" in options,
        align_to=_alignment_target(options),
        dictionary=options.text("dictionary"),
        dim=options.number("dim"),
        subwords=options.text("subwords"),
        dtype=options.text("dtype"),
        max_size=max_size,
        threads=options.number("threads"),
        decoding=options.reading(),
    )
