import json
import subprocess

import pytest

from context_bench import BadInputError, GateError, OpenAIProxy, evaluate, load
from context_bench.metrics import MeanScore


class System:
    def __init__(self, name, process):
        self.name, self.process = name, process


def write(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_keywords_give_what_flags_and_a_config_file_give(command, records, tmp_path):
    path = write(tmp_path / "data.jsonl", records)
    flags = ["--upstream=offline", "--reducer=bm25:0.5", "--reducer=none", "--seed=3", "-n4", "--price=2,4"]
    printed = json.loads(subprocess.check_output([command, *flags, "--dataset", path, "--output=json"]))
    config = tmp_path / "bench.yaml"
    config.write_text(f"upstream: offline\nreducers: ['bm25:0.5', none]\nseed: 9\nprice: 2,4\ndataset: {path}\n")
    keywords = {"upstream": "offline", "reducer": ["bm25:0.5", "none"], "price": "2,4"}
    for result in (
        evaluate([], records, max_examples=4, seed=3, **keywords),
        evaluate(config=config, seed=3, max_examples=4),
    ):
        rows = [(row.system, row.example_id, row.scores, row.cost_usd) for row in result]
        assert rows == [(row["system"], row["example_id"], row["scores"], row["cost_usd"]) for row in printed["rows"]]


def test_request_keywords_reach_an_object(endpoint, records, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-made-up")
    proxy = OpenAIProxy(endpoint.url, extra_body={"seed": 3})
    body, prompt = {"top_p": 0.5, "seed": 1}, " Be\n\tbrief 😀"
    evaluate([proxy], records[:1], temperature=0, extra_body=body, api_key_env="MY_KEY", system_prompt=prompt)
    (sent,) = endpoint.requests
    assert (sent["temperature"], sent["top_p"], sent["seed"], sent["key"]) == (0, 0.5, 3, "Bearer sk-made-up")
    assert sent["messages"][0]["content"].startswith(prompt)


def test_a_bad_keyword_is_named(records):
    with pytest.raises(BadInputError, match=r"^budget: want a number above 0"):
        evaluate([], records, upstream="offline", budget=-1)


def test_a_failed_gate_raises_with_the_result(records):
    with pytest.raises(GateError, match="none fails --max-drop") as raised:
        evaluate([], records, metrics=[MeanScore()], upstream="offline", reducer="none", max_drop=0.1)
    assert len(raised.value.result) == 12
    evaluate([], records, metrics=[MeanScore()], upstream="offline", reducer="none", min_compression=0.5)


def test_a_dry_run_sends_nothing(endpoint, records):
    result = evaluate([], records, proxy=endpoint.url, name="p", dry_run=True)
    assert (result.summary["p"]["requests"], result.rows, endpoint.requests) == (6, [], [])
    assert "input_tokens" in str(result)


def test_saved_runs_and_results_merge(records, tmp_path, capsys):
    evaluate([], records, upstream="offline", shard="0/2", save=tmp_path / "0.json")
    second = evaluate([], records, upstream="offline", shard="1/2")
    merged = load(tmp_path / "0.json", second, score_field="contains", output="csv")
    assert (merged.summary["baseline"]["n"], {row.score_field for row in merged}) == (6, {"contains"})
    assert len(capsys.readouterr().out.splitlines()) == 7
    with pytest.raises(BadInputError, match="absent"):
        load(tmp_path / "absent.json")


def test_a_result_saves_as_the_engine_saves_it(records, tmp_path):
    result = evaluate([], records, upstream="offline", repeats=2, cache_dir=tmp_path, save=tmp_path / "run.json")
    assert [row.repeat for row in result] == [0] * 6 + [1] * 6
    assert json.loads(result.to_json()) == json.loads((tmp_path / "run.json").read_text())


def test_a_sweep_takes_a_dict(records):
    result = evaluate([], records, exec="env N={n} cat", name="cat", sweep={"n": [1, 0.5]})
    assert list(result.summary) == ["cat:n=1", "cat:n=0.5"]


def test_files_of_one_name_stay_apart(records, tmp_path):
    paths = [write(tmp_path / folder / "dev.jsonl", [{"context": folder, "answer": "a"}]) for folder in "ab"]
    assert [row.dataset for row in evaluate([], paths, upstream="offline")] == list(map(str, paths))


def test_a_shuffled_and_renamed_record_is_the_right_one_and_has_no_reference(records):
    seen = []
    renamed = [{"n": r["id"], "text": r["context"], "question": r["question"], "gold": r["answer"]} for r in records]
    spy = System("spy", lambda example: seen.append(example) or example)
    evaluate([spy], renamed, seed=1, field={"context": "text", "answer": "gold"})
    assert [e["n"] for e in seen] != list(range(6))
    assert all(f"v{e['n']} " in e["context"] and "gold" not in e for e in seen)


def test_a_system_may_prune_tools(endpoint):
    tools = [{"type": "function", "function": {"name": f"t{i}", "description": "Does it. " * 50}} for i in range(9)]
    pruner = System("pruner", lambda example: example | {"tools": example["tools"][:1]})
    result = evaluate([pruner], [{"context": "Hi", "tools": tools}], upstream=endpoint.url)
    assert sorted(len(request["tools"]) for request in endpoint.requests) == [1, 9]
    assert result.summary["pruner"]["compression_ratio"] > 0.8


def test_a_system_runs_again_with_a_store(records, tmp_path):
    echo = System("echo", lambda example: {"response": example["owner"]})
    evaluate([echo], records, cache_dir=tmp_path)
    records[2]["owner"] = "dev"
    result = evaluate([echo], records, cache_dir=tmp_path)
    assert result.rows[2].response == "dev"


def test_a_subclass_asks_as_its_base_class_does(endpoint, records, tmp_path):
    class Same(OpenAIProxy):
        def process(self, example):
            return super().process(example)

    record = records[0] | {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
    for model in "mn":
        systems = [Same(endpoint.url, name="sub"), OpenAIProxy(endpoint.url)]
        evaluate(systems, [record], context_as="tool", system_prompt="Be brief.", model=model, cache_dir=tmp_path)
        first, second = endpoint.requests
        assert first == second and (first["model"], first["messages"][-1]["role"]) == (model, "tool")
        endpoint.requests.clear()


def test_an_endpoint_answers_outside_a_run(endpoint):
    assert OpenAIProxy(endpoint.url).process({"context": "c", "question": "q"})["response"] == endpoint.text
    assert [message["content"] for message in endpoint.requests[0]["messages"]] == ["c", "q"]


def test_a_round_trip_loses_nothing(command, tmp_path):
    path = tmp_path / "run.json"
    flags = ["--upstream=offline", "--reducer=truncate:0.5", "--dataset=agent-tasks:2k", "-n2", "--repeats=2"]
    for _ in range(2):  # the second has stored replies
        subprocess.check_output([command, *flags, "--cache-dir", tmp_path / "store", "--save", path])
    result = load(path, against=path)
    again = json.loads(result.to_json())
    assert again.pop("against") == result.against
    assert again == json.loads(path.read_text())
    assert result.recommendation["system"] == "baseline"
    assert result.rows[-1].reused > 0
