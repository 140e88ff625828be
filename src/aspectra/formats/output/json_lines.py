from aspectra.formats.output.tables import json_line  # noqa: F401
