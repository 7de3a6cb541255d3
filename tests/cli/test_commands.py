"""How the command line is put together."""

import re
from typing import get_type_hints

from tracktune.api.options import DataOptions
from tracktune.cli.options import DATA_OPTIONS


def test_help_lists_the_commands_in_the_order_of_their_use(cli):
    listed = re.findall(r"^  (\w+) ", cli("--help").out.split("Commands:")[1], re.MULTILINE)
    assert " ".join(listed) == "demo init search report export track eval render reid dashboard sync store submit jobs"


def test_every_data_option_of_the_api_is_on_the_command_line():
    assert {"path", *DATA_OPTIONS} == set(get_type_hints(DataOptions))
