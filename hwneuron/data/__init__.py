"""Tables of samples, one row each: CSV as people save it, .npy, arrays and DataFrames."""

from hwneuron.data.files import csv_lines, read_rows, write_rows
from hwneuron.data.rows import Rows

__all__ = ["Rows", "csv_lines", "read_rows", "write_rows"]
