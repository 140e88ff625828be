"""Writing tables and records. A file appears whole or not at all."""

from aspectra.formats.files import encodable
from aspectra.formats.output.tables import json_line, open_output, output_format, write_table, write_workbook

__all__ = ["encodable", "json_line", "open_output", "output_format", "write_table", "write_workbook"]
