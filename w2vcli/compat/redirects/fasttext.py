"""What `import fasttext` finds in a worker process. It leaves ours in `sys.modules`, in its own place."""

import importlib

from w2vcli.compat.importing import install

install()
importlib.import_module("fasttext")
