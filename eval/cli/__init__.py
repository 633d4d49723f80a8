"""`nca eval`. Imports in this package are late, since every `nca` command loads it."""

import typer

from nca.eval.cli import answers, memory

app = typer.Typer(no_args_is_help=True, help="Measure recall and answers against baselines.")

for command in (
    *(answers.ab, answers.ablations, answers.questions, answers.qa),
    *(memory.layers, memory.context, memory.subminds, memory.facts, memory.retrieval),
):
    app.command()(command)
