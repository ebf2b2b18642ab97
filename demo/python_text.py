"""Write the English that every Python has, a paragraph a line: its reference topics and its library's docstrings.

python demo/python_text.py OUT
"""

import ast
import sys
import sysconfig
import warnings
from pathlib import Path
from pydoc_data.topics import topics

SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def docstrings():
    """From the source, since importing a module runs it."""
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if SKIPPED.isdisjoint(path.relative_to(library).parts):
            try:
                nodes = ast.walk(ast.parse(path.read_bytes()))
            except (SyntaxError, ValueError):
                continue
            yield from filter(None, (ast.get_docstring(node) for node in nodes if isinstance(node, DOCUMENTED)))


def main(output):
    warnings.simplefilter("ignore")
    paragraphs = (" ".join(part.split()) for text in [*topics.values(), *docstrings()] for part in text.split("\n\n"))
    prose = dict.fromkeys(paragraph for paragraph in paragraphs if paragraph and ">>>" not in paragraph)
    Path(output).write_text("".join(paragraph + "\n" for paragraph in prose), "utf-8", "replace")


if __name__ == "__main__":
    main(sys.argv[1])
