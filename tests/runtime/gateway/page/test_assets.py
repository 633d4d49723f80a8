import pytest


def test_the_page_may_load_nothing_from_elsewhere_and_run_no_inline_script(gateway):
    page = gateway.get("/")
    rules = [rule.split() for rule in page.headers["content-security-policy"].split(";")]
    assert page.headers["content-type"].startswith("text/html")
    assert ["default-src", "'none'"] in rules
    sources = {source for name, *allowed in rules if name.endswith("-src") for source in allowed}
    assert sources == {"'none'", "'self'"}


def test_an_unchanged_file_is_not_sent_twice(gateway):
    etag = gateway.get("/static/js/main.js").headers["etag"]
    assert gateway.get("/static/js/main.js", headers={"If-None-Match": etag}).status_code == 304
    assert gateway.get("/static/js/views.js", headers={"If-None-Match": etag}).status_code == 200


@pytest.mark.parametrize("name", ["missing.js", "js", "..%2F__init__.py"])
def test_only_the_pages_own_files_are_served(gateway, name):
    assert gateway.get(f"/static/{name}").status_code == 404
