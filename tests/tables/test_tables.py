"""The one reader of tables, for `data=` and for files of questions."""

import datetime
import decimal
import io

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.drawing.image import Image as Drawing
from PIL import Image
from servers import png

from chainofimages import ChainOfImages, ChainOfImagesError, LimitError, Sketchpad
from chainofimages.evaluation import load_questions
from chainofimages.testing import ScriptedDrawer, ScriptedVLM


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return Sketchpad(data={"t": tmp_path / "t.csv"}).data["t"]


def told(table):
    vlm = ScriptedVLM("Answer: 1")
    ChainOfImages(drawer=ScriptedDrawer(), vlm=vlm).run("What?", data={"t": table})
    return vlm.calls[0][-1].text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_file_from_excel_on_windows(tmp_path, encoding):
    table = read(tmp_path, "Gericht;Preis €\r\nKäse;6,5\r\nChef’s Soße;4\r\n", encoding)
    assert table == {"Gericht": ["Käse", "Chef’s Soße"], "Preis €": [6.5, 4]}


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("t,v\n(s),[m/s]\n1,2\n2,#DIV/0!\n", {"t (s)": [1, 2], "v [m/s]": [2, None]}),
        ("Time,Speed\nhour,mean\n1,2\n2,3\n", {"Time": ["hour", "1", "2"], "Speed": ["mean", "2", "3"]}),
        ("site,1,2,3\nA,5,9,7\nB,6,2,8\n", {"site": ["A", "B"], "1": [5, 6], "2": [9, 2], "3": [7, 8]}),
        ("Price,Low,High\nTicker,QX,QX\nDate,,\n2024-02-05,1,2\n", {"Price Ticker Date": ["2024-02-05"], "Low QX": [1], "High QX": [2]}),
        ('a,b\nx,"NZ$ 1,200.50"\ny,NZ$ -\n', {"a": ["x", "y"], "b": [1200.5, 0]}),
        ("a,b,c\nx,1,2\ny,3,4\nSource: the club, May\n", {"a": ["x", "y"], "b": [1, 3], "c": [2, 4]}),
        ("a,b\n\x1b[31mx\x1b[0m,1\ny,2\n", {"a": ["x", "y"], "b": [1, 2]}),
        (",2023,,2024,\nsite,in,out,in,out\nA,1,2,3,4\nB,5,6,7,8\n", {"site": ["A", "B"], "2023 in": [1, 5], "2023 out": [2, 6], "2024 in": [3, 7], "2024 out": [4, 8]}),
        ("task,hours\nwrite,2\nfix the login bug,\n", {"task": ["write", "fix the login bug"], "hours": [2, None]}),
        ("d,n\na,1\nb,2\nc,3\nd,4\n,10\n", {"d": list("abcd"), "n": [1, 2, 3, 4]}),
        ("a,b\nn/a,n/a\n1,2\n2,3\n", {"a": [None, 1, 2], "b": [None, 2, 3]}),
        ("site,tin,zinc\nwell,ND,trace\nlake,1,2\npond,3,4\n", {"site": ["well", "lake", "pond"], "tin": ["ND", "1", "3"], "zinc": ["trace", "2", "4"]}),
        ("at,level\n9:00,1\n9:05,\n", {"at": ["9:00", "9:05"], "level": [1, None]}),
        ("firm,sales\nA,100\nB,110\nTotal,211\n", {"firm": ["A", "B", "Total"], "sales": [100, 110, 211]}),
        ("shop,n,mean\nA,4,1.5\nB,6,2.5\nTotal,10,2.1\n", {"shop": ["A", "B"], "n": [4, 6], "mean": [1.5, 2.5]}),
        ("Owner,Club\n\nday,what,sum\n2024-03-04,tea,2\n", {"day": ["2024-03-04"], "what": ["tea"], "sum": [2]}),
        ("1.5,up\n2.5,down\n", {"column 1": [1.5, 2.5], "column 2": ["up", "down"]}),
        ("crop,2021,2022\nrye,7,6\n", {"crop": ["rye"], "2021": [7], "2022": [6]}),
        ("depth\n1\n\n3\n4\n", {"depth": [1, None, 3, 4]}),
        ("depth\n1,5\n2,25\n", {"depth": [1.5, 2.25]}),
        ("m,n\nJan-18,1\nFeb-18,2\n", {"m": ["2018-01-01", "2018-02-01"], "n": [1, 2]}),
        ("m,n\n2001-01,1\n2001-02,2\n", {"m": ["2001-01-01", "2001-02-01"], "n": [1, 2]}),
        ("season,n\n2001-02,1\n2002-03,2\n", {"season": ["2001-02", "2002-03"], "n": [1, 2]}),
        ("day,n\nJan-01,1\nJan-31,2\n", {"day": ["Jan-01", "Jan-31"], "n": [1, 2]}),
        ("term,n\n1970–01,1\n1970–02,2\n", {"term": ["1970–01", "1970–02"], "n": [1, 2]}),
        ("born,n\n15/03/65,1\n20/07/72,2\n", {"born": ["15/03/65", "20/07/72"], "n": [1, 2]}),
        ("from,rank\n2011,3\n2013-,(7)\n", {"from": ["2011", "2013-"], "rank": ["3", "(7)"]}),
        ("a,b\n6.40-,(2.50)\n3.10,1.25\n", {"a": [-6.4, 3.1], "b": [-2.5, 1.25]}),
        ("part,n\n1.1,1\n1.10,2\n", {"part": ["1.1", "1.10"], "n": [1, 2]}),
        ("rate,n\n50%,1\n0.25,2\n", {"rate": ["50%", "0.25"], "n": [1, 2]}),
        ("name,town,\nAnn,Rome,new\nBo,Oslo,old\n", {"name": ["Ann", "Bo"], "town": ["Rome", "Oslo"], "column 3": ["new", "old"]}),
        ("# of rooms,rent\n1,2\n3,4\n", {"# of rooms": [1, 3], "rent": [2, 4]}),
        ("# made on Monday, by Ann\na,b\n3,4\n", {"a": [3], "b": [4]}),
        ("model,410,520\nmass,12,15\nwidth,4,5\n", {"model": ["mass", "width"], "410": [12, 4], "520": [15, 5]}),
        ("red\nblue\nred\n", {"red": ["blue", "red"]}),
        ("h,h,h 2\n1,2,3\n", {"h": [1], "h 3": [2], "h 2": [3]}),
        ('id,note\n1,"a;b\nc;d\ne;f"\n', {"id": [1], "note": ["a;b\nc;d\ne;f"]}),
        ('hall,n\n"The old\nhall",1\n"The new wing is\nnot open yet",\n', {"hall": ["The old\nhall", "The new wing is\nnot open yet"], "n": [1, None]}),
        ("price,n\n$5,1\n€5,2\n", {"price": ["$5", "€5"], "n": [1, 2]}),
    ],
)  # fmt: skip
def test_no_row_is_lost_and_none_is_made_up(tmp_path, text, table):
    assert read(tmp_path, text) == table


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("a,b\nx,1\ny,2\n\nc,d\nz,3\n", "line 5 .* second table"),
        ("site,1,2,3\nnorth,5,9,7\nsouth,6,2,8\n", "header"),
        ("a,b\n1,2\n3,4,5\n", "line 3.*quotes"),
        ("a,b\n" + "," * 10_000_001, "10,000,000 cells"),
    ],
    ids=["two tables", "header", "extra cell", "too many cells"],
)
def test_two_readings_get_an_error_that_says_what_to_do(tmp_path, text, advice):
    with pytest.raises(ChainOfImagesError, match=advice):
        read(tmp_path, text)


