def test_a_fact_can_be_listed_by_kind_edited_and_removed(gateway, user):
    asked = {"user": user}
    said = [{"text": "I live in Porto. I'm allergic to figs."}]
    gateway.post("/v1/memories", json={**asked, "messages": said}).raise_for_status()
    (figs,) = gateway.get("/v1/facts", params={**asked, "kind": "constraint"}).json()["facts"]
    assert figs["quote"] == "I'm allergic to figs"
    route, text = f"/v1/facts/{figs['id']}", "The user is allergic to dates."

    assert gateway.patch(route, params={"user": "nobody"}, json={"text": text}).status_code == 404
    assert gateway.patch(route, params=asked, json={"text": text}).json()["text"] == text
    assert gateway.delete(route, params=asked).status_code == 200
    held = gateway.get("/v1/facts", params=asked).json()["facts"]
    assert [fact["text"] for fact in held] == ["The user lives in Porto."]
    assert gateway.delete(route, params=asked).status_code == 404
