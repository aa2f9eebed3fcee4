"""The page of arcprof view, in Chromium and in Firefox. The scenarios are in web/test.

SCENARIO=PATTERN in the environment chooses among them.
"""

import json
import os
import re
import shutil

import pytest
from commands import arcprof, report_json, run
from compiling import compile_program
from needs import needs_engine, require
from paths import ROOT, TESTS
from readers.page_data import needs_viewer
from readers.reported_figures import reported_figures
from writers.random_profiles import write_random_profile

pytestmark = [needs_viewer, needs_engine]


def write_page_and_report(profile):
    name = profile.stem
    arcprof("view", "-o", f"{name}.html", profile.name, cwd=profile.parent)
    profile.with_suffix(".json").write_text(json.dumps(report_json(profile)))


def record(source, *options):
    program = compile_program(source, source.with_suffix(""), "-O2", "-g")
    profile = source.with_suffix(".arc")
    arcprof("run", *options, "-o", profile, f"./{program.name}", cwd=source.parent)
    return profile


def write_shop(folder):
    shutil.copytree(TESTS / "fixtures/view", folder, dirs_exist_ok=True)
    write_page_and_report(folder / "shop.out")
    old = (folder / "shop.out").read_text().replace("8 3000", "8 2000").replace("2 6000", "2 5000")
    (folder / "old.out").write_text(old)
    arcprof("view", "-o", "diff.html", "old.out", "shop.out", cwd=folder)
    arcprof("view", "-o", "calls.html", "calls_old.out", "calls_new.out", cwd=folder)
    for name in "shared", "idle", "xdebug":
        arcprof("view", "-o", f"{name}.html", f"{name}.out", cwd=folder)
    (folder / "cut.html").write_bytes((folder / "shop.html").read_bytes()[:-2000])


def write_copied_names(profile):
    """The costliest functions, each as the report shortens its name and in full."""
    flat = "report", "--flat", "--events", "Ir", "--top", "60", profile
    names = [function["name"] for function in report_json(*flat[1:])["functions"]]
    copied = []
    for width in "80", "130":
        lines = arcprof(*flat, env=os.environ | {"COLUMNS": width}).stdout.splitlines()
        first = next(n for n, line in enumerate(lines) if re.match(r" *self .* function", line))
        column = lines[first].index("function")
        rows = lines[first + 1:first + 1 + len(names)]
        copied += zip((row[column:].split("  ")[0] for row in rows), names, strict=True)
    (profile.parent / "copied.json").write_text(json.dumps(copied))


def write_containers(folder):
    source = folder / "containers.cpp"
    text = (ROOT / "bench/workloads/containers.cpp").read_text()
    source.write_text(text.replace("round < 60", "round < 2"))
    profile = record(source, "--stacks", "--cache")
    write_page_and_report(profile)
    write_copied_names(profile)


def write_wordcount(folder):
    """The old build has a function and a line that the new one lacks."""
    text = (ROOT / "examples/wordcount.c").read_text()
    body = "return (unsigned char)text[0] % BUCKETS;"
    better = "unsigned h = 0;\nwhile (*text)\nh = h * 31 + *text++;\nreturn h % BUCKETS;"
    ending = "    text[length] = '\\0';"
    old = text.replace("static unsigned hash", "NOT_INLINED unsigned hash")
    old = old.replace("hash(", "first_letter(").replace("enum {", "volatile unsigned idle; enum {")
    old = old.replace(ending, "    idle = idle * 7 + length;\n" + ending)
    profiles = []
    for name, source in ("old", old), ("new", text.replace(body, better)):
        (folder / name).mkdir()
        (folder / name / "wordcount.c").write_text(source)
        profiles.append(record(folder / name / "wordcount.c"))
    arcprof("view", "-o", folder / "wordcount.html", *profiles)
    arcprof("view", "-o", folder / "slower.html", *reversed(profiles))
    (folder / "wordcount.txt").write_text(arcprof("diff", "--width", "150", *profiles).stdout)


