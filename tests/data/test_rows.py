from decimal import Decimal

import numpy as np
import pytest

from hwneuron import InputError
from hwneuron.data import read_rows


def read(tmp_path, content, **options):
    path = tmp_path / "rows.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_rows(path, ["x"], **options).values[:, 0].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-1.25\n3",
        "x\n0.5\n-1.25\n3\n",
        "\ufeffX\r\n0.5\r\n-1.25\r\n3\r\n",
        "\ufeff0.5\r-1.25\r3\r",
        "volts\n\n 0.5 \n   \n-1.25\n+3e0\n\n",
        "2024 sweep, run 7\n\nx\n0.5\n-1.25\n3\n",
        "# x\n0.5\n# halfway\n\u22121.25\n3\n",
        'x\n"0.5"\n"-1.25"\n"3"\n',
        "x\n0,5\n-1,25\n3\n",
        "\uff10\uff0e\uff15\n\uff0d1.25\n\uff13\n",
        '"0,5"\n"-1,25"\n3\n',
        "0.5,\n-1.25,\n,\n3,\n",
        ",x\n0,0.5\n1,-1.25\n2,3\n",
        "name;x;note\na;0,5;first, best\nb;-1,25;\n;;\nc;3;last\n",
        "sep=;\n0,5\n-1,25\n3\n",
        "t\tx\n0\t0.5\n1\t-1.25\n2\t3\n",
        "t  x\n0  0.5\n1 -1.25\n 2  3\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [0.5, -1.25, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("x\n", "no rows"),
        ("1\nNaN\n", "line 2, column 1 holds 'NaN'"),
        ("nan\n1\n", "line 1, column 1"),
        ("0.5x\n1\n", "line 1, column 1"),
        ("about 0.5\n1\n", "line 1 could be a heading"),
        ("1\n#DIV/0!\n", "line 2, column 1"),
        ("1\n1_0\n", "line 2, column 1"),
        ("t,x\n0,1\n1,\n", "line 3, column 2 is empty"),
        ("t,x\n0,1\n1,2,5\n", "line 3 has 3 columns"),
        ("0,5\n1,25\n", "line 1 has 2 columns.*header"),
        ("1\n2,5\n", "line 2 has 2 columns"),
        ("x\n1,234\n5\n", "'1,234' at line 2.*ambiguous"),
        ("x\n1.234\n0,5\n", "ambiguous"),
        ("x,x\n1,2\n", "2 columns are named x"),
        ("x\n1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_errors_name_the_place_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_exact_reading_keeps_every_digit(tmp_path):
    assert read(tmp_path, "9007199254740993\n0.1\n1e999999999\n", exact=True) == [2**53 + 1, Decimal("0.1"), np.inf]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((3, 2)), "shape"),
        (np.array([1, np.nan]), "row 2 is NaN"),
        (np.array(["1"]), "real numbers"),
        (np.array([None]), "not a whole .npy"),
    ],
)
def test_bad_npy(tmp_path, array, cause):
    np.save(tmp_path / "rows.npy", array)
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path / "rows.npy", ["x"])


def test_truncated_npy(tmp_path):
    path = tmp_path / "rows.npy"
    np.save(path, np.zeros(100))
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="not a whole"):
        read_rows(path, ["x"])


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1.5,2,3,cat\n4,5,-6,dog\n", "-1"),
        ("cat,1.5,2,3\ndog,4,5,-6\n", "0"),
        ("\ufeffa;b;Kind;c\r\n\r\n1,5;2;cat;3\r\n;;;\r\n4;5; dog ;-6\r\n", "kind"),
        ("Survey of 2026\n\n1st\tfeature 2\tc\tkind\n1.5\t2\t3\tcat\n4\t5\t-6\tdog\n", "3"),
        ("400nm,450 nm,500nm,kind\n1.5,2,3,cat\n4,5,-6,dog\n", "3"),
        ("a,,b,c,kind\n1.5,,2,3,cat\n4,,5,-6,dog\n", "kind"),
        (",0,1,2,kind\n0,1.5,2,3,cat\n1,4,5,-6,dog\n", "kind"),
    ],
)
def test_a_labelled_table_as_people_save_it(text, label, tmp_path):
    (tmp_path / "rows.csv").write_text(text, encoding="utf-8", newline="")
    rows = read_rows(tmp_path / "rows.csv", [None] * 3, label=label)
    assert (rows.values.tolist(), rows.labels) == ([[1.5, 2, 3], [4, 5, -6]], ["cat", "dog"])


