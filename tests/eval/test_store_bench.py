from nca.eval.bench import store


def test_the_benchmark_measures_each_size_against_its_floor():
    (section,) = store.run([50], samples=3)
    recall, agent, write, bulk, resident = section.tables
    ((size, floor, typical, slow, ratio, _),) = recall.rows
    assert (size, ratio) == (50, typical / floor)
    assert 0 < typical <= slow
    assert write.rows[0][0] == resident.rows[0][0] == 50
    assert all(ratio > 0 for ratio in agent.rows[0])
    assert bulk.rows[0][0] == 18