def test_the_model_is_told_what_was_set_aside_and_what_is_missing(tmp_path):
    rows = "A,CHF 1\nB,\nC,inf\nD,CHF 2\nTotal,CHF 3\n"
    (tmp_path / "t.csv").write_text(
        f"Rents in thousands\nflat,rent\n{rows}\nSource: the landlord\n"
    )
    text = told(tmp_path / "t.csv")
    assert "rent (number, from 1 to 2, 1 missing, 1 infinite)" in text
    assert all(
        words in text for words in ("in thousands", "Total, CHF 3", "the landlord", "is in CHF")
    )


def test_a_table_too_long_to_send_is_refused():
    with pytest.raises(LimitError, match="DataDrawer"):
        told(list(range(200_000)))


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


def test_a_workbook_is_read_as_its_owner_sees_it(tmp_path):
    def change(sheet):
        sheet.merge_cells("A3:A4")
        sheet["B3"].number_format, sheet["B4"].number_format = '0"%"', "0%"

    rows = [
        ["Shares"],
        ["region", "share", "day"],
        ["north", 25, datetime.date(2024, 1, 2)],
        [None, 0.5, "#N/A"],
    ]
    table = Sketchpad(data={"t": workbook(tmp_path / "t.xlsm", rows, change)}).data["t"]
    assert table == {"region": ["north", "north"], "share": [25, 50], "day": ["2024-01-02", None]}


