import argparse

import pytest
from django.core.management import CommandError, get_commands, load_command_class

from journals.shell.command import ShellCommand
from tests.shell.test_journals import run
from tests.support.acting import add_tenant, states, stored


def subparsers(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield each
                yield from subparsers(each)


def test_a_second_selector_does_not_replace_the_first(region):
    add_tenant(region, "acme", 1, env="prod")
    add_tenant(region, "globex", 1, env="prod")

    with pytest.raises(CommandError, match="--selector: is given twice"):
        run("journals", "schedule", "-l", "tenant=acme", "--selector", "env=prod", "freeze")
    assert states() == {"active"}


def test_no_option_of_any_command_keeps_only_its_last_value():
    commands = [load_command_class(app, name) for name, app in get_commands().items() if app == "journals"]
    options = [
        (parser.prog, action)
        for command in commands
        if isinstance(command, ShellCommand)
        for parser in subparsers(command.create_parser("almanac", "any"))
        for action in parser._actions
        if action.option_strings
    ]
    assert len(options) > 50
    assert [
        option
        for option in options
        if type(option[1]) in (argparse._StoreAction, argparse.BooleanOptionalAction)
    ] == []


@pytest.mark.parametrize(
    "options",
    [
        ["--set", "replication=2", "--set", "replication=3"],
        ["--label", "tier=cold", "--remove-label", "tier"],
    ],
)
def test_an_update_that_says_two_things_of_one_field_is_refused(region, options):
    (name,) = add_tenant(region, "acme", 1)
    with pytest.raises(CommandError, match=r"twice|both"):
        run("journals", "schedule", name, "update", *options)


@pytest.mark.parametrize(
    "values", [["s3://a/,s3://b/"], ["s3://a/, s3://b/"], ["s3://a/ s3://b/"], ["s3://a/", "s3://b/"]]
)
def test_several_stores_are_several_urls(region, values):
    (name,) = add_tenant(region, "acme", 1)
    run("journals", "schedule", name, "update", *(f"--set=fragment.stores={value}" for value in values))
    assert stored(name).spec.fragment.stores == ["s3://a/", "s3://b/"]
