"""The page in Chromium, on a real pool."""

import pytest
from playwright.sync_api import expect, sync_playwright
from pools import EXECUTING, need, until
from web_site import Site

pytestmark = [pytest.mark.slow, pytest.mark.ci]
expect.set_options(timeout=30_000)

OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
SLEEP = "executable = /bin/sleep\narguments = 600\n"
MARKUP = "<img src=x onerror=alert(1)>" + "w" * 70


@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def test_it_follows_the_pool_without_reloading_or_losing_focus(pool, page):
    with Site(pool) as site:
        page.goto(site.url)
        expect(page.get_by_text("The queue is empty.")).to_be_visible()
        page.evaluate("window.sameDocument = true")
        page.get_by_role("link", name="Week").focus()
        pool.submit(SLEEP + "queue 6")
        expect(page.locator("#running-jobs")).to_have_text("4")
        expect(page.locator("#idle-jobs")).to_have_text("2")
        expect(page.get_by_role("img", name="running jobs over the last")).to_be_visible()
        expect(page.get_by_role("link", name="Week")).to_be_focused()
        assert page.evaluate("window.sameDocument")
    expect(page.get_by_text("This page's server does not answer.")).to_be_visible()


def test_pausing_stops_the_updates_and_typing_survives_them(pool, site, page):
    page.clock.install()
    page.goto(site.url + "queue")
    page.get_by_label("User").fill("half-typ")
    page.get_by_role("button", name="Pause").click()
    cluster = pool.submit(SLEEP + "hold = true")
    site.showing("queue", f"ID: {cluster}")
    page.evaluate("() => { const real = fetch; window.fetches = 0; fetch = (...all) => (fetches++, real(...all)); }")
    page.clock.run_for(10_000)
    assert page.evaluate("fetches") == 0
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("link", name=f"ID: {cluster}")).to_be_visible()
    expect(page.get_by_label("User", exact=True)).to_have_value("half-typ")


def test_the_keyboard_leads_from_the_overview_to_why_a_job_waits(pool, site, page):
    cluster = pool.submit(SLEEP + "batch_name = large\nrequest_memory = 900G")
    site.showing("", "large")
    page.goto(site.url)
    for label in "large", f"{cluster}.0":
        until(lambda label=label: page.keyboard.press("Tab") or page.evaluate("document.activeElement.text") == label)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("lower request_memory")


def test_every_page_fits_a_phone_shows_text_as_text_and_loads_only_its_own_files(pool, site, page):
    running = pool.submit(SLEEP + f"batch_name = {MARKUP}")
    idle = pool.submit(SLEEP + f'requirements = Name == "{MARKUP}"')
    running.event(EXECUTING)
    pool.write("node.sub", SLEEP + "queue\n")
    pool.write("a.dag", "JOB <script>1</script> node.sub\nJOB b node.sub\nPARENT <script>1</script> CHILD b\n")
    pool.run("condor_submit_dag", "a.dag")
    site.showing(dag := f"dag?id={idle.id + 1}", "1 running")
    site.showing("queue", MARKUP[:50])
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.set_viewport_size({"width": 360, "height": 740})
    for path in "", "machines", "machine?name=node.test", "queue", "jobs", "dags", "shares", f"job?id={idle}", dag:
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.locator("main img, main script").count() == 0, path
    expect(page.locator(".node.running text").first).to_have_text("<script>1</script>")
    assert complaints == []
    assert all(url.startswith(site.url) for url in requests)


def test_it_is_dark_when_the_system_is(site, page):
    page.goto(site.url)
    for scheme, colour in ("light", "rgb(244, 245, 247)"), ("dark", "rgb(17, 21, 26)"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