@pytest.mark.parametrize(
    ("encoding", "town"),
    [("cp1250", "Łódź"), ("cp1251", "Новосибирск"), ("cp1254", "Şanlıurfa"), ("gbk", "北京市")],
)
def test_other_code_pages(tmp_path, encoding, town):
    assert read(tmp_path, f"town,n\n{town},1\nParis,2\n", encoding)["town"][0] == town


def test_hidden_rows_and_columns_are_left_out_and_counted(tmp_path):
    def hide(sheet):
        sheet.column_dimensions["B"].hidden = sheet.row_dimensions[3].hidden = True

    rows = [["name", "pay", "hours"], ["Ann", 91450, 30], ["Bob", 50000, 20], ["Cy", 60000, 25]]
    text = told(workbook(tmp_path / "t.xlsx", rows, hide))
    assert "Ann,30\nCy,25" in text and "1 rows and 1 columns" in text
    assert "91450" not in text and "Bob" not in text


def test_a_workbooks_text_and_numbers_each_keep_their_own_reading(tmp_path):
    rows = [
        ["units", "price", "open", "id", "exact"],
        ["1.200", "3,5", datetime.timedelta(hours=26), 1234567890123456, 1.234],
        [340, "12,25", datetime.timedelta(minutes=2), 1234567890123457, 2.345, "moved"],
    ]
    assert Sketchpad(data={"t": workbook(tmp_path / "t.xlsx", rows)}).data["t"] == {
        "units": [1200, 340],
        "price": [3.5, 12.25],
        "open": [93600, 120],
        "id": [1234567890123456, 1234567890123457],
        "exact": [1.234, 2.345],
        "column 6": [None, "moved"],
    }


def test_a_formula_with_no_stored_value_is_named(tmp_path):
    with pytest.raises(ChainOfImagesError, match="formula in A3"):
        Sketchpad(data={"t": workbook(tmp_path / "t.xlsx", [["a"], [1], ["=A2+1"]])})


def test_a_logo_is_passed_over_but_a_picture_on_a_question_is_not(tmp_path):
    rows = [["Quiz"], ["question", "answer"], ["One?", 1]]
    with_logo = workbook(
        tmp_path / "a.xlsx", rows, lambda sheet: sheet.add_image(Drawing(io.BytesIO(png())), "A1")
    )
    assert load_questions(with_logo).questions[0].answers == ("1",)
    with pytest.raises(ChainOfImagesError, match="row 3 has a picture"):
        load_questions(
            workbook(
                tmp_path / "b.xlsx",
                rows,
                lambda sheet: sheet.add_image(Drawing(io.BytesIO(png())), "B3"),
            )
        )


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (pyarrow.array([0.1], pyarrow.float32()), "0.1"),
        ([datetime.date(2024, 1, 2)], "2024-01-02"),
        ([decimal.Decimal("2.50")], "2.50"),
    ],
)
def test_parquet_keeps_its_answers_and_nested_pictures(tmp_path, answer, text):
    Image.new("RGB", (4, 4)).save(tiff := io.BytesIO(), "TIFF")
    columns = {
        "question": ["What?"],
        "answer": answer,
        "images": [[{"scan": {"bytes": tiff.getvalue()}}]],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "q.parquet")
    (question,) = load_questions(tmp_path / "q.parquet").questions
    assert (question.answers, len(question.images)) == ((text,), 1)


def test_parquet_is_a_table_too(tmp_path):
    pyarrow.parquet.write_table(
        pyarrow.table({"x": pyarrow.array([0.1, None], pyarrow.float32())}), tmp_path / "t.parquet"
    )
    assert Sketchpad(data={"t": tmp_path / "t.parquet"}).data["t"] == {"x": [0.1, None]}


