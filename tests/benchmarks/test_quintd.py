"""The scoring of the Quintd benchmark, on an answer of our own."""

import json
import sys

from benchmarks.quintd import main


def test_a_mark_counts_as_caught_inside_a_label_and_as_false_outside(tmp_path, monkeypatch, capsys):
    case = {
        "domain": "shop",
        "table": 2,
        "result": "year,sales\n2019,410\n2020,385",
        "answer": "Sales were 385 in 2019, and 999 in 2020.",
        "labels": [{"start": 11, "end": 14, "kind": "incorrect"}],
    }
    monkeypatch.setattr(sys, "argv", ["quintd", "--data", str(tmp_path)])
    main()
    assert capsys.readouterr().out.startswith("Skipped")
    (tmp_path / "answers.jsonl").write_text(json.dumps(case))
    main()
    assert "all: wrong figures marked 1 of 1 (100.0%), others 1 of 3" in capsys.readouterr().out
