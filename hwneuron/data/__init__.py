"""Files of samples, one row each: CSV as people save it, and .npy."""

from hwneuron.data.files import csv_lines, read_rows, write_rows
from hwneuron.data.text import Rows

__all__ = ["Rows", "csv_lines", "read_rows", "write_rows"]
