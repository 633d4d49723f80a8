from nca.eval.bench import layers, layers_off

EXECUTIVE_TABLES = ("outcomes", "workspace", "directives")


def test_the_benchmarks_bare_turn_does_none_of_the_layers_work(rigs, model):
    rig = rigs()
    layers.furnish(rig.store)

    def tables_used(text, on):
        statements = []
        layers_off.switch_in_the_loop(on=on)
        layers_off.switch_in_the_store(on=on)
        with rig.store._knowledge.file.db.write() as sql:
            sql.set_trace_callback(statements.append)
        rig.say(text, layers.CONVERSATION)
        return {table for table in EXECUTIVE_TABLES if any(table in one for one in statements)}

    try:
        assert tables_used("Never call Bo. Let's focus on the roof.", on=False) == set()
        assert "scratchpad" not in model.last_prompt
    finally:
        used = tables_used("Never call Al. Let's focus on the shed.", on=True)
    assert used == set(EXECUTIVE_TABLES)
    assert "scratchpad" in model.last_prompt


def test_the_switch_reaches_the_memory_actor(mind, model, user):
    def switch(on):
        namespace = mind._service.settings.namespace
        mind._bridge.wait(layers_off.switch_in_the_memory_actor(namespace, on=on))

    def rules_after(text):
        mind.say(text, user=user)
        return mind._bridge.wait(mind._service.memory(user).counts.overview(0, 0)).rules.number

    try:
        switch(on=False)
        assert rules_after("Never call Bo.") == 0
    finally:
        switch(on=True)
    assert rules_after("Never call Al.") == 1
