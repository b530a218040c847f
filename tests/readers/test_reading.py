"""Files as people save them give the right values and rows, or a message that names the cause."""

import bz2
import datetime
import gzip
import lzma
import math
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mixstudy.errors import InputError
from mixstudy.readers import reading
from mixstudy.readers.reading import Reading
from mixstudy.readers.samples import read_samples

CASES = Path(__file__).parents[1] / "data" / "cases"
VALUES = [1.5, 2.25, -0.125, 1234.5]


@pytest.fixture
def read(tmp_path):
    def read(content, limit=None, name="sample.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return one(path, limit, **options)

    return read


def one(path, limit=None, **options):
    (sample,), _ = read_samples(path, Reading(**options), limit)
    return sample


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("y\n1.5\n2.25\n-0.125\n1234.5\n", [2, 3, 4, 5]),
        ("1.5\n2.25\n-0.125\n1234.5", [1, 2, 3, 4]),
        ("\ufeff1.5\r\n2.25\r\n-0.125\r\n1234.5\r\n", [1, 2, 3, 4]),
        ("y\r1,5\r2,25\r-0,125\r1234,5\r", [2, 3, 4, 5]),
        ("River survey, 2020\ny\n1.5\n2.25\n-0.125\n1234.5\n", [3, 4, 5, 6]),
        ("Survey\n\nNa\n\n1.5\n  \n2.25\n-0.125\n1234.5\n\n", [5, 7, 8, 9]),
        ("id;y\na;1,5\nb;2,25\nc;\u22120,125\nd;1.234,5\n", [2, 3, 4, 5]),
        ("id\ty\na, b\t1.5\nb, c\t2.25\nc, d\t-.125\nd, e\t1,234.5\n", [2, 3, 4, 5]),
        ('id,y\n"a\nb","1,5"\nb,"2,25"\nc,"-0,125"\nd,"1\u00a0234,5"\n', [2, 3, 4, 5]),
        ("id   y\na  1.5\nb 2.25\nc\t-1.25e-1\n d 1234.5 \n", [2, 3, 4, 5]),
        ("id y\na 1,5\nb 2,25\nc -0,125\nd 1234,5\n", [2, 3, 4, 5]),
        ("Rivers, 2020\ny\n1,5\n2,25\n-0,125\n1234,5\n", [3, 4, 5, 6]),
        ("a,1.5\nb,2.25\nc,-0.125\nd,1234.5\n", [1, 2, 3, 4]),
        (",y\n0,1.5\n1,2.25\n2,-0.125\n3,1234.5\n", [2, 3, 4, 5]),
        ("sep=;\nid;y;\n;(mg/l);\na;1.5;\nb;2.25;\nc;-0.125;\nd;1234.5;\n;;\n", [4, 5, 6, 7]),
        ("id,y\na,1.5\nb,2.25\nc,-0.125\nd,1234.5\nTotal,1238.125\nMean,309.5\n", [2, 3, 4, 5]),
        ("part,y\nTotal,1.5\nFree,2.25\nFree,-0.125\nTotal,1234.5\n", [2, 3, 4, 5]),
        ('# 5" gauge, 2019\n# y\n1.5\n2.25\n# 7\n-0.125\n1234.5\n', [3, 4, 6, 7]),
        ("# Run 2\nid,y\n#1,1.5\n#2,2.25\n#3,-0.125\n#4,1234.5\nSource: us\n", [3, 4, 5, 6]),
        ("y\n1.5 mg/l\n2.25 mg/l\n-0.125 mg/l\n1234.5 mg/l\n", [2, 3, 4, 5]),
        ("id;y\na;1,5%\nb;2,25 %\nc;-0,125%\nd;1234,5%\n", [2, 3, 4, 5]),
        ("id,y\n,metres\n===,===\na,1.5\nb,2.25\nc,-0.125\nd,1234.5\n", [4, 5, 6, 7]),
        (b"place,y\nLl\xe9ida,1.5\nb,2.25\nc,-0.125\nd,1234.5\n", [2, 3, 4, 5]),
    ],
)
def test_one_sample_however_it_is_saved(read, text, rows):
    sample = read(text)
    assert sample.values.tolist() == VALUES
    assert sample.rows.tolist() == rows


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    values=st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 4)), min_size=2, max_size=8),
    separator=st.sampled_from([",", ";", "\t", "|", " "]),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["A survey of rivers"], ["A survey of rivers", ""]]),
    header=st.booleans(),
    labelled=st.booleans(),
)
def test_any_combination_of_habits(read, values, separator, mark, ending, title, header, labelled):
    cells = [f"{value:.4f}".replace(".", mark) for value in values]
    cells = [f'"{cell}"' if separator == mark else cell for cell in cells]
    lines = [f"site{separator}" * labelled + cell for cell in ["y"] * header + cells]
    try:
        sample = read(ending.join(title + lines))
    except InputError:
        # Spaces split a title into names; and without a header, 1,5 may be two values.
        assert (
            (separator == " " and title)
            or (mark == "," and not header and separator == " ")
            or (mark == "," and not (header or title or labelled))
        )
    else:
        assert sample.values.tolist() == values
        assert sample.rows[0] == len(title) + header + 1


