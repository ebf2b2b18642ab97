"""Documents with their ids, labels and other fields: one reader for every source, and one writer.

`read_batches` opens each file (`formats.py`), lets the module of its format parse it, and gathers what that yields into
a `RecordBatch` (`gathering.py`). A new format is one more such module, and a line in `formats.FORMATS`.

`verbatim_reader.py` gives batches that also carry their records as they were read, and `output.py` writes records.
"""

from w2vcli.corpus.records.batch import RecordBatch
from w2vcli.corpus.records.labelled_lines import label_pattern
from w2vcli.corpus.records.reader import read_batches
from w2vcli.corpus.records.values import is_missing, listed

__all__ = ["RecordBatch", "is_missing", "label_pattern", "listed", "read_batches"]
