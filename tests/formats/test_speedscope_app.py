"""speedscope itself, from npm and in Chromium, opens what we write."""

import base64
import re
import subprocess

import pytest

from support.answers import converted
from support.harness import TESTS
from support.pprof_files import Pprof

WEB = TESTS.parent / "viewer" / "web"
APP = WEB / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
# Opens a profile as speedscope's own command does, and prints its table of functions.
DRIVER = """
import { chromium } from "playwright-core";
const [app, ...loaders] = process.argv.slice(1);
const browser = await chromium.launch({
  executablePath: "/usr/bin/chromium", args: ["--enable-unsafe-swiftshader"] });
for (const loader of loaders) {
  const page = await browser.newPage();
  page.setDefaultTimeout(200000);
  await page.goto(`file://${app}#localProfilePath=${loader}`);
  await page.getByText("Sandwich").click();
  await page.getByText("計算").waitFor();
  console.log((await page.locator("tr").allInnerTexts()).join("|").replace(/\\s+/g, " "));
  await page.close();
}
await browser.close();
"""
FORMATS = ["speedscope", "cpuprofile", "pprof", "collapsed"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    if not APP.exists():
        subprocess.run(["npm", "ci", "--silent"], cwd=WEB, check=True)
    profile = Pprof(("wall", "milliseconds"))
    profile.sample(["main"], 10).sample(["main", "f<T>"], 30).sample(["main", "計算"], 60)
    loaders = []
    for format_name in FORMATS:
        data = base64.b64encode(converted(bytes(profile), format_name))
        loaders.append(tmp_path_factory.mktemp(format_name) / "load.js")
        loaders[-1].write_text(f'speedscope.loadFileFromBase64("p", "{data.decode()}")')
    shown = subprocess.check_output(["node", "--input-type=module", "-e", DRIVER, APP, *loaders],
                                    cwd=WEB, text=True)
    return dict(zip(FORMATS, shown.splitlines()))


@pytest.mark.parametrize("format_name", FORMATS)
def test_speedscope_shows_the_same_shares(tables, format_name):
    rows = re.findall(r"\(([\d.]+)%\)[^|]*\(([\d.]+)%\) *([^| ]+)", tables[format_name])
    shares = {name: (float(total), float(own)) for total, own, name in rows}
    assert shares == {"main": (100, 10), "計算": (60, 60), "f<T>": (30, 30)}, tables[format_name]
