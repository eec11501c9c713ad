"""How the page looks, with scripts and without."""

import pandas as pd
import pytest

import osda

MEASURE = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  const shown = selector => all(selector).filter(element => element.offsetWidth);
  return {
    sideways: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    pictures: all("img").filter(image => image.naturalWidth && image.width >= 36).length,
    broken: all("img").filter(image => !image.naturalWidth).length,
    deadLinks: shown("a").filter(link => !document.querySelector(link.getAttribute("href"))).length,
    charts: all(".map, .plot").map(chart => Math.min(chart.offsetWidth, chart.offsetHeight)),
    controls: shown("button, input, select").length,
  };
}"""


@pytest.mark.parametrize("kind", ["images", "long names"])
def test_a_report_fits_a_phone_and_a_laptop_with_scripts_and_without(open_report, image_folders, task, tmp_path, kind):
    if kind == "images":
        osda.adapt(*image_folders, backbone="pixels", out=tmp_path / "run")
    else:
        long = "a_very_long_name_without_any_space_" * 3
        source, target = (pd.DataFrame(X).add_prefix(long) for X in (task.X, task.X_target))
        osda.adapt(source.assign(label=long + pd.Series(task.y)), target, out=tmp_path / "run")
        osda.evaluate_run(tmp_path / "run", pd.DataFrame({"label": long + pd.Series(task.y_true)}))

    for has_scripts in (True, False):
        page = open_report(tmp_path / "run", java_script_enabled=has_scripts)
        if has_scripts:
            page.locator(".naming input").first.fill("a_long_new_name_" * 8)
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 740})
            found = page.evaluate(MEASURE)
            assert [found[fault] for fault in ("sideways", "broken", "deadLinks")] == [0, 0, 0]
            assert len(found["charts"]) == (3 if kind == "images" else 4) and min(found["charts"]) >= 200
            assert found["pictures"] >= (60 if kind == "images" else 0)
            assert bool(found["controls"]) == has_scripts
        assert ("review.csv" in page.locator("#next").inner_text()) != has_scripts