def test_a_table_that_was_pasted_with_its_code_fence(tmp_path):
    assert read(tmp_path, "```csv\nsite,load\nOslo,1\n```\n") == {"site": ["Oslo"], "load": [1]}


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("a,n\n01/02/2024,1\n03/04/2024,2\n", "01/02/2024"),
        ("a;b\n1,200;2\n3,400;4\n", "1,200"),
        ('a,b\n"12,480",x\n"9,315",y\n"2,0770",z\n', "12,480"),
    ],
)
def test_a_column_with_two_readings_stays_text_and_the_model_is_told_why(tmp_path, text, cell):
    assert read(tmp_path, text)["a"][0] == cell
    assert "The column a stays text" in told(tmp_path / "t.csv") and "ambiguous" in told(
        tmp_path / "t.csv"
    )


def test_an_ambiguous_code_page_shows_both_readings_and_an_open_file_settles_it(tmp_path):
    with pytest.raises(ChainOfImagesError, match=r"ambiguous.*encoding=") as caught:
        read(tmp_path, "name,n\nMuñoz,1\nSmith,2\n", "cp1252")
    assert "Muñoz" in str(caught.value) and "Muńoz" in str(caught.value)
    with (tmp_path / "t.csv").open(encoding="cp1252") as file:
        assert Sketchpad(data={"t": file}).data["t"]["name"] == ["Muñoz", "Smith"]


def test_a_table_may_be_bytes_or_a_file_object_of_any_kind(tmp_path):
    book = workbook(tmp_path / "t.xlsx", [["a", "b"], [1, 2]]).read_bytes()
    pyarrow.parquet.write_table(pyarrow.table({"a": [1], "b": [2]}), parquet := io.BytesIO())
    for given in (b"a,b\n1,2\n", io.BytesIO(b"a;b\r\n1;2\r\n"), book, io.BytesIO(book), parquet):
        assert Sketchpad(data={"t": given}).data["t"] == {"a": [1], "b": [2]}


def test_each_visible_sheet_that_holds_a_table_becomes_one(tmp_path):
    def add_sheets(sheet):
        sheet.parent.create_sheet("About").append(["By", "Ann"])
        for name, state in (("May", "visible"), ("Old", "hidden")):
            other = sheet.parent.create_sheet(name)
            other.append(["c", "d"])
            other.append([3, 4])
            other.sheet_state = state

    data = Sketchpad(
        data={"t": workbook(tmp_path / "t.xlsx", [["a", "b"], [1, 2]], add_sheets)}
    ).data
    assert dict(data) == {"t": {"a": [1], "b": [2]}, "t May": {"c": [3], "d": [4]}}


@pytest.mark.parametrize(
    ("number_format", "cells"),
    [
        ("#,##0.0,,", [2.5, -4]),
        ("0,", [2500, -4000]),
        ('0.0,,"M"', ["2.5 M", "-4 M"]),
        ("#,##0;;", [2_500_000, None]),
        (";;;", [None, None]),
    ],
)
def test_a_cell_arrives_as_its_format_shows_it(tmp_path, number_format, cells):
    def change(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = number_format

    path = workbook(
        tmp_path / "t.xlsx", [["a", "b", "c"], ["x", 2_500_000, 1], ["y", -4_000_000, 2]], change
    )
    assert Sketchpad(data={"t": path}).data["t"]["b"] == cells


def test_a_merged_amount_counts_once_and_a_total_of_hidden_rows_is_no_row(tmp_path):
    def change(sheet):
        sheet.merge_cells("B2:B3")
        sheet.row_dimensions[4].hidden = True

    rows = [["item", "cost"], ["a", 70], ["b", None], ["c", 5], ["d", 20], ["Total", 95]]
    table = Sketchpad(data={"t": workbook(tmp_path / "t.xlsx", rows, change)}).data["t"]
    assert table == {"item": ["a", "b", "d"], "cost": [70, None, 20]}


def test_a_frames_index_is_kept_unless_it_counts_the_rows():
    frames = {"years": pandas.DataFrame({"n": [4, 6]}, index=range(2020, 2022))}
    frames["sorted"] = pandas.DataFrame({"n": [6, 4]}).sort_values("n")
    data = Sketchpad(data=frames).data
    assert dict(data) == {"years": {"index": [2020, 2021], "n": [4, 6]}, "sorted": {"n": [4, 6]}}


def test_the_summary_lists_a_few_values():
    assert "3 different: 'open', 'paid', 'lost'" in told(
        {"state": ["open", "paid"] * 40 + ["lost"]}
    )
