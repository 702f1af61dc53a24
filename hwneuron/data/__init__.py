"""Files of samples, one row each: CSV as people save it, and .npy."""

from hwneuron.data.files import Rows, csv_lines, read_rows, write_rows

__all__ = ["Rows", "csv_lines", "read_rows", "write_rows"]