@pytest.mark.parametrize(
    ("text", "words", "remedy", "values"),
    [
        ("a,b\n1.5,2\n3.5,4\n", "'a', 'b'; choose with --column", {"columns": ["B "]}, [2, 4]),
        ("1.5 2\n3.5 4\n5.5\n", "--stack", {"stack": True}, [1.5, 2, 3.5, 4, 5.5]),
        ("y,y\n1.5,2\n3.5,4\n", "choose with --column", {"columns": ["2"]}, [2, 4]),
        ("y\n1,234\n2,345\n", "row 2: '1,234' could be 1.234 or 1234", {"decimal": ","},
         [1.234, 2.345]),
        ("id;y\na;1.234\nb;2.345\n", "row 2.*--decimal", {"decimal": ","}, [1234, 2345]),
        ("y\n987\n1.234\n", "row 3.*--decimal", {"decimal": "."}, [987, 1.234]),
        ("y\n1,5\n1.234\n2,5\n", "row 3.*--decimal", {"decimal": ","}, [1.5, 1234, 2.5]),
        ("1,5\n2,25\n", "one number or several", {"separator": "none"}, [1.5, 2.25]),
        ("a 1,5\nb 2,25\n", "one number or several", {"separator": "space"}, [1.5, 2.25]),
        ("a,b\n1,5\n2,25\n", "'a', 'b'", {"columns": ["b"]}, [5, 25]),
        ("Ca, mg/l\n1,5\n2,25\n", "one number or several", {"decimal": ","}, [1.5, 2.25]),
        ("y\n1.5\n2,5\n3.5\n", "row 3: '2,5' does not fit", {"skip_rows": [3]}, [1.5, 3.5]),
        ("y\nn.d.\n1.5\n2\n", "row 2: 'n.d.'.*--missing", {"missing": ["N.D."]}, [1.5, 2]),
        ("y\nlost\n1.5\n2\n", "row 1 or row 2", {"missing": ["lost"]}, [1.5, 2]),
        ("id,y\na,lost\nb,1.5\nc,2\n", "row 1 or row 2", {"skip_rows": [2]}, [1.5, 2]),
        ("y\n\uff13.5\n1.5\n2\n", "row 2", {"skip_rows": [2]}, [1.5, 2]),
        ("3.5 mg\n1.5\n2\n", "row 1.*name or a value", {"header": 1}, [1.5, 2]),
        ("0\n1.5\n2.5\n", "row 1 could hold", {"header": 0}, [0, 1.5, 2.5]),
        ("site,2020\na,1.5\nb,2\n", "row 1 could hold", {"columns": ["2020"]}, [1.5, 2]),
        ("id,y\na,1.5\nb,1,234.5\nc,2\n", "row 3 has 3 cells", {"skip_rows": [3]}, [1.5, 2]),
        ("id y\na 1.5\n2.5\nc 2\nd 3\n", "row 3 has 1 cells", {"skip_rows": [3]}, [1.5, 2, 3]),
        ("y\n1 ppm\n2 ppm\n3 ppm\n4 ppb\n", "row 5: '4 ppb'", {"skip_rows": [5]}, [1, 2, 3]),
        ("y\n1e999\n1\n2\n", "row 2.*infinite", {"skip_rows": [2]}, [1, 2]),
        ("y\n" + "1.5\n" * 9 + "13.5\n", "row 11.*the sum", {"skip_rows": [11]}, [1.5] * 9),
        ("y\n1.5\n2\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [1.5, 2]),
    ],
)  # fmt: skip
def test_doubt_is_refused_and_an_option_settles_it(read, text, words, remedy, values):
    with pytest.raises(InputError, match=words):
        read(text)
    assert read(text, **remedy).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "a.csv", "empty"),
        ("y\n", "a.csv", "no numbers"),
        ('id,y\na,1.5\n"b,2.5\nc,3.5\n', "a.csv", "row 3.*quotes"),
        ("id,y\na,1,5\nb,2,25\n", "a.csv", "row 2 has 3 cells"),
        ("y\n1\n2\n", "a.csv.gz", "cannot be unpacked"),
        (gzip.compress(b"y\n" + b"1.5\n" * 900, mtime=0)[:-9], "a.csv.gz", "cannot be unpacked"),
        (b"\x89\x00\x00\n1\n2\n", "a.bin", "not text"),
        (b"RDX3", "a.RData", "R data files"),
        ("y\n1\n2\n", "a.sav", "cannot be read as SPSS"),
        ("y\n1\n2\n", "a.dta", "cannot be read as Stata"),
        ("y\n1\n2\n", "a.sas7bdat", "cannot be read as SAS"),
        ("y\n1\n2\n", "a.xlsx", "cannot be read as a workbook"),
        ("y\n1\n2\n", "a.parquet", "cannot be read as Parquet"),
        ("<html>Page not found</html>", "a.xpt", "cannot be read as SAS"),
    ],
)
def test_broken_files(read, content, name, words):
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        read(content, name=name)


