"""Headers that look a little like rows, and lines that are passed over with a word."""

import pytest

from hwneuron.data import read_rows


def read(tmp_path, text, names, **options):
    path = tmp_path / "rows.csv"
    path.write_text(text)
    return read_rows(path, names, **options)


@pytest.mark.parametrize(
    "text",
    ["# width,length\n20 1\n", "# width length\n20,1\n", "# width,length\n# cm,cm\n20,1\n", "# width,length\n\n20,1\n"],
)
def test_a_header_in_a_comment_puts_the_columns_in_order(tmp_path, text):
    assert read(tmp_path, text, ["length", "width"]).values.tolist() == [[1, 20]]


@pytest.mark.parametrize("header", ["a,b,spam", "a,missing,y", "known,NA,other", "0,1,2,3"])
def test_a_heading_may_be_a_label_or_a_mark_or_a_number(tmp_path, header):
    extra = "0.5," if header[0] == "0" else ""
    rows = "".join(f"{extra}{i}.5,{i},{('spam', 'ham')[i % 2]}\n" for i in range(10))
    found = read(tmp_path, f"{header}\n{rows}", None, label="-1")
    assert (found.values[:, -1].tolist(), found.labels) == (list(range(10)), ["spam", "ham"] * 5)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x0,x1,x2\n,,\n1,2,3\n", "line 2, as empty"),
        ("x0,x1,x2\n1,2,3\n,,\n", "line 3, as empty"),
        ("1mV,2mV,3mV\n1,2,3\n", "Line 1 is taken for a header"),
    ],
)
def test_a_line_that_could_be_a_row_is_named(tmp_path, caplog, text, said):
    assert read(tmp_path, text, ["x0", "x1", "x2"]).values.tolist() == [[1, 2, 3]]
    assert said in caplog.text
