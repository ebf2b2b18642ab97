"""Collections of documents: making and changing them, ranking them for a query, and finding duplicates."""
