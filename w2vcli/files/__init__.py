"""Jobs on a file of any kind: opening it, describing it and converting it."""
