"""Ids for a collection's new documents, such that none replaces a document by accident."""

from collections.abc import Mapping, Sequence

from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import DataError, shown
from w2vcli.search.records import KeyedRecords


def numbered(given: Sequence[bytes], in_use: Sequence[bytes], last_number: int) -> tuple[Strings, int]:
    """Each empty id becomes the next number that no document has. Also returns the last number that was reached."""
    taken = {*given, *in_use}
    ids = []
    for name in given:
        last_number += 1
        while not name and b"%d" % last_number in taken:
            last_number += 1
        ids.append(name or b"%d" % last_number)
    return Strings.of_bytes(ids), last_number


def check_given_ids(given: Sequence[bytes], old: KeyedRecords, removed: set[str]) -> None:
    """A number that a document was given for lack of an id says nothing of a new document that has it as its id."""
    automatic = set(old.ids.select(old.records.has_automatic_id).encoded())
    clashes = [name.decode() for name in given if name in automatic and name.decode() not in removed]
    if clashes:
        raise DataError(
            f"the id {shown(clashes[0])} is the number that another document got automatically, and that one would be "
            "lost; give the new document another id, or to replace the old one, list its id in --remove in the same run"
        )


def check_new_groups(groups: Strings, field: str, ids: Strings, removed: set[str]) -> None:
    """A file of later events would erase a group's earlier ones."""
    in_use = set(ids) - removed
    for group in groups:
        if group in in_use:
            raise DataError(
                f"the collection has the group {shown(group)}, whose earlier events would be lost; give the files "
                f"of all its events, and --group-by {field} to replace it"
            )


def check_missing_ids(given: Sequence[bytes], fields: Mapping[str, Strings], old: KeyedRecords) -> None:
    """Refuse a record with no id if one of its fields gave an earlier document the same value as its id."""
    without_id = [row for row, name in enumerate(given) if not name]
    if not without_id:
        return
    for name in sorted(fields.keys() & old.records.fields.keys()):
        stored = zip(old.ids.encoded(), old.records.fields[name].encoded(), old.records.has_automatic_id)
        from_field = {key for key, value, is_automatic in stored if key == value and not is_automatic}
        for row in without_id:
            if fields[name].raw(row) in from_field:
                raise DataError(
                    f"a record has no id, but its {name!r}, {shown(fields[name][row])}, is a document's id; give "
                    f"--id-field {name} to replace that document, or --id-field '' to add a second one"
                )