@pytest.mark.parametrize(
    ("text", "names", "label", "message"),
    [
        ("1,2,3,0\n", [None] * 3, None, "line 1 has 4 columns, and the design takes 3. If one holds labels"),
        ("1.5,cat\n", ["x0"], None, "name it with --label"),
        ("1,2,3\n4,5,6,7\n", [None] * 3, None, "line 2 has 4 columns"),
        ("1,2,\n4,5,6\n", [None] * 3, None, "line 1, column 3 is empty"),
        ("a,b,c\n1,2,3\n4,NaN,6\n", [None] * 3, None, "line 3, column 2"),
        ("1,2,3,x\n4,5,6,\n", [None] * 3, "3", "line 2, column 4 has no label"),
        ("a,b,c,kind\n1,2,3,x\n", [None] * 3, "kinds", "Did you mean 'kind'"),
        ("a,b,c,kind\n1,2,3,\n", [None] * 3, "kind", "line 2, column 4 has no label"),
        ("1,2,3,x\n", [None] * 3, "kind", "no header"),
        ("1,2,3,x\n", [None] * 3, "4", "no column 4"),
        ("a,b,target\n1,2,3\n", ["a", "b", "c"], None, "some of the inputs, but has no column c"),
    ],
)
def test_a_bad_table_is_named_by_row_and_column(text, names, label, message, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path / "rows.csv", names, label=label)


def test_an_array_may_hold_labels_or_images(tmp_path):
    np.save(tmp_path / "rows.npy", [[7, 1, 2], [8, 3, 4]])
    rows = read_rows(tmp_path / "rows.npy", [None] * 2, label="0")
    assert (rows.values.tolist(), rows.labels) == ([[1, 2], [3, 4]], [7, 8])
    np.save(tmp_path / "rows.npy", [[[1, 2], [3, 4]], [[5, 6], [np.nan, 8]]])
    with pytest.raises(InputError, match="row 2, column 3 is NaN"):
        read_rows(tmp_path / "rows.npy", [None] * 4)


def table(tmp_path, text, label, names=None, **options):
    (tmp_path / "rows.csv").write_text(text)
    return read_rows(tmp_path / "rows.csv", names, label=label, **options)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("kind,a,b\n#1,1,2\n#2,3,4\n", ["#1", "#2"]),
        ("#1;1,5;2\n# a note\n#2;3;4\n", ["#1", "#2"]),
        ('# by Ann,"2026\n#1,1,2\nred,3,4\n# kind,a,b\n#red,5,6\n', ["#1", "red"]),
        ("kind,a,b\n" + "red,1,2\n" * 200 + "#ff0,3,4\n", ["red"] * 200 + ["#ff0"]),
    ],
)
def test_a_row_may_begin_with_a_hash(tmp_path, text, labels):
    assert table(tmp_path, text, "0").labels == labels


def test_a_row_that_was_commented_out_stays_out(tmp_path):
    assert read(tmp_path, "t,x\n0,1\n#1,2\n2,3\n") == [1, 3]
    assert table(tmp_path, "1,2,cat\n#3,4,dog\n", "2").labels == ["cat"]


@pytest.mark.parametrize("names", [None, [None] * 3])
@pytest.mark.parametrize(("first", "rows"), [("0,1,2,3", 4), ("400,500,600,kind", 4), ("1,2,3,cat", 5)])
def test_a_header_of_numbers(tmp_path, first, rows, names):
    assert len(table(tmp_path, f"{first}\n" + "0.5,1.0,2.5,cat\n" * 4, "-1", names).values) == rows


