from pkgutil import resolve_name

import pytest

from nca.runtime.cluster.actors import repeating


@pytest.mark.parametrize("name", sorted({*repeating.ALWAYS, *repeating.WHEN}))
def test_each_job_that_is_listed_by_name_is_known_by_it(name):
    assert repeating.is_repeatable(resolve_name(name), ([],))
