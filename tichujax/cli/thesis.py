"""`tichujax thesis`: the thesis's whole comparison."""

from collections.abc import Sequence

from tichujax.cli.terminal import parse
from tichujax.compute.devices import use_a_device_for_each_core


def main(argv: Sequence[str]) -> None:
    use_a_device_for_each_core()
    from tichujax.papers.thesis.experiment import ThesisConfig, compare

    print(compare(parse(ThesisConfig, argv, "thesis")))
