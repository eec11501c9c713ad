import shutil

import numpy as np
import pandas as pd
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_report(browser):
    """Open a run's page, in one browser profile for each set of options. No page may fail or fetch anything."""
    profiles, faults = {}, []

    def open_page(run, before="", **options):
        if (key := repr(options)) not in profiles:
            profiles[key] = browser.new_context(**options)
        page, address = profiles[key].new_page(), (run / "report.html").resolve().as_uri()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("console", lambda fault: faults.append(fault))
        page.on("request", lambda request: request.url == address or faults.append(request))
        page.add_init_script(before)
        page.goto(address)
        return page

    yield open_page
    for profile in profiles.values():
        profile.close()
    assert not faults


@pytest.fixture
def pumps(tmp_path, monkeypatch):
    """Write source.csv of three classes and target.csv of five into the working folder. Gives each id's class."""
    monkeypatch.chdir(tmp_path)

    def write(names=("healthy", "worn bearing", "blocked", "cavitation", "leak"), prefix="P-"):
        rng = np.random.default_rng(0)
        for name, codes in (("source", np.arange(120) % 3), ("target", np.arange(300) % 5)):
            table = pd.DataFrame(8 * np.eye(6)[codes] + rng.normal(size=(len(codes), 6))).round(2).add_prefix("x")
            table = table.assign(id=[f"{prefix}{row}" for row in table.index], state=np.array(names)[codes])
            table.drop(columns="state" if name == "target" else []).to_csv(f"{name}.csv", index=False)
        return table.set_index("id")["state"].astype(str)

    return write
