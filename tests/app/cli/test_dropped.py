"""No flag replaces another, or a part of the spec file, in silence."""

import json

import pytest
import typer.main
from typer.core import TyperGroup, TyperOption
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.app.cli.files import spec_fields
from ergocert.core.errors import InputError
from ergocert.core.spec import ExternalSpec, Spec
from tests.support.samples import csv, demand


def single_flags(command, words=()):
    for name, child in command.commands.items():
        if isinstance(child, TyperGroup):
            yield from single_flags(child, (*words, name))
            continue
        for flag in child.params:
            if isinstance(flag, TyperOption) and not flag.multiple and not flag.is_flag:
                yield [*words, name], flag.opts


def test_every_flag_of_one_value_in_every_command_is_refused_twice(capsys):
    root = typer.main.get_command(cli)
    found = list(single_flags(root))
    assert (["certify"], ["--metric"]) in found
    assert (["webhooks", "add"], ["--url"]) in found
    for words, spellings in found:
        # --help would end the command before it does anything, were the repeat let through.
        with pytest.raises(SystemExit) as ended:
            root.main([*words, spellings[0], "1", spellings[-1], "2", "--help"])
        assert ended.value.code == 2
        assert f"{' or '.join(spellings)} is given 2 times" in capsys.readouterr().err


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_bytes(csv(demand(300)))
    return lambda command, *flags: CliRunner().invoke(cli, [command, "data.csv", "--target", "demand", *flags])


def test_lists_and_switches_may_be_repeated_and_a_value_may_look_like_a_flag(run):
    flags = ["--seasons", "7", "--seasons", "24", "--json", "--json", "--name", "--prediction"]
    certificate = json.loads(run("certify", "--prediction", "forecast", *flags).stdout)
    assert (certificate["spec"]["seasons"], certificate["dataset"]["name"]) == ([7, 24], "--prediction")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--day-first", "--month-first"], "--day-first or --month-first is given 2 times"),
        (["--float64"], "Give --onnx too"),
        (["--draws", "out", "--report", "./out"], "out is named twice"),
        (["--report", "data.csv"], "data.csv is named twice"),
    ],
)
def test_flags_that_undo_each_other_are_refused(run, flags, expected):
    done = run("fit", *flags)
    assert expected in done.stderr + str(done.exception)


def joined(folder, kind, in_file, **flags):
    (folder / "spec.json").write_text(in_file if isinstance(in_file, str) else json.dumps({"target": "y"} | in_file))
    return spec_fields(kind, folder / "spec.json", False, **flags)


@pytest.mark.parametrize(
    ("name", "in_file", "in_flag", "expected"),
    [
        ("metric", {"name": "mae", "cap": 5}, "absolute_error", {"name": "absolute_error", "cap": 5}),
        ("metric", {"quantile": 0.9}, "pinball", {"name": "pinball", "quantile": 0.9}),
        ("interval", {}, {"level": 0.8}, {"level": 0.8}),
        ("known_ahead", ["a", "b"], ["b", "c"], ["a", "b", "c"]),
        ("horizon", 3, 3, 3),
    ],
)
def test_a_flag_adds_to_the_spec_file(tmp_path, name, in_file, in_flag, expected):
    assert joined(tmp_path, Spec, {name: in_file}, **{name: in_flag})[name] == expected


@pytest.mark.parametrize(
    ("kind", "name", "in_file", "in_flag", "flag"),
    [
        (ExternalSpec, "prediction", "a", "b", "--prediction"),
        (ExternalSpec, "prediction", {"lag": 1}, "b", "--prediction"),
        (Spec, "target", ["y", "z"], "y", "--target"),
        (Spec, "metric", {"name": "mape", "cap": 5}, "mae", "--metric"),
        (Spec, "inputs", {"y": [1]}, "auto", "--auto"),
        (Spec, "interval", {"level": 0.9}, {"level": 0.8}, "--interval"),
        (Spec, "horizon", 14, 1, "--horizon"),
    ],
)
def test_a_flag_that_contradicts_the_spec_file_is_refused(tmp_path, kind, name, in_file, in_flag, flag):
    with pytest.raises(InputError, match=f"{flag} sets `{name}`"):
        joined(tmp_path, kind, {name: in_file}, **{name: in_flag})


def test_a_spec_file_that_repeats_a_name_is_refused(tmp_path):
    with pytest.raises(InputError, match="'at_most' twice"):
        joined(tmp_path, Spec, '{"target": "y", "requirements": [{"at_most": 1, "at_most": 9}]}')


def test_python_arguments_that_collide_are_refused_and_others_are_kept():
    frame = demand(300).assign(shift=[3, 4, 5] * 100, line=[6, 7] * 150).astype({"shift": "category"})
    with pytest.raises(InputError, match="`from_`"):
        ergocert.certify(frame, "demand", "forecast", from_="2020-01-01", **{"from": "2020-01-02"})
    certificate = ergocert.certify(frame, "demand", "forecast", upload={"categories": ["line"]}, dataset="plant")
    assert (certificate.dataset.upload["categories"], certificate.spec["dataset"]) == (["shift", "line"], "plant")


def test_a_field_that_another_leaves_without_effect_is_refused_but_opens_where_it_is_stored():
    fields = {"dataset": "", "target": "y", "loss": "absolute", "noise_deviation": 2.0}
    with pytest.raises(InputError, match="`noise_deviation` is for the square loss"):
        Spec.parse(fields)
    assert Spec.read(fields).noise_deviation == 2
