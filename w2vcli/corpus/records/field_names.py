"""Finding a field by its name, however a header spells it."""

from collections.abc import Sequence


def _folded(name: object) -> str:
    return "_".join(str(name).casefold().split())


def columns_named(name: str, header: Sequence[object]) -> list[int]:
    """The columns of exactly this name, or else of this name in any letter case and with any spaces."""
    if not name:
        return []
    exact = [index for index, column in enumerate(header) if column == name]
    return exact or [index for index, column in enumerate(header) if _folded(column) == _folded(name)]
