import pandas as pd

from osda.storage.predictions import read_predictions, write_predictions


def test_text_stays_text_in_a_spreadsheet_and_is_read_back_as_it_was(tmp_path):
    names = ["=1+1", "'=1+1", "@home", "-1", "NA", "007", "'tis"]
    write_predictions(pd.DataFrame({"id": names, "label": names, "nearest_class": names}), tmp_path / "p.csv")
    cells = [line.split(",")[0] for line in (tmp_path / "p.csv").read_text().splitlines()[1:]]
    assert cells == ["'=1+1", "''=1+1", "'@home", "-1", "NA", "007", "'tis"]
    assert read_predictions(tmp_path / "p.csv")["label"].tolist() == names
