"""What all of our commands add to click's: help that opens with an example and groups its options, and two refusals."""

import collections
from collections.abc import Mapping

import click

from w2vcli.cli.examples import EXAMPLES
from w2vcli.runtime.rules import READING_RULES

_FEW_OPTIONS = 12  # that read well as one list
_OWN_HEADING = "Options"
# The options that have a heading of their own, by their parameters' names, in the order of the help.
_HEADINGS = {
    "Vocabulary": ("min_count", "max_vocab", "vocab", "phrases", "stop_words"),
    "Starting from": ("cooc", "parallel", "init", "freeze"),
    "The model": (
        "preset",
        "kind",
        "dim",
        "vectors",
        "weighting",
        "no_index",
        "window",
        "fixed_window",
        "history",
        "combine",
        "train_words",
        "subwords",
        "buckets",
        "spelling",
    ),
    "Learning": ("epochs", "lr", "min_lr", "schedule", "sample", "seed", "deterministic", "eval"),
    "The loss": ("loss", "negative", "negatives_per", "ns_exponent", "x_max", "weight_power", "decay", "l2"),
    "Classifiers": (
        "word_ngrams",
        "dropout",
        "min_label_count",
        "no_calibration",
        "valid",
        "tune",
        "tune_k",
        "tune_label",
    ),
    "Checkpoints": ("checkpoint", "checkpoint_every", "resume"),
    "Reading text": tuple(READING_RULES),
    "Running": ("threads", "memory", "cluster", "workers", "quiet", "help"),
}
_HEADING_OF = {name: heading for heading, names in _HEADINGS.items() for name in names}


def _write_example(context: click.Context, formatter: click.HelpFormatter) -> None:
    _, _, name = context.command_path.partition("w2vcli ")
    if name in EXAMPLES:
        with formatter.section("Example"):
            for line in EXAMPLES[name]:
                formatter.write(f"{' ' * formatter.current_indent}{line}\n")


class Command(click.Command):
    def options_to_show(self, context: click.Context) -> list[click.Parameter]:
        return [parameter for parameter in self.get_params(context) if isinstance(parameter, click.Option)]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_example(ctx, formatter)
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = self.options_to_show(ctx)
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (_OWN_HEADING, *_HEADINGS)}
        for option in options:
            heading = _HEADING_OF.get(str(option.name), _OWN_HEADING) if len(options) > _FEW_OPTIONS else _OWN_HEADING
            if record := option.get_help_record(ctx):
                sections[heading].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, context: click.Context, args: list[str]) -> None:
        """click would keep the last value, and silently drop the others."""
        _, _, given = self.make_parser(context).parse_args(list(args))
        for parameter, count in collections.Counter(given).items():
            if count > 1 and isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag):
                raise click.UsageError(f"{parameter.opts[-1]} takes one value, but is given {count} times", context)


class Group(click.Group):
    command_class = Command
    elsewhere: Mapping[str, str] = {}  # what users type as a command of this group, and the form that we have

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_example(ctx, formatter)
        super().format_help_text(ctx, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self.elsewhere and not ctx.resilient_parsing:
            raise click.UsageError(f"there is no command {args[0]!r}; use `{self.elsewhere[args[0]]}`", ctx)
        return super().resolve_command(ctx, args)
