import pytest
import typer

from orework.cli import app, spelling


def respelled(message, *names):
    command = typer.main.get_command(app)
    for name in names:
        command = command.commands[name]
    with spelling.for_command(typer.Context(command)):
        return spelling.respell(message)


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("For 5%, pass min_support=0.05.", "For 5%, pass --min-support 0.05."),
        ("Raise min_support or max_results.", "Raise --min-support or --max-results."),
        ("top is a whole number, but got 0.", "--top is a whole number, but got 0."),
        ("Pass header=False, or leading_id=True.", "Pass --no-header, or --leading-id."),
        ("Name them with basket= and item=.", "Name them with --basket and --item."),
        ('Try kind="closed" (or top=1e3).', 'Try --kind "closed" (or --top 1e3).'),
        ("Pass separator=';' or sheet=...", "Pass --separator ';' or --sheet"),
        ("Pass names=['a b', 'c].']", 'Pass --names "a b,c]."'),
        ("Pass where='top=1'.", "Pass --where 'top=1'."),
        ("It's min_count, the set's floor.", "It's --min-count, the set's floor."),
        ("Save it with .write(path).", "Save it with -o FILE."),
    ],
)
def test_options_become_flags(python, shell):
    assert respelled(python, "itemsets") == shell


@pytest.mark.parametrize(
    "message",
    [
        "No column is named 'min_support' or \"top=3\".",
        r"Row 2 holds 'it\'s min_count=2'.",
        "Cannot read runs/min_support=0.1/part.csv, item=12/part.csv or min_count.csv.",
        "The top item is in no basket, where a header is.",
        "An unknown_option=3 stays, as does --top=3.",
    ],
)
def test_everything_else_stays(message):
    assert respelled(message, "itemsets") == message


def test_a_positional_argument_goes_by_its_name_in_the_usage():
    assert respelled("Raise min_support.", "hadoop", "apriori") == "Raise MINSUP."
