import pytest
from matplotlib.figure import Figure

from launch.reproduce.table import Mean, Plot, Table
from reasoner.runtime import storage


def test_an_interval_is_students():
    assert Mean.of([1, 2, 3, 4, 5]).interval == pytest.approx(2.776 * (2.5 / 5) ** 0.5, rel=1e-3)
    assert Mean.of([7]) == Mean(7, None, [7])


def test_a_table_keeps_each_seed_and_a_users_name_stays_text(tmp_path):
    row = {"Data": r"a|<b>$\x$", "MRR": Mean.of([0.5, 0.52]), "Rules": 1200, "Paper": None}
    table = Table("How.", [row], Plot("Data", "MRR", ("Data",)))
    text = table.write(tmp_path, "t", "Title", "quick", {row["Data"]: [3, 4]})
    assert r"Seeds: 3, 4 for a\|\<b\>$\\x$. ± is" in text
    assert r"| a\|\<b\>$\\x$ | 0.510 ± 0.127 | 1,200 |  |" in text
    assert (tmp_path / "t.md").read_text("utf-8") == text
    assert storage.read_json(tmp_path / "t.json")["rows"][0]["MRR"]["values"] == [0.5, 0.52]
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("heights", [(11_112.0, 12_010.0), (2.0, 9.0), (11.0, 111.0), (6.0, 7e4)])
def test_an_axis_has_a_number_whatever_the_values_span(tmp_path, monkeypatch, heights):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    rows = [{"Size": 250, "Ideas": str(each), "Nodes": each} for each in heights]
    table = Table("How.", rows, Plot("Ideas", "Nodes", ("Size",), log=True))
    table.write(tmp_path, "t", "Title", "quick", {})
    (axes,) = figures[0].axes
    low, high = axes.get_ylim()
    assert any(low <= tick <= high for tick in axes.get_yticks())
