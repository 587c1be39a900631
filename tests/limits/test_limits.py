"""Just past each documented limit, a spec is refused in our own words, by a process with little memory."""

import json
import subprocess
import sys

import pytest

import prespec

BASE = {
    "prespec": 1,
    "name": "limits",
    "seed": 1,
    "datasets": {"d": {"path": "d.csv", "columns": {"g": "treatment", "y": "outcome", "x": "covariate", "i": "id"}}},
    "analyses": {"fit": {"kind": "anova", "formula": "y ~ g"}},
}
CAPPED = """
import contextlib, io, json, sys
with contextlib.suppress(ImportError, ValueError, OSError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))
from prespec.cli.main import main
answers = {}
for name, arguments in json.loads(sys.argv[1]).items():
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main(arguments)
        except SystemExit as stopped:
            answers[name] = stopped.code, said.getvalue()[:2000]
print(json.dumps(answers))
"""


def spec(**parts):
    return json.dumps(BASE | parts)


def many(count, part):
    return {f"n{number}": part for number in range(count)}


def rules(*texts):
    return spec(decision={"pass_if": texts})


def analysis(kind, **options):
    return spec(analyses={"fit": {"kind": kind, **options}})


def formula(right):
    return analysis("anova", formula=f"y ~ {right}")


def where(text):
    return spec(populations={"p": {"where": text}})


def tree(text):
    return spec(priors={"p": {"tree": text}})


def nested(text):
    return "(" * 31 + text + ")" * 31


def names(count, between):
    return between.join(many(count, None))


def doubling(first, times):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


PAST = {
    "bytes": (spec().ljust(2_000_001), "limit of 2 MB"),
    "nesting": ("[" * 42 + "]" * 42, "more than 40 deep"),
    "nodes": ("[" + "1," * 200_000 + "]", "200,000 values"),
    "aliased nodes": (doubling("x", 35), "200,000 values"),
    "aliased characters": (doubling("x" * 100_000, 7), "10,000,000 characters"),
    "datasets": (spec(datasets=many(101, BASE["datasets"]["d"])), "at most 100 datasets"),
    "joins": (spec(datasets=many(51, {"join": {"dataset": "d", "on": "i"}})), "at most 50 joins"),
    "populations": (spec(populations=many(1001, {"where": "x > 0"})), "at most 1,000 populations"),
    "panels": (spec(panels=many(1001, {"path": "p.csv"})), "at most 1,000 panels"),
    "documents": (spec(documents=list(many(1001, None))), "at most 1,000 documents"),
    "priors": (spec(priors=many(1001, {"tree": "(a)"})), "at most 1,000 priors"),
    "gates": (spec(gates=many(501, {"kind": "missing", "at_most": 0})), "at most 500 gates"),
    "analyses": (spec(analyses=many(2001, BASE["analyses"]["fit"])), "at most 2,000 analyses"),
    "rules": (rules(*["fit.n > 1"] * 5001), "at most 5,000 rules"),
    "all rules' length": (rules(*["fit.n > 1".ljust(10_000)] * 50, "a"), "at most 500,000 characters"),
    "name": (spec(name="n" * 101), "cannot be used as a name"),
    "frozen input": (spec(documents="large.pdf"), "limit of 500 MB"),
    "whole number": (spec(seed=2**53), "at most 9,007,199,254,740,991"),
    "rule length": (rules("fit.n >".ljust(10_000) + "1"), "10,000 characters"),
    "rule depth": (rules(nested("fit.n > 1")), "30"),
    "rule factors": (rules("fit.n" + " * 2" * 201 + " > 1"), "200"),
    "digits": (rules("fit.n > " + "1" * 61), "60 digits"),
    "exponent": (rules("fit.n > 1e401"), "400"),
    "where length": (where("x >".ljust(10_000) + "1"), "10,000 characters"),
    "where depth": (where(nested("x > 1")), "30"),
    "formula length": (formula("g +".ljust(9_996) + "x"), "10,000 characters"),
    "formula depth": (formula(nested("g")), "30"),
    "formula terms": (formula(names(501, "+")), "500 terms"),
    "formula expansion": (formula(names(60, "*")), "500 terms"),
    "tree length": (tree("(a".ljust(20_000) + ")"), "20,000 characters"),
    "tree nodes": (tree(f"s = ({names(200, ',')})"), "200 components"),
    "permutations": (analysis("agreement", permutations=10_000_001), "`permutations` must be at most 10,000,000"),
    "bootstrap": (analysis("agreement", bootstrap=10_000_001), "`bootstrap` must be at most 10,000,000"),
    "draws": (analysis("variance", draws=200_001), "at most 200,000"),
    "clones": (analysis("clone_fidelity", clones=1001), "at most 1,000"),
    "components": (analysis("plsda", components=51), "at most 50"),
    "units": (spec(rehearsal={"n": 10_000_001}), "from 1 to 10,000,000"),
    "replicates": (rules("fit.n > 1"), "from 1 to 10,000,000"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder, commands = tmp_path_factory.mktemp("limits"), {}
    with (folder / "large.pdf").open("wb") as file:
        file.truncate(500_000_001)
    for number, (name, (text, _)) in enumerate(PAST.items()):
        (path := folder / f"{number}.yaml").write_text(text, encoding="utf-8")
        commands[name] = ["validate", str(path)]
    commands["replicates"] = ["rehearse", commands["replicates"][1], "--replicates", "10000001"]
    done = subprocess.run([sys.executable, "-c", CAPPED, json.dumps(commands)], capture_output=True, check=True)
    (folder / "large.pdf").unlink()
    return json.loads(done.stdout)


@pytest.mark.parametrize("limit", PAST)
def test_a_spec_just_past_a_limit_is_refused_under_a_cap_on_memory(answers, limit):
    code, said = answers[limit]
    assert code == 2
    assert any(PAST[limit][1] in line for line in said.splitlines() if line.startswith(("error", "help"))), said


def validated(folder, text):
    (folder / "spec.yaml").write_text(text, encoding="utf-8")
    return prespec.validate(folder / "spec.yaml")


def test_populations_may_be_chained_up_to_their_limit(tmp_path):
    chain = {f"p{n + 1}": {"dataset": f"p{n}" if n else "d", "where": f"x > {n}"} for n in range(1000)}
    fit = BASE["analyses"]["fit"] | {"dataset": "p1000"}
    assert validated(tmp_path, spec(populations=chain, analyses={"fit": fit})).valid


@pytest.mark.parametrize(
    "parts",
    [
        {"analyses": {f"a{n}": {"kind": "anova", "formula": f"y{n} ~ g"} for n in range(150)}},
        {"populations": {f"p{n}": {"where": f"x{n} > 0"} for n in range(150)}},
        {"decision": {"pass_if": [f"fit{n}.n > 1" for n in range(150)]}},
    ],
)
def test_the_search_for_unknown_names_stops_after_a_hundred(tmp_path, parts):
    with pytest.raises(prespec.SpecError) as refused:
        validated(tmp_path, spec(**parts))
    assert len(refused.value.diagnostics) == 100


def test_a_rule_without_its_analysis_is_told_so_when_no_analysis_resolves(tmp_path):
    with pytest.raises(prespec.SpecError, match="does not name its analysis"):
        validated(tmp_path, spec(analyses={"fit": {"kind": "anova", "formula": "z ~ g"}}, decision={"pass_if": "ok"}))
