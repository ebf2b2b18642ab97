"""Names of outputs that promise a format."""

import re
from collections.abc import Collection

from w2vcli.formats.atomic import suffix_of
from w2vcli.runtime.errors import UsageError

# Endings from which people and programs expect one format. Others, such as .model, promise nothing.
_WELL_KNOWN = re.compile(
    r"\.(bin|vec|ftz|txt|np[yz]|[ct]sv|xls[xm]?|ods|jsonl?|ndjson|xml|ya?ml|parquet|arrow|feather|avro|orc|sqlite3?|db"
    r"|mtx|mat|rds|h5|hdf5?|zip|tar|tgz|7z|magnitude|pkl|pickle|joblib|pth?|onnx|gguf|html?|pdf|docx?|png|svg|jpe?g"
    r"|kv|wv|gensim)"
)


def check_name(path: str | None, what: str, endings: Collection[str]) -> None:
    """Refuse a name that promises a format other than those of `endings`, in which `what` can be written."""
    suffix = suffix_of(path or "")
    if _WELL_KNOWN.fullmatch(suffix) and suffix not in endings:
        raise UsageError(f"{path}: {what} cannot be written as {suffix}; end the name in {' or '.join(endings)}")
