"""A command's help, with each argument spelled as its `metavar` is."""

from typing import Any

from typer.core import TyperCommand


class PlainUsageCommand(TyperCommand):
    """Newer versions of Typer add brackets, dots and a Python type to a `metavar`; older ones do not."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(argument.metavar for argument in self._parameters(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(each.metavar.strip("[]."), each.help) for each in self._parameters(ctx, "argument")]
        options = [row for each in self._parameters(ctx, "option") if (row := each.get_help_record(ctx))]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _parameters(self, ctx: Any, kind: str) -> list[Any]:
        return [each for each in self.get_params(ctx) if each.param_type_name == kind]
