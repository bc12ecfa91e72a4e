import json
import math
import subprocess
from importlib import resources

import pytest

from context_bench import BadInputError, EvalResult, EvalRow, OpenAIProxy, RunError, evaluate, evaluators
from context_bench.evaluators import AnswerQuality, LLMJudge
from context_bench.metrics import CompressionRatio, CostOfPass, Latency, MeanScore, PassRate, PerDatasetBreakdown
from context_bench.metrics.token_stats import ParetoRank


def test_the_installed_package_is_typed():
    package = resources.files("context_bench")
    assert "site-packages" in str(package)
    assert (package / "py.typed").is_file()


def test_python_and_the_command_line_give_the_same_summary(command, reader, endpoint, records, tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    flags = ["--upstream", reader, "--proxy", endpoint.url, "--dataset", path, "--cache-dir", tmp_path]
    printed = json.loads(subprocess.check_output([command, *flags, "--output", "json"]))

    result = evaluate([OpenAIProxy(endpoint.url)], iter(records), upstream=reader, cache_dir=tmp_path)

    assert json.loads(result.to_json())["summary"] == printed["summary"]
    assert result.summary["baseline"] == printed["summary"]["baseline"]
    assert len(endpoint.requests) == len(records)


def test_a_script_for_the_python_tool(reader, endpoint, records):
    result = evaluate(
        systems=[OpenAIProxy(reader, model="gpt-4", name="right"), OpenAIProxy(endpoint.url, name="wrong")],
        dataset=records,
        evaluators=[AnswerQuality()],
        metrics=[
            ParetoRank(),
            MeanScore(score_field="f1"),
            PassRate(threshold=0.5, score_field="f1"),
            CompressionRatio(),
            CostOfPass(score_field="f1"),
            Latency(),
            PerDatasetBreakdown(score_field="exact_match"),
        ],
        max_workers=4,
        progress=False,
    )
    right, wrong = result.summary["right"], result.summary["wrong"]
    assert (right["mean_score"], right["pass_rate"], right["compression_ratio"], right["dataset:odd"]) == (1, 1, 0, 1)
    assert (wrong["cost_of_pass"], wrong["compression_ratio"]) == (math.inf, None)
    assert (right["pareto_rank"], wrong["pareto_rank"]) == (1, 2)

    part = result.filter(system="right", dataset="odd")
    assert isinstance(part, EvalResult)
    assert [row.example_id for row in part] == ["1", "3", "5"]
    assert list(part.summary) == ["right"] and part.summary["right"]["num_passing"] == 3
    assert result.filter(system="absent").rows == []

    right["my_figure"] = 12.5
    assert json.loads(result.to_json())["summary"]["right"]["my_figure"] == 12.5
    assert "CostOfPass passes an example at 0.7." in str(result)
    assert "<svg" in result.to_html()
    assert "<td>none passed</td>" in result._repr_html_()
    assert result.to_dataframe().groupby("system")["f1"].mean().to_dict() == {"right": 1, "wrong": 0}


def test_proxy_settings_reach_the_endpoint_and_the_key_goes_nowhere_else(endpoint, records):
    proxy = OpenAIProxy(
        endpoint.url, model="m", api_key="sk-made-up", system_prompt="Be brief.", extra_body={"seed": 3}
    )
    result = evaluate([proxy], records, max_examples=1)
    (request,) = endpoint.requests
    assert (request["model"], request["seed"], request["key"]) == ("m", 3, "Bearer sk-made-up")
    assert request["messages"][0]["content"].startswith("Be brief.")
    assert list(result.summary) == [proxy.name]
    assert "sk-made-up" not in result.to_json() + repr(proxy)


def test_the_baseline_asks_the_model_of_the_proxies(endpoint, records):
    evaluate([OpenAIProxy(endpoint.url, model="m")], records, upstream=endpoint.url)
    evaluate([OpenAIProxy(endpoint.url)], records, model="m")
    assert {request["model"] for request in endpoint.requests} == {"m"}


def test_datasets_by_name():
    result = evaluate([], ["needle:1k", "logs"], upstream="offline", max_examples=2)
    assert [row.dataset for row in result] == ["needle:1k", "needle:1k", "logs", "logs"]


@pytest.mark.parametrize(
    ("name", "record", "response", "field"),
    [
        ("SummarizationQuality", {"answer": "the mill closed"}, "The mill closes", "rouge_l_f1"),
        ("MultipleChoiceAccuracy", {"choices": ["tin", "slate"], "correct_letter": "B"}, "(B)", "mc_accuracy"),
        ("MathEquivalence", {"answer": "0.5"}, r"\boxed{\frac12}", "math_equiv"),
        ("NLILabelMatch", {"answer": "Entailment"}, "entailment.", "nli_accuracy"),
        ("IFEvalChecker", {"instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}, "Hi", "ifeval_strict"),
        ("CodeExecution", {"test_list": ["assert one() == 1"]}, "def one():\n    return 1", "pass_at_1"),
    ],
)
def test_evaluators(name, record, response, field):
    assert getattr(evaluators, name)().score(record, {"response": response})[field] == 1


def test_judge(reader, endpoint, records):
    result = evaluate([OpenAIProxy(reader)], records, [LLMJudge(endpoint.url, model="j")], [MeanScore("judge_score")])
    assert result.summary["127.0.0.1"]["mean_score"] == 1
    assert {request["model"] for request in endpoint.requests} == {"j"}


def test_rank_systems():
    figures = {"a": (0.293, 4291), "b": (0.364, 2447), "c": (0.314, 3815), "none": (0, math.inf), "unknown": (None, 1)}
    summary = {name: {"mean_score": score, "cost_of_pass": cost} for name, (score, cost) in figures.items()}
    assert ParetoRank.rank_systems(summary) == {"a": 3, "b": 1, "c": 2, "none": 4}


def test_a_metric_on_rows_of_ones_own():
    rows = [EvalRow("s", str(i), {"f1": i / 2}) for i in range(3)]
    assert MeanScore(score_field="f1").compute(rows)["mean_score"] == 0.5


def test_bad_input_sends_nothing(endpoint, records):
    with pytest.raises(BadInputError, match=r"^dataset.* 7.*context"):
        evaluate([OpenAIProxy(endpoint.url)], [*records, {"id": 9}])
    with pytest.raises(ValueError, match="exact_match"):
        evaluate([OpenAIProxy(endpoint.url)], records, [AnswerQuality()], [MeanScore("f2")])
    with pytest.raises(TypeError, match="method score"):
        evaluate([OpenAIProxy(endpoint.url)], records, [AnswerQuality])
    assert endpoint.requests == []


def test_a_run_that_cannot_go_on_keeps_its_rows(endpoint, records):
    endpoint.quota = 2
    with pytest.raises(RunError) as raised:
        evaluate([OpenAIProxy(endpoint.url)], records)
    assert len(raised.value.result) == 2