def test_censored_and_missing_cells(read):
    text = "id,y\na,<0.05\nb,\nc,1.5\nd,> 3.0\ne,NA\nf,n.d.\ng,-999.0\nh,\u22640.1\n"
    sample = read(text, 0.01, nondetect=["n.d."], missing=["-999"], keep=["id"])
    assert sample.values.tolist() == [0.05, 1.5, 3.0, 0.01, 0.1]
    assert sample.sides.tolist() == [-1, 0, 1, -1, -1]
    assert sample.rows.tolist() == [2, 4, 5, 7, 9]
    assert (sample.dropped, sample.kept) == (3, {"id": list("acdfh")})
    assert read("<0.05\n1.5\n\n2\n\n").dropped == 1
    with pytest.raises(InputError, match="--censor-below"):
        read(text, nondetect=["n.d."])


def test_a_column_that_starts_late_is_still_a_candidate(read):
    text = "id,y\n" + "".join(f"{row},\n" for row in range(600)) + "600,1.5\n601,2.5\n"
    with pytest.raises(InputError, match="'id', 'y'"):
        read(text)
    assert read(text, columns=["y"]).rows.tolist() == [602, 603]


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="over 3 rows"):
        read("y\n1\n2\n3\n4\n")


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.XLSX"
    book.active["A1"] = "Notes only"
    sheet = book.create_sheet("Data")
    sheet["B2"], sheet["B4"], sheet["C4"] = "A title", "day", "y"
    for row, value in enumerate([1.234, "<0.05", None, "2.5", 7], 5):
        sheet.cell(row, 2, datetime.date(2020, 1, row))
        sheet.cell(row, 3, value)
    book.save(path)
    sample = one(path)
    assert sample.values.tolist() == [1.234, 0.05, 2.5, 7]
    assert (sample.rows.tolist(), sample.dropped) == ([5, 6, 8, 9], 1)

    book.create_sheet("More")["A1"] = 1.0
    sheet["C7"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(InputError, match="'Data', 'More'; choose with --sheet"):
        one(path)
    with pytest.raises(InputError, match="row 7: '#DIV/0!'"):
        one(path, sheet="data")


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    table = {"y": np.float32([0.13, math.nan, 0]), "flag": [True, False, True], "id": list("abc")}
    pd.DataFrame(table, index=[7, 2, 5]).to_parquet(path)
    sample = one(path, keep=["id", "y"])
    assert (sample.values.tolist(), sample.rows.tolist()) == ([0.13, 0], [1, 3])
    assert sample.kept == {"id": ["a", "c"], "y": ["0.13", "0"]}


def test_sas_transport_keeps_zero(tmp_path):
    path = tmp_path / "table.xpt"
    table = pd.DataFrame({"Y": [0.0, 1.547, math.nan, -2.0], "NOTE": ["a", "", "", ""]})
    pyreadstat.write_xport(table, path, file_format_version=5)
    sample = one(path)
    assert (sample.values.tolist(), sample.dropped) == ([0, 1.547, -2], 1)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="cut short"):
        one(path)


