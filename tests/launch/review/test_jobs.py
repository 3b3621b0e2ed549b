"""A curator's jobs, in Chromium against the real server."""

import shutil

from playwright.sync_api import expect

from reasoner.run import Run
from reasoner.run.draft import Draft
from tests.launch.commands import MARKUP, contents
from tests.reasoner.kg.constraints import geography as g

expect.set_options(timeout=60_000)


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def choose(page, relation):
    with page.expect_navigation():
        page.get_by_label("Relation").select_option(relation)


def claim(page):
    return page.locator(".card h2").inner_text()


def verdicts(workdir):
    return Draft(Run.open(workdir)).verdicts


def test_a_queue_is_worked_through_by_keys_and_survives_a_kill(serve, page, workdir):
    server, address = serve()
    page.goto(address)
    choose(page, "in_country")
    assert claim(page) == f"Bad {MARKUP} · in_country → country/3"
    expect(page.locator(".card")).to_contain_text("It breaks a constraint")
    assert f"Bad {MARKUP}" in page.locator(".drawing title").all_text_contents()
    assert not page.locator("img").count()
    press(page, "t")
    assert verdicts(workdir) == {g.WRONG_LINK: "rejected", g.RIGHT_LINK: "accepted"}
    press(page, "u")
    assert not verdicts(workdir)

    page.keyboard.press("e")
    page.keyboard.type("Tenlnad\n")
    expect(page.get_by_role("alert")).to_contain_text("did you mean Tenland")
    page.get_by_label("In place of").fill("country/3")
    page.get_by_role("button", name="Replace").click()
    expect(page.get_by_role("alert")).to_contain_text("has already")
    page.get_by_label("In place of").fill("tenl")
    page.get_by_role("option", name="Tenland").click()
    press(page, "Enter")
    choose(page, "people")
    assert claim(page) == "city/150 · people → 200000000"
    press(page, "r")
    choose(page, "")
    skipped = claim(page)
    press(page, "s")
    following = claim(page)
    assert following != skipped

    server.kill()
    server.wait()
    page.keyboard.press("a")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    page.goto(serve()[1])
    assert claim(page) == following
    press(page, "7")
    with page.expect_download() as download:
        page.get_by_role("link", name="TSV").click()
    assert set(download.value.path().read_text().splitlines()[1:]) == {
        "\t".join(row)
        for row in [("remove", *g.WRONG_LINK), ("add", *g.RIGHT_LINK), ("remove", *g.WRONG_UNIT)]
    }


def test_a_second_tab_overrules_nothing_and_a_second_server_only_browses(serve, page, workdir):
    address, other = serve()[1], page.context.new_page()
    for each in (page, other):
        each.goto(address)
    press(page, "r")
    other.keyboard.press("a")
    expect(other.get_by_role("alert")).to_contain_text("is rejected already")
    other.goto(serve()[1])
    expect(other.locator(".notice")).to_contain_text("can only be browsed")
    expect(other.get_by_role("button", name="Accept")).to_be_disabled()
    first = claim(other)
    press(other, "s")
    assert claim(other) != first
    assert list(verdicts(workdir).values()) == ["rejected"]


def test_rules_are_edited_and_a_refit_goes_on_with_the_new_run(serve, page, workdir):
    page.goto(serve()[1])
    press(page, "3")
    choose(page, "in_country")
    rule = page.locator(".rule", has_text="in_country(X, Y) :- in_province(X, A), part_of(A, Y).")
    assert rule.locator("path").count() == 3
    rule.get_by_text("Exceptions").click()
    expect(rule).to_contain_text("The graph lacks O'Town · in_country → country/20")
    page.get_by_text("Add a rule").click()
    for text, at in [("in_country(X, Y) :-\n  capitl(Y, X).", "capitl"), ("a(X) :- b(X)).", ")")]:
        page.locator("textarea").fill(text)
        page.get_by_role("button", name="Add").click()
        expect(page.locator("mark")).to_have_text(at)
    page.locator("textarea").fill("in_country(X, Y) :- capital(Y, X).")
    click(page, "Add")
    press(page, "4")
    with page.expect_navigation():
        page.locator(".rule", has_text="borders goes both ways").get_by_text("Veto").click()
    with page.expect_navigation():
        page.locator(".rule", has_text="more than one capital").get_by_text("Decide on").click()
    click(page, "Reject them")
    assert verdicts(workdir) == {g.SECOND: "rejected"}

    press(page, "7")
    click(page, "Apply them")
    expect(page.get_by_role("heading", name="Refitting")).to_be_visible()
    press(page, "2")
    choose(page, "in_country")
    press(page, "a")
    press(page, "7")
    expect(page.locator("main")).to_contain_text("removed 1")
    expect(page.locator("main")).to_contain_text("1 decision to apply")
    new = Run.open(workdir.with_name("run-reviewed-1"))
    assert new.decisions.removed == [g.SECOND]
    assert "borders goes both ways." not in [each.text for each in new.constraints()]
    assert "in_country(X, Y) :- capital(Y, X)." in map(str, new.rules("in_country"))
    assert [each.facts[0][1] for each in Draft(new).pending] == ["accepted"]
    page.goto(serve()[1])
    expect(page.locator(".brand")).to_contain_text("run-reviewed-1")


def test_a_failed_refit_leaves_the_run_and_the_decisions(serve, page, workdir):
    page.goto(serve()[1])
    press(page, "r")
    shutil.move(workdir / "rules.jsonl", workdir / "elsewhere")
    before = contents(workdir.parent)
    press(page, "7")
    click(page, "Apply them")
    expect(page.get_by_role("alert")).to_contain_text("rules.jsonl: is missing")
    expect(page.locator("main")).to_contain_text("1 decision to apply")
    assert contents(workdir.parent) == before
    assert [path.name for path in workdir.parent.iterdir()] == ["run"]


def test_entities_and_queries_on_a_narrow_window_of_a_run_without_findings(serve, page, workdir):
    (workdir / "findings.json").unlink()
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(serve()[1])
    expect(page.locator(".card")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    press(page, "5")
    page.keyboard.type("o'to")
    expect(page.get_by_role("option")).to_have_text("O'Town")
    page.keyboard.press("ArrowDown")
    press(page, "Enter")
    expect(page.locator("summary", has_text="O'Town · in_country → country/20")).to_be_visible()
    page.get_by_text("breaks:").first.click()
    expect(page.locator(".evidence")).to_contain_text("just lacks O'Town · in_country → country/20")
    expect(page.locator("main")).to_contain_text("O'Town · founded → 1")
    click(page, "province/20")
    expect(page.locator("h1")).to_have_text("province/20")

    press(page, "6")
    for typed, name in [("in_cou", "in_country"), ("Tow", "O'Town")]:
        page.keyboard.type(typed)
        expect(page.get_by_role("option")).to_have_text(name)
        page.keyboard.press("Tab")
    page.keyboard.type(", X)")
    press(page, "Enter")
    expect(page.locator("details").first).to_contain_text("Because O'Town · in_province")
    click(page, "Prove")
    expect(page.locator(".proof li li").first).to_have_text(
        "O'Town · in_province → province/20 fact"
    )
    page.get_by_label("The query").fill("in_country(X, C), capital(C, 'city/20')")
    click(page, "Predict")
    expect(page.locator("summary").first).to_contain_text("C = country/20")
    page.get_by_label("The query").fill("in_country(X")
    click(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("expected")
    assert (workdir / "findings.json").exists()
