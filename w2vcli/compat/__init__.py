"""Other tools' interfaces, as translations into ours."""