def test_files_as_their_publishers_saved_them(shared):
    folder = shared / "data" / "as-saved"
    plain = one(shared / "data" / "cmv_nhanes_2003_2004.csv", columns=["SSCMVOD"])
    assert one(folder / "SSCMV_C.xpt", columns=["sscmvod"]).values.tolist() == plain.values.tolist()

    with pytest.raises(InputError, match="--stack"):
        one(folder / "SLC.dat")
    stacked = one(folder / "SLC.dat", stack=True)
    assert stacked.values.tolist() == np.loadtxt(folder / "SLC.dat").ravel().tolist()

    ions = folder / "data_Yang_et_al_2020.csv"
    assert one(ions, columns=["Na"]).values.tolist() == pd.read_csv(ions)["Na"].tolist()
    with pytest.raises(InputError, match=r"row 2: 'n\.d\.' is not a number \(the first of 335"):
        one(ions, columns=["NH4"])
    assert (one(ions, 0.02, columns=["NH4"], nondetect=["n.d."]).sides == -1).sum() == 335


@pytest.mark.parametrize("label", ["Detection limit", "LOD (mg/l)", "Limit of quantitation", "MDL"])
def test_a_row_of_limits_is_no_sample(read, label):
    rows = [f"B{at},{20 + at}" for at in range(8)]
    for place in (0, 8):
        text = "\n".join(["id,y", *rows[:place], f"{label},0.05", *rows[place:]])
        assert read(text).values.tolist() == list(range(20, 28))
    assert read(f"y,id\n0.05,{label}\n20,a\n21,b\n").values.tolist() == [20, 21]
    with pytest.raises(InputError, match="row 6 holds limits"):
        read("\n".join(["id,y", *rows[:4], f"{label},0.05", *rows[4:], f"{label},0.1"]))


@pytest.mark.parametrize("label", ["Nachweisgrenze", "", "LOD 2019", "3 sigma"])
@pytest.mark.parametrize("name", ["B{}", "{}"])
@pytest.mark.parametrize("place", [0, 8])
@pytest.mark.parametrize("third", ["22", "<0.05"])
def test_limits_under_an_unknown_label_are_refused(read, label, name, place, third):
    cells = [20, 21, third, 23, 24, 25, 26, 27]
    rows = [f"{name.format(at + 1)},{cell}" for at, cell in enumerate(cells)]
    text = "\n".join(["id,y", *rows[:place], f"{label},0.05", *rows[place:]])
    with pytest.raises(InputError, match=f"row {place + 2} looks like limits"):
        read(text, columns=["y"])
    assert len(read(text, columns=["y"], skip_rows=[place + 2]).values) == 8
    assert len(read(text, columns=["y"], header=1).values) == 9


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_first_row_that_counts_from_0_and_lacks_its_value_is_no_row_of_limits(tmp_path, gap):
    rows = "".join(f"{day},{20 + day}.5\n" for day in range(1, 9))
    (path := tmp_path / "days.csv").write_text(f"day,mass\n0,{gap}\n{rows}")
    sample = one(path, columns=["mass"])
    assert (len(sample.values), sample.dropped) == (8, 1)


def test_limits_are_refused_in_a_table_with_no_names(read):
    lines = (CASES / "limit_row.csv").read_text().splitlines()
    with pytest.raises(InputError, match="row 2 looks like limits"):
        read("\n".join(line.partition(",")[2] for line in lines), columns=["bromide"])


@pytest.mark.parametrize("names", [range(7), [f"B{at}" for at in range(7)], "ABCDEFG"])
@pytest.mark.parametrize("first", [0, 0.05])
def test_a_low_first_sample_is_kept(read, names, first):
    rows = [f"{name},{y}" for name, y in zip(names, [first, *range(20, 26)], strict=True)]
    assert len(read("\n".join(["id,y", *rows]), columns=["y"]).values) == 7


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("two_members.xpt", "several data sets"),
        ("table.rda", "R data files"),
        ("formulas_zero.xlsx", r"row 72: a formula was never calculated \(the first of 30\)"),
        ("formulas_unsaved.xlsx", r"row 72: a formula was never calculated \(the first of 30\)"),
    ],
)
def test_files_that_would_be_misread(name, words):
    with pytest.raises(InputError, match=words):
        one(CASES / name, columns=["y"])


