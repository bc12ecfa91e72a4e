import functools
import json
import re
from html.parser import HTMLParser

import pandas
import pytest

from context_bench import BadInputError, OpenAIProxy, evaluate

RAIN = "Weather\n\nRain fell all week."


def fact(i):
    return f"Vaults\n\nThe code for vault v{i} is {7000 + i}."


@pytest.fixture
def questions():
    return [{"id": i, "question": f"What is the code for vault v{i}?", "answer": 7000 + i} for i in range(4)]


@pytest.fixture
def retrieved(questions):
    """The answer is in the first passage of the even records, and else in the second."""
    return [q | {"context": [fact(i), RAIN][:: -1 if i % 2 else 1]} for i, q in enumerate(questions)]


def first(example, count=1):
    return {"passages": example["passages"][:count]}


def scores(result):
    return {name: figures["mean_score"] for name, figures in result.summary.items()}


def test_functions_read_and_return_passages(retrieved, tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text("\n".join(map(json.dumps, retrieved)))
    systems = [first, functools.partial(first, count=2), lambda example: example | {"context": example["passages"][1:]}]
    for dataset in (retrieved, path):
        result = evaluate(systems, dataset, upstream="offline")
        assert scores(result) == {"baseline": 1, "first": 0.5, "first-2": 1, "lambda": 0.5}


def test_an_evaluator_and_an_endpoint_get_the_returned_passages(retrieved, endpoint):
    class Count:
        def score(self, original, processed):
            return {"score": len(processed["context"])}

    assert scores(evaluate(first, retrieved, [Count()])) == {"first": 1}
    evaluate([lambda example: OpenAIProxy(endpoint.url).process(example | first(example))], retrieved[:1])
    assert endpoint.requests[0]["messages"][0]["content"] == fact(0)


@pytest.mark.parametrize("key", ["context", "passages"])
def test_a_passage_must_be_text(retrieved, key):
    (row,) = evaluate({"careless": lambda _: {key: [object()]}}, retrieved[:1])
    assert row.outcome == "error" and "holds an item of type object" in row.error


def test_retrievers_are_compared_on_questions_alone(questions):
    systems = {"good": lambda example: {"context": [fact(example["id"])]}, "bad": lambda _: {"passages": [RAIN]}}
    result = evaluate(systems, questions, upstream="offline")
    assert scores(result) == {"good": 1, "bad": 0}
    assert result.comparisons[0]["losses"] == 4
    assert result.summary["good"]["compression_ratio"] is None
    with pytest.raises(BadInputError, match="only if every system is a program"):
        evaluate(systems, questions, upstream="offline", reducer="bm25:0.5")


def test_a_retriever_that_sometimes_finds_nothing_has_no_compression(questions):
    def up_to(last):
        return lambda example: {"passages": [fact(example["id"])] if example["id"] <= last else []}

    result = evaluate({"few": up_to(0), "most": up_to(2)}, questions, upstream="offline")
    assert [figures["compression_ratio"] for figures in result.summary.values()] == [None, None]
    few, most = (sum(row.metadata["prompt_tokens"] for row in result if row.system == s) for s in ("few", "most"))
    assert result.summary["most"]["token_saving"] == pytest.approx(1 - most / few)
    assert "compression is unknown" not in str(result) and "unchanged" not in str(result)


def test_a_dataframe_that_was_read_from_csv_keeps_its_lists(retrieved, tmp_path):
    path = tmp_path / "retrieved.csv"
    pandas.DataFrame([r | {"answer": [str(r["answer"]), "none"]} for r in retrieved]).to_csv(path, index=False)
    systems = {"trimmed": lambda example: {"context": example["context"].strip() + " "}}
    runs = [evaluate(systems, data, upstream="offline", reducer="top:1") for data in (pandas.read_csv(path), path)]
    from_frame, from_file = ([(row.output_tokens, row.scores) for row in run] for run in runs)
    assert from_frame == from_file


def test_a_dataframe_gives_what_its_records_give(retrieved):
    frame = pandas.DataFrame(retrieved).set_index("id")
    frame["context"] = [pandas.Series(passages).to_numpy() for passages in frame["context"]]
    frame["answers"] = pandas.Series([pandas.NA] * 4, dtype="string")
    frame["group"] = pandas.NaT
    rows = [
        [(row.example_id, row.group, row.input_tokens, row.scores) for row in evaluate([], data, upstream="offline")]
        for data in (frame.iloc[::-1], retrieved[::-1])
    ]
    assert rows[0] == rows[1]


def test_a_dataset_of_the_hub_is_read_without_its_format(retrieved):
    class Dataset:
        def with_format(self, name):
            return retrieved if name is None else self

    assert scores(evaluate([], Dataset(), upstream="offline")) == {"baseline": 1}
    with pytest.raises(BadInputError, match="train, test: give one split"):
        evaluate([], {"train": Dataset(), "test": Dataset()}, upstream="offline")


def test_an_arrow_table_is_read_by_row(retrieved):
    class Table:
        def to_pylist(self):
            return retrieved

    assert scores(evaluate([], Table(), upstream="offline")) == {"baseline": 1}
    with pytest.raises(BadInputError, match="has the type object: give a table"):
        evaluate([], object(), upstream="offline")


def test_a_dataframe_can_be_saved_with_to_json(retrieved, tmp_path):
    pandas.DataFrame(retrieved).to_json(tmp_path / "frame.json")
    assert scores(evaluate([], tmp_path / "frame.json", upstream="offline")) == {"baseline": 1}


def test_a_notebook_shows_a_table_in_which_a_name_is_text(retrieved):
    name = "<img src=x onerror=alert(1)>|*a*&amp;\\"
    page = evaluate({name: lambda example: example}, retrieved, upstream="offline")._repr_html_()
    texts = []
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.feed(page)
    assert name in texts and "<th>mean_score</th>" in page
    assert set(re.findall(r"<(\w+)", page)) <= set(
        ["div", "h4", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "details", "summary"]
    )


def test_a_result_has_its_caveats_and_spend():
    turns = [{"role": role, "content": fact(i)} for i, role in enumerate(["user", "assistant"] * 3)]
    result = evaluate([], [{"messages": turns, "replay": True}], upstream="offline", reducer="cap:100")
    saved = json.loads(result.to_json())
    assert result.caveats and (result.caveats, result.spend) == (saved["caveats"], saved["spend"])
    assert sum(result.spend["baseline"]["by_token_type"].values()) == pytest.approx(
        result.summary["baseline"]["cost_usd"]
    )
