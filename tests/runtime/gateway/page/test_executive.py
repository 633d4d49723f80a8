"""The layers, halted calls, feedback and the check-in, on a gateway that has tools."""

import json

import pytest
from playwright.sync_api import expect

from nca.eval.rig import file_server_settings
from support.gateway import served
from support.rigs import call, in_turn

MARKUP = "<img src=x onerror=boom()>"
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return tmp_path_factory.mktemp("depot")


@pytest.fixture(scope="module")
def gateway(shared_mind, runtime_variables, files, tmp_path_factory):
    folder, depot = tmp_path_factory.mktemp("gateway"), file_server_settings(files)
    (config := folder / "nca.toml").write_text(
        f"[tools.servers.depot]\ncommand = {json.dumps(depot.command)}\n"
        f"args = {json.dumps(depot.args)}\n"
    )
    with served(folder / "serve.log", NCA_CONFIG=str(config), **runtime_variables) as http:
        yield http


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def test_a_halted_call_is_cancelled_and_then_confirmed(visit, model, files, kept):
    (victim := files / MARKUP).write_text("precious")
    delete = call("depot_delete_file", name=MARKUP)
    model.reply = in_turn(delete, "I won't.", delete, "It is gone.")
    page = visit()
    say(page, "Delete that file.")
    panel = page.get_by_role("complementary", name="Inside the turn")
    for shown in ("Halted: conflict 7 of 10", MARKUP, "Window used", "Confidence"):
        expect(panel).to_contain_text(shown)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("log")).to_contain_text("I won't.")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    assert victim.exists()

    say(page, "Delete it after all.")
    expect(page.get_by_role("button", name="Confirm")).to_be_visible()
    page.reload()
    page.get_by_label("Message", exact=True).fill("A draft")
    page.get_by_role("button", name="Confirm").press("Enter")
    expect(panel).to_contain_text("Inside turn 4")
    expect(page.get_by_label("Message", exact=True)).to_have_value("A draft")
    assert not victim.exists()
    assert {"cancel", "confirm"} <= set(kept())

    page.reload()
    expect(page.get_by_role("log").locator("article")).to_have_count(4)
    page.get_by_role("link", name="Memories").click()
    result = page.locator(".memory", has_text="Tool: depot_delete_file")
    expect(result).to_contain_text(f"Deleted {MARKUP}.")


def test_a_returning_user_is_greeted_and_their_verdict_reaches_the_map(visit, remember):
    remember("I adopted a greyhound called Pim.", at="2025-01-05T10:00:00")
    page = visit()
    expect(page.locator(".welcome")).to_contain_text("greyhound called Pim")
    say(page, "What is 6 * 7?")
    page.get_by_role("button", name="Good reply").click()
    expect(page.get_by_role("button", name="Good reply", pressed=True)).to_be_visible()
    page.get_by_role("button", name="Bad reply").press("Space")
    expect(page.get_by_role("button", name="Good reply", pressed=False)).to_be_visible()
    page.get_by_role("link", name="Layers").click()
    expect(page.locator(".layer", has_text="L25")).to_contain_text("0% good")


def test_the_map_follows_the_memory_and_outlasts_a_lost_connection(visit, remember):
    page = visit("layers", viewport=PHONE)
    intake = page.locator(".layer", has_text="Intake")
    expect(intake).to_contain_text("Absent")
    expect(page.locator(".layer-grid .layer")).to_have_count(28)
    expect(page.locator(".drive", has_text="Budget")).to_contain_text("Absent")
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")

    page.route("**/v1/layers*", lambda route: route.abort(), times=1)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(intake).to_be_visible()
    remember("I keep bees.")
    expect(intake).to_contain_text("1 message stored")
    expect(page.get_by_role("alert")).to_have_count(0)
