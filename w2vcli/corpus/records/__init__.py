"""Documents with their ids, labels and other fields: one reader for every source, and one writer.

`read_batches` opens each file (`formats.py`), lets the module of its format parse it, and gathers what that yields into
a `RecordBatch` (`gathering.py`). A new format is one more such module, and a line in `formats.FORMATS`.
"""

from w2vcli.corpus.records.batch import RecordBatch
from w2vcli.corpus.records.labelled_lines import label_pattern
from w2vcli.corpus.records.reader import read_batches
from w2vcli.corpus.records.values import is_missing, listed
from w2vcli.corpus.records.writer import write_records

__all__ = ["RecordBatch", "is_missing", "label_pattern", "listed", "read_batches", "write_records"]