def write_growth(folder):
    program = compile_program(TESTS / "programs/growth/shapes.c", folder / "shapes", "-O1", "-g")
    options = "--sizes=200,400,800,1600", "--html=growth.html"
    done = arcprof("growth", *options, "--width=150", "--", program, "{}", cwd=folder)
    (folder / "growth.txt").write_text(done.stdout)


def write_mix(folder):
    events = "events: flops vector_flops bytes_read bytes_written cpu_ns"
    costs = "fn=kernel\n1 8000 2000 3000 1000 2000\nfn=brief\n1 100 0 50 50 1"
    (folder / "mix.out").write_text(f"{events}\n{costs}\n")
    arcprof("view", "-o", "mix.html", "mix.out", cwd=folder)


def write_heap(folder):
    scenes = compile_program(TESTS / "programs/heap/scenes.c", folder / "scenes", "-g", "-pthread")
    arcprof("run", "--heap", "-o", "heap.arc", scenes, "basics", cwd=folder)
    arcprof("view", "-o", "heap.html", "heap.arc", cwd=folder)


def write_data(folder):
    shutil.copy(TESTS / "programs/data/turns.c", folder)
    write_page_and_report(record(folder / "turns.c", "--data", "--sharing"))


def write_agreement(folder):
    generated = [write_random_profile(folder / f"{n}.arc", 1, "unrecorded", n) for n in (0, 2)]
    recorded = [folder / build / "wordcount.arc" for build in ("old", "new")]
    subjects = generated[:1], generated, [record(folder / "sorting.c")], recorded
    cases = []
    for number, profiles in enumerate(subjects):
        page = f"agreement{number}.html"
        arcprof("view", "-o", page, *profiles, cwd=folder)
        for my_code in False, True:
            case = {"page": page, "fragment": f"event=Ir&mine={json.dumps(my_code)}"}
            cases.append(case | reported_figures(profiles, "Ir", my_code))
    (folder / "agreement.json").write_text(json.dumps(cases))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    require("npm")
    run(ROOT / "scripts/web-modules.sh", "all", timeout=300)
    folder = tmp_path_factory.mktemp("pages")
    shutil.copytree(TESTS / "programs/view", folder, dirs_exist_ok=True)
    write_shop(folder)
    write_containers(folder)
    write_wordcount(folder)
    write_growth(folder)
    write_mix(folder)
    write_heap(folder)
    write_data(folder)
    write_agreement(folder)
    for name in "inlined.c", "copies.c":
        write_page_and_report(record(folder / name, "--stacks"))
    bundle = "--bundle", "--platform=node", "--packages=external", f"--outfile={folder}/all.cjs"
    run(ROOT / "web/node_modules/.bin/esbuild", ROOT / "web/test/all.ts", *bundle)
    return folder


# Firefox is slow, so `make test` plays only the scenarios in which browsers are likely to differ.
IN_FIREFOX = "from the flame|zoom, back|keyboard|markup|narrow|shortcuts|has the report's fig|drawn"


@pytest.mark.parametrize("programs, scenarios", [
    ("chromium", ""),
    ("firefox-esr firefox", IN_FIREFOX),
    pytest.param("firefox-esr firefox", "", marks=pytest.mark.programs),
], ids=["chromium", "firefox", "all of firefox"])
def test_view_in(pages, programs, scenarios):
    browser = next(filter(None, map(shutil.which, programs.split())), None)
    if not browser:
        pytest.skip(f"needs {programs.split()[0]}")
    if re.search(r"Firefox (\d\d|1[0-3]\d|140)\.", run(browser, "--version").stdout):
        pytest.skip("needs a Firefox newer than 140, for Playwright to drive it")
    environment = os.environ | {"NODE_PATH": str(ROOT / "web/node_modules"), "BROWSER": browser}
    environment.setdefault("SCENARIO", scenarios)
    done = run("node", "all.cjs", cwd=pages, env=environment, status=None, timeout=600)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    # The test that holds the scenarios counts as one, even if none of them ran.
    assert re.search(r" pass ([2-9]|\d\d)", done.stdout)
