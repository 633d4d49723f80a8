from datetime import UTC, datetime

import pytest

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.parsing.dates import read_date


@pytest.mark.parametrize(
    "spelling",
    [
        "2021-03-04T09:30:00Z",
        " 2021-03-04 10:30:00+01:00 ",
        "2021/03/04 09:30",
        "20210304093000",
        "04.03.2021 09:30",
        "March 4th, 2021 9:30 AM",
        "04-Mar-21 09:30",
        "2021年3月4日 09:30",
        "Thu, 04 Mar 2021 04:30:00 EST",
        "Thu Mar 04 2021 10:30:00 GMT+0100 (Central European Time)",
        1614850200,
        1614850200000,
        "1614850200.0",
    ],
)
def test_every_spelling_is_the_same_moment(spelling):
    assert in_zone(read_date(spelling), UTC) == datetime(2021, 3, 4, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("spelling", ["25/03/2021", "3/25/2021", "20210325"])
def test_a_date_with_one_possible_reading_is_read(spelling):
    assert read_date(spelling).date().isoformat() == "2021-03-25"


def test_a_date_with_two_readings_names_both():
    with pytest.raises(InvalidInputError, match="2021-03-04 or 2021-04-03"):
        read_date("03/04/2021")


@pytest.mark.parametrize(
    "value", ["March 4", "March 2021", "soon", "4 March 2021 09:30 IST", 44259, True, 1e300, []]
)
def test_what_is_missing_from_a_date_is_not_invented(value):
    with pytest.raises(InvalidInputError, match="date"):
        read_date(value)
