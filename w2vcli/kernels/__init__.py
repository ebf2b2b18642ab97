"""Everything compiled. Nothing here checks bounds: callers check ids and shapes where they enter."""