def test_uncalculated_formulas_spoil_only_their_own_column(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in (["x", "y"], [1.5, "=A2*2"], [2.5, "=A3*2"], ["=A2", "=A4*2"]):
        book.active.append(row)
    book.save(path)
    assert one(path, columns=["x"], skip_rows=[4]).values.tolist() == [1.5, 2.5]
    for options, words in [({}, "several columns"), ({"columns": ["x"]}, "row 4: a formula")]:
        with pytest.raises(InputError, match=words):
            one(path, **options)


@pytest.mark.parametrize(
    ("name", "options", "n", "mean"),
    [
        ("table.csv.gz", {"columns": ["mass"]}, 12, 356.2 / 12),
        ("table.dta", {"columns": ["mass"]}, 12, 356.2 / 12),
        ("table.sav", {"columns": ["mass"]}, 11, None),
        ("rownames.txt", {"columns": ["mass"]}, 12, 356.2 / 12),
        ("comments.txt", {"columns": ["2"]}, 12, 356.2 / 12),
        ("comments.txt", {"columns": ["level"]}, 12, 356.2 / 12),
        ("units_row.csv", {"columns": ["brightness"]}, 12, 178.1 / 12),
        ("units_rule.tsv", {"columns": ["brightness"]}, 12, 178.1 / 12),
        ("units_rule.tsv", {}, 12, 178.1 / 12),
        ("help_sheet.xlsx", {"columns": ["mass"]}, 12, 356.2 / 12),
        ("units_in_cells.tsv", {"columns": ["zinc"]}, 12, 1063 / 12),
        ("footer_word.csv", {"columns": ["bromide"]}, 12, 356.2 / 12),
        ("limit_row.csv", {"columns": ["bromide"]}, 12, 356.2 / 12),
        ("grouped.csv", {"counts": "count"}, 150, 2360 / 150),
        ("long_format.csv", {"where": [("analyte", "Turbidity")]}, 20, None),
    ],
)
def test_ordinary_files(name, options, n, mean):
    sample = one(CASES / name, **options)
    assert (len(sample.values), sample.dropped) == (n, int(name == "table.sav"))
    if mean:
        assert sample.values.mean() == pytest.approx(mean)


def test_nondetects_with_their_own_limits():
    sample = one(CASES / "nd_prefix.csv")
    assert (len(sample.values), sample.values[sample.sides < 0].tolist()) == (10, [0.5, 2, 0.5])


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_text(read, ending, module):
    assert read(module.compress(b"y\n1,5\n2\n"), name=f"a.csv.{ending}").values.tolist() == [1.5, 2]


def test_statas_single_precision_keeps_its_decimals(tmp_path):
    pd.DataFrame({"y": np.float32([0.13, math.nan, 7])}).to_stata(tmp_path / "a.dta")
    assert one(tmp_path / "a.dta", columns=["y"]).values.tolist() == [0.13, 7]


def test_where_picks_rows_before_their_cells_are_judged(read):
    text = "year,what,y\n2020.0,Ca,1.5\n2020,colour,red\n2021,Ca,2.5\n2020,Mg,3.5\n2020,K,4\n"
    where = [("what", "ca"), ("what", "Mg"), ("year", "2020")]
    assert read(text, where=where).rows.tolist() == [2, 5]
    with pytest.raises(InputError, match="no row has 'Na'; choose from 'Ca', 'colour', 'Mg'"):
        read(text, where=[("what", "Na")], columns=["y"])
    with pytest.raises(InputError, match="no row meets every"):
        read(text, where=[("what", "K"), ("year", "2021")])


@given(st.lists(st.integers(0, 5), min_size=2, max_size=8))
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_counts_repeat_their_rows(read, counts):
    text = "y,n\n<1,2\n" + "".join(f"{at + 1}.5,{count}\n" for at, count in enumerate(counts))
    sample = read(text, counts="n")
    assert sample.values[2:].tolist() == np.repeat(np.arange(len(counts)) + 1.5, counts).tolist()
    assert sample.sides[:2].tolist() == [-1, -1]


@pytest.mark.parametrize("count", ["-1", "2.5", "", "<5", "1e7"])
def test_bad_counts(read, count):
    with pytest.raises(InputError, match=r"row 3: a count must|the limit is"):
        read(f"y,n\n1.5,2\n2.5,{count}\n3.5,1\n", counts="n")
