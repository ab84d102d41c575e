"""Compiled grammars against hassil's own listing of their sentences."""

import math
from functools import cache

import hassil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.errors import InputError
from wordfuse.language.bigram import bigram
from wordfuse.language.compiling import compiled
from wordfuse.language.grammar import Grammar
from wordfuse.language.word_graph import WordGraph

HOME = """\
language: en
intents:
  Switch:
    data:
      - sentences:
          - "turn {state} [the] (<where>;light[s])"
        requires_context: {domain: light}
        slots: {loud: false, code: "007"}
  Dim:
    data:
      - sentences: ["Dim to {level} percent, please!"]
expansion_rules:
  where: "[in the {room}]"
lists:
  state:
    values: [on, off]
  room:
    values:
      - hall
      - {in: "(living|sitting) room", out: 2}
  level:
    range: {from: 0, to: 100, step: 1}
"""


def read(folder, text, name="grammar.txt"):
    (folder / name).write_bytes(text.encode())
    return Grammar.read(folder / name)


def sentences(graph, point=0):
    ended = {""} if point in graph.finals else set()
    return ended | {f"{w} {rest}".strip() for w, (to, _) in graph.arcs[point].items() for rest in sentences(graph, to)}


def groups(inner):
    several = st.lists(inner, min_size=2, max_size=3)
    joined = [several.map(glue.join).map("({})".format) for glue in (" ", "|", ";", "")]
    return st.one_of(*joined, inner.map("[{}]".format))


@given(st.lists(st.recursive(st.sampled_from(["a", "b", "go", "s"]), groups, max_leaves=6), min_size=1, max_size=3))
def test_a_graph_has_the_sentences_that_hassil_lists(tmp_path_factory, templates):
    # hassil's listing, unlike its matching, drops the spaces around a permutation.
    templates = [
        f" {template} ".replace("(", " (").replace(")", ") ") if ";" in template else template for template in templates
    ]
    listed = (
        said for template in templates for said in hassil.sample_expression(hassil.parse_sentence(template).expression)
    )
    expected = {" ".join(said.split()) for said in listed} - {""}
    graph = compiled(read(tmp_path_factory.mktemp("grammar"), "\n".join(templates)))
    assert sentences(graph) == expected
    assert sum(math.exp(graph.log_probability(said)) for said in expected) == pytest.approx(1)


def test_home_assistants_format_gives_sentences_and_meanings(tmp_path):
    read(tmp_path, HOME, "home.yaml").save(tmp_path / "saved.json")
    graph = compiled(grammar := Grammar.load(tmp_path / "saved.json"))
    assert "turn on in the sitting room lights" in graph
    assert "turn on the" not in graph
    assert "dim to forty two percent please" in graph
    slots = {"state": "off", "room": 2, "loud": False, "code": "007"}
    assert grammar.meaning("TURN OFF LIGHT IN THE LIVING ROOM") == ("Switch", slots)
    assert grammar.meaning("dim to forty two percent please") == ("Dim", {"level": 42})


def test_a_list_as_people_save_it_is_a_grammar(tmp_path):
    grammar = read(tmp_path, "\ufeff# commands\r\nZoom in!\r\n\r\n  T-shirt  \r\ngo {1..2:steps}\r\nI\u2019m here.")
    graph = compiled(grammar, ["zoom_in", "t-shirt", "GO", "one", "two", "i'm", "here", "in"])
    assert sentences(graph) == {"zoom_in", "t-shirt", "GO one", "GO two", "i'm here"}
    assert grammar.meaning("GO two") == (None, {"steps": 2})
    grammar = read(tmp_path, "Well, play {1..30:track}: hip-hop.")
    assert grammar.meaning("well play twenty one hip hop") == (None, {"track": 21})


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("Schließe die Tür", "schließe die tür"),
        ("\u0130leri git  # onwards", "i\u0307leri git"),
        ("बत्ती जलाओ।", "बत्ती जलाओ"),
        ("say 'hi'[,] what['s] up", "say hi what's up"),
        ("turn-(on|off)", "turn off"),
        ("dim to {1..3:n}[[ ]%| percent]", "dim to two"),
    ],
)
def test_whatever_is_heard_has_its_intent(tmp_path, template, said):
    assert said in compiled(read(tmp_path, template))
    text = f'intents: {{Do: {{data: [{{sentences: ["{template.partition("#")[0]}"]}}]}}}}'
    graph = compiled(grammar := read(tmp_path, text, "do.yaml"))
    assert {grammar.meaning(sentence)[0] for sentence in sentences(graph)} == {"Do"}