def test_numbers_that_may_be_data(tmp_path):
    text = "0,1,2\n" + "5,4,1\n" * 4
    assert len(table(tmp_path, text, None, [None] * 3).values) == 5
    assert len(table(tmp_path, "1,2\n400,500\n3,4\n", None, ["400", "500"]).values) == 3
    with pytest.raises(InputError, match="line 1 could number the columns"):
        table(tmp_path, text, "2")


def test_numeric_labels_are_read_as_features_are(tmp_path):
    text = 'a,y\n0.5,"21,780"\n1.5,"20,120"\n'
    with pytest.raises(InputError, match="'21,780' in the labels is ambiguous"):
        table(tmp_path, text, "y")
    assert table(tmp_path, text, "y", read_labels=False).values.tolist() == [[0.5], [1.5]]
    assert table(tmp_path, "a;y\n0,5;21,780\n", "y").labels == ["21,780"]


@pytest.mark.parametrize("label", ["kind", "2", "-1"])
def test_an_empty_label_column(tmp_path, label):
    with pytest.raises(InputError, match="line 2, column 3 has no label"):
        table(tmp_path, "a,b,kind\n1,2,\n3,4,\n", label)


@pytest.mark.parametrize("name", ["wire", "wire_1"])
def test_a_header_may_use_aliases(tmp_path, name):
    assert table(tmp_path, f"b,{name}\n1,2\n", None, ["wire_1", "b"], aliases=["wire", "b"]).values.tolist() == [[2, 1]]


@pytest.mark.parametrize("cell", ["#NV", "#N/D", "#I/T", "#¡VALOR!", "#Н/Д", "#ДЕЛ/0!", "#YOK", "#####"])  # noqa: RUF001
def test_a_spreadsheets_error_is_no_comment_in_any_language(tmp_path, cell):
    with pytest.raises(InputError, match="line 3, column 1"):
        read(tmp_path, f"x;t\n1,5;0\n{cell};1\n3;2\n")


@pytest.mark.parametrize("comment", ["#####", "#TODO", "#I/O pins", "#2026/01/02", "#////"])
def test_a_comment_is_no_spreadsheets_error(tmp_path, comment):
    assert read(tmp_path, f"1\n{comment}\n2\n") == [1, 2]


@pytest.mark.parametrize(("first", "rows"), [("0,1,2", 1), ("0,1,2", 2), ("400,500,600", 10)])
def test_a_first_row_that_may_be_a_header_is_not_taken_for_a_sample(tmp_path, first, rows):
    with pytest.raises(InputError, match="line 1 could number the columns"):
        table(tmp_path, f"{first}\n" + "0.5,1.0,2.5\n" * rows, None, [None] * 3)


def test_a_long_count_above_one_row_is_not_dropped(tmp_path):
    with pytest.raises(InputError, match="line 1 could number the columns"):
        table(tmp_path, "0,1,2,3,4,5,6,7\n7,6,5,4,3,2,1,0\n", None, [None] * 8)


def test_too_few_columns_are_not_called_empty(tmp_path):
    with pytest.raises(InputError, match="line 1 has too few numbers: the design takes 8"):
        table(tmp_path, "0.5\n0.25\n", None, [None] * 8)


@pytest.mark.parametrize(
    ("header", "names"),
    [("b_width,A_Width", ["a width (cm)", "b width (cm)"]), ("b [V],a [V]", ["a", "b"]), ("t,T", ["T", "t"])],
)
def test_columns_are_found_by_names_that_are_spelt_otherwise(tmp_path, header, names):
    assert table(tmp_path, f"{header}\n1,2\n", None, names).values.tolist() == [[2, 1]]


def test_one_column_does_not_serve_two_inputs(tmp_path):
    with pytest.raises(InputError, match="no column T"):
        table(tmp_path, "t,u\n1,2\n", None, ["T", "t"])
