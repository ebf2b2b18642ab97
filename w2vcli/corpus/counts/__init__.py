"""The count matrices, within a memory budget."""