def test_a_list_values_context_chooses_the_intent(tmp_path):
    intent = "  {0}: {{data: [{{sentences: ['start {{name}}'], requires_context: {{domain: {0}}}}}]}}\n"
    names = "lists: {name: {values: [{in: breeze, context: {domain: fan}}]}}"
    grammar = read(tmp_path, f"intents:\n{intent.format('light')}{intent.format('fan')}{names}")
    assert grammar.meaning("start breeze") == ("fan", {"name": "breeze"})


def test_millions_of_sentences_make_a_small_graph(corpora):
    graph = compiled(Grammar.read(corpora / "coffee/orders.yaml"))
    count = cache(lambda point: (point in graph.finals) + sum(count(to) for to, _ in graph.arcs[point].values()))
    details = sum(
        math.perm(len(chosen)) * math.prod(chosen) for chosen in ([], [7], [3], [3], [7, 3], [7, 3], [3, 3], [7, 3, 3])
    )
    assert count(0) == 9 * 2 * details * 10 * (1 + 36 + 18 + 2 * 36 * 18)
    assert graph.size < 500


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[the] (", "[the (", r"home.yaml:6  has a bracket"),
        ("light[s])", "light[s]))", r"home.yaml:6  has a"),
        ("{level}", "{levels}", r"home.yaml:11  \{levels\} is not among the lists. Did you mean level"),
        ("<where>", "<were>", r"home.yaml:6  <were> is not among"),
        ("{room}]", "<where>]", r"home.yaml:13  <where> refers to itself"),
        ("values: [on, off]", "wildcard: true", r"home.yaml:6  \{state\} is a wildcard"),
        ("values: [on, off]", "values: on", r"home.yaml:16: `values` must be a list"),
        ('"[in the {room}]"', "[in the hall]", r"home.yaml:13: `where` must be text"),
        ("to: 100", "to: many", r"home.yaml:21: the range of level"),
        ("to: 100", "to: 1000000000", r"home.yaml:11  has a range that is empty, or has over"),
        ("language: en", "language: xx", r"home.yaml:11  has a range, whose numbers"),
        ("- sentences: [", "- sentence: [", r"home.yaml:11: `sentences` is missing"),
        ("expansion_rules:", 'expansion_rules:\n  old: "(a|b"', r"home.yaml:13  has a bracket"),
        ("expansion_rules:", "expansion_rules:\n  old:", r"home.yaml:13: `old` is missing or empty"),
        ("intents:", "intent:", r"home.yaml: `intents` is missing"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        compiled(read(tmp_path, HOME.replace(old, new), "home.yaml"))


def test_every_word_that_is_not_known_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"grammar.txt:2  zoom up\n  grammar.txt:3  stop\n  grammar.txt:4  zoom\nAdd"):
        compiled(read(tmp_path, "go up\nzoom (in|up)\n(go|stop)\nzoom"), ["go", "up", "zoom_in"], "Add them.")


@pytest.mark.parametrize(
    "text", ["(" + ";".join(f"w{n}" for n in range(30)) + ")", "(a|b)" * 40, "(" * 2000 + "a" + ")" * 2000]
)
def test_too_large_a_grammar_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"limit|too deeply"):
        compiled(read(tmp_path, text))


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=4).map(" ".join), min_size=1))
def test_a_bigram_is_a_distribution_after_every_word_and_survives_its_file(tmp_path_factory, transcripts):
    bigram(transcripts).save(folder := tmp_path_factory.mktemp("graph"))
    graph = WordGraph.load(folder)
    for point, (unigram, backoff) in graph.backoffs.items():
        scores = {word: backoff + score for word, (_, score) in graph.arcs[unigram].items()}
        scores |= {word: score for word, (_, score) in graph.arcs[point].items()}
        # Only the start lacks the unigram's share for an end, since no sentence is empty.
        end = graph.finals.get(point, backoff + graph.finals[len(graph.arcs) - 2])
        assert sum(map(math.exp, [*scores.values(), end])) == pytest.approx(1, abs=1e-4)
    assert "" not in graph
    assert " ".join(reversed(graph.words)) in graph
