"""The list of commands. Each imports what it needs when it runs, so that `--help` loads no heavy library."""

from typing import Annotated

import typer

from tablewood.cli import model_commands, table_commands
from tablewood.cli.starting import with_libraries
from tablewood.version import __version__

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  tablewood {line}" for line in lines)  # \b: do not wrap these lines


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"tablewood {__version__}")
        raise typer.Exit


@app.callback(
    invoke_without_command=True,
    epilog=_examples(
        "demo", "fit sales.csv --target price --out prices", "predict prices new.csv --out predictions.csv"
    ),
)
def about(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A raw table goes in; a validated, explained model comes out."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


_EXAMPLES = {
    table_commands.demo: ["demo", "demo --rows 20000 --out auctions"],
    table_commands.fit: [
        "fit sales.csv --target price --out prices",
        "fit sales.csv --target price --time sale_date --metric rmsle",
        "fit visits.parquet --target outcome --group patient --budget 60",
    ],
    model_commands.predict: [
        "predict prices/model.tw new.csv --out p.csv --keep sale_id",
        "predict prices new.csv --out p.csv --interval 0.9 --reasons 3",
        "predict churn new.csv.gz --out p.csv --probabilities",
    ],
    model_commands.evaluate: [
        "evaluate prices/model.tw labelled.csv",
        "evaluate prices labelled.csv --metric mae --json",
    ],
    model_commands.explain: [
        "explain prices/model.tw new.csv --row 3",
        "explain prices new.csv",
        "explain prices labelled.csv --method permutation",
    ],
    table_commands.check: ["check sales.csv", "check sales.csv --target price --time sale_date"],
    table_commands.drift: ["drift sales.csv new.csv --ignore price", "drift sales.csv --time sale_date"],
}
for command, lines in _EXAMPLES.items():
    app.command(epilog=_examples(*lines))(with_libraries(command))  # type: ignore[arg-type]
