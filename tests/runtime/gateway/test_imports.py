from support.exports import chatgpt, document


def test_an_import_is_listed_and_undone_by_its_user_alone(gateway, user):
    report = gateway.post(f"/v1/import?user={user}", content=document([chatgpt()])).json()
    assert (report["format"], report["total"], report["complete"]) == ("chatgpt", 4, True)
    (conversation,) = gateway.get(f"/v1/conversations?user={user}").json()["conversations"]
    assert conversation["title"] == "Oslo"
    (past,) = gateway.get(f"/v1/imports?user={user}").json()["imports"]
    assert past["id"] == report["id"]
    assert gateway.delete(f"/v1/imports/{past['id']}?user={user}-other").status_code == 404
    assert gateway.delete(f"/v1/imports/{past['id']}?user={user}").json()["memories"] == 2


def test_a_cut_off_or_wrong_file_is_an_error(gateway, user):
    def refused(data, **params):
        response = gateway.post("/v1/import", params={"user": user, **params}, content=data)
        assert response.status_code == 422
        return response.json()

    cut = refused(document([chatgpt(), chatgpt("c2")])[:-99])
    assert (cut["error"]["code"], cut["stored"]) == ("incomplete_import", 2)
    assert "is not a ChatGPT" in refused(b"# Keys\nTOKEN=abc\n")["error"]["message"]
    assert "a.yml is not" in refused(b"- alpha\n", name="a.yml")["error"]["message"]
    dump = document([{"memory": "Has a cat", "user_id": name} for name in ("ana", "bo")])
    assert refused(dump)["mem0_users"] == ["ana", "bo"]
