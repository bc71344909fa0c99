import csv
import json
import re
import subprocess
from urllib.parse import unquote

import pytest

HOSTILE = "<script>document.title='ran'</script>&amp;"
# Lays the page out at one width, and reports on it.
FRAME = """<iframe width={width} height=800 src=report.html onload="
  const page = contentDocument, root = page.documentElement, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = encodeURIComponent(JSON.stringify({{
    overflow: root.scrollWidth - root.clientWidth, scripts: all('script,[src],[href]').length,
    text: page.body.innerText, sections: all('h2').map(one => one.textContent),
    charts: all('svg').map(one => one.getBoundingClientRect().height)}}))
"></iframe>"""


def shown(folder, width):
    (folder / "frame.html").write_text(FRAME.format(width=width))
    flags = [
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        "--disable-background-networking",
        "--dump-dom",
    ]
    browser = ["chromium", *flags, f"--user-data-dir={folder / 'profile'}", (folder / "frame.html").as_uri()]
    dom = subprocess.run(browser, check=True, capture_output=True, text=True, timeout=120).stdout
    return json.loads(unquote(re.search("<body>(.*)</body>", dom)[1]))


@pytest.mark.parametrize(
    ("model", "flags", "sections"),
    [
        ("habit", (), ["Learning", "Accuracy", "Reasons"]),
        ("temn", (), ["Learning", "Accuracy", "Patterns", "The memory network by pattern"]),
        ("asppa", ("--set", "hidden=16"), ["Learning", "Accuracy", "Segments and attention"]),
    ],
)
def test_report_in_a_browser(command, city, tmp_path, model, flags, sections):
    data, saved, page = tmp_path / "hostile.csv", tmp_path / "model", tmp_path / "report.html"
    with city.open() as source, data.open("w") as target:
        reader = csv.DictReader(source)
        writer = csv.DictWriter(target, reader.fieldnames)
        writer.writeheader()
        writer.writerows(row | {"category": HOSTILE} for row in reader)
    command("train", data, "--model", model, "--epochs", 2, "--out", saved, *flags)
    (tmp_path / "tuned").write_text(command("tune", data, "--model", "lore", "--json"))
    command("compare", data, "--models", "popular,frequent", "--json", "--out", tmp_path / "compared")
    command("report", saved, data, "--out", page)
    assert not re.search(r"u\d\d|20\d\d-", page.read_text())

    command(
        "report",
        saved,
        data,
        "--out",
        page,
        "--user",
        "u07",
        "--with",
        tmp_path / "tuned",
        "--with",
        tmp_path / "compared",
    )
    assert "nan" not in page.read_text()
    for width in (340, 1300):
        found = shown(tmp_path, width)
        assert found["sections"] == [*sections, "Tuning lore", "Comparison"]
        assert (found["overflow"], found["scripts"]) == (0, 0)
        assert min(found["charts"]) > 50
        assert HOSTILE in found["text"]
        assert ("user u07" in found["text"]) == (model != "temn")


def test_accuracy_on_training_data_is_left_out(command, city, tmp_path):
    command("train", city, "--model", "popular", "--final", "--out", tmp_path / "model")
    command("report", tmp_path / "model", city, "--out", tmp_path / "report.html")
    assert "It is left out" in (tmp_path / "report.html").read_text()
