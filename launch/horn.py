"""Trains a search guide for a Horn program, and compares the strategies. Run again, it resumes.

$ gridhorn horn --size=250
$ gridhorn horn --kb=family.pl --workdir=guide
"""

import hashlib
import json
import random
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from horn_jax import diagnostics
from horn_jax.config import Config
from horn_jax.layered import layered_program
from horn_jax.queries import Queries, draw_queries, other_queries
from horn_jax.synthetic import synthetic_program
from launch.cli import command
from launch.cli.flags import Flags
from launch.cli.guide_verdict import verdict
from launch.cli.progress import heartbeat
from launch.jobs import cluster, run_folder
from launch.jobs.claim import claim
from launch.jobs.job import Job, Reader
from reasoner.errors import InputError
from reasoner.kg.files.prolog import fact_clauses
from reasoner.logic.parser import parse_query, split_queries
from reasoner.logic.terms import Atom
from reasoner.prover import Guide, Program
from reasoner.run import Run
from reasoner.runtime import manifest, storage
from reasoner.runtime.manifest import Files
from reasoner.runtime.run_config import read_config, stored_settings
from reasoner.runtime.team import Team
from reasoner.runtime.text import read_text

FLAGS = Flags()
FLAGS.add_programs()
FLAGS.add("size", int, 250, "Statements of the synthetic program, without --kb.", 1)
FLAGS.add("layered", bool, False, "A synthetic program of the harder family; --size is then 500.")
FLAGS.add("max_nodes", int, diagnostics.MAX_NODES, "For a query, under every strategy.", 1)
run_folder.define_flags(FLAGS)
cluster.define_flags(FLAGS)
FLAGS.add_settings(Config)
COMMON = ("kb", "grid_run", "size", "workdir", "effort", "mode")

_LAYERED_SIZE = 500
_VALIDATION = "validation_queries.txt"  # An unfinished run lacks it, and one of version 1.
_FILES = Files(
    inputs=("program.pl", "train_queries.txt", "test_queries.txt"),
    learned=("guide.npz",),
    results=("report.html", "metrics.json"),
)


def main() -> int:
    command.collect_garbage_seldom()
    if not FLAGS.grid_run:
        FLAGS.warn_if_given(["min_confidence"], "without --grid_run")
    with cluster.job_team(FLAGS) as team, heartbeat(team.leads):
        workdir, results = _evaluate_run(team) if FLAGS.mode == "eval" else _train(team)
        team.leave()
    metrics = storage.read_json(results / "metrics.json")
    if FLAGS.format == "jsonl":
        print(json.dumps(metrics))
    else:
        _show(metrics)
        guide = results if (results / "guide.npz").exists() else workdir
        print(f"\nGuide:    {guide}\nMetrics:  {results / 'metrics.json'}")
        if results == workdir:
            print(f"Report:   {workdir / 'report.html'}")
    return command.DONE


def _train(team: Team) -> tuple[Path, Path]:
    run_folder.check_training_flags(FLAGS)
    given = FLAGS.given_settings(Config)
    config = Config(**given)
    for switch, name in (("repeated_terms", "repeat_chance"), ("hard_samples", "hard_interval")):
        if not getattr(config, switch):
            FLAGS.warn_if_given([name], f"with --no{switch}")
    source = FLAGS.grid_run or (FLAGS.kb and FLAGS.kb[0])
    if source:
        if FLAGS["size"].present or FLAGS.layered:
            flag = "--layered" if FLAGS.layered else "--size"
            raise InputError(f"{flag} is for a synthetic program, not for --kb or --grid_run")
        program, valid, held_out = _load()
        name = f"{Path(source).resolve().stem}-{_identify(program)['checksum'][:6]}"
        queries = draw_queries(program, config.num_queries, config.seed, held_out, valid)
        valid = random.Random(config.seed).sample(valid, min(len(valid), config.num_queries))
    elif FLAGS.layered:
        name = f"layered-{(size := FLAGS.size if FLAGS['size'].present else _LAYERED_SIZE)}"
        program, queries, valid = layered_program(size, config.seed, config.num_queries)
    else:
        name, valid = FLAGS.size, []
        program, queries = synthetic_program(FLAGS.size, config.seed, config.num_queries)
    config = Config.for_program(program, FLAGS.effort, **given)
    if not queries.test:
        raise InputError(f"{source}: its rules derive too few facts to make queries from")
    workdir = Path(FLAGS.workdir or f"runs/horn-{name}-{FLAGS.effort}-{config.seed}").expanduser()
    record = {
        "command": "horn",
        "synthetic": not source,
        "data": _identify(program),
        "settings": {"effort": FLAGS.effort, "max_nodes": FLAGS.max_nodes, **asdict(config)},
        "given": sorted(given),
    }
    if team.leads and (workdir / "guide.npz").exists():
        stored = read_config(workdir, "horn")["settings"].get("max_nodes")
        if stored != FLAGS.max_nodes:
            raise InputError(
                f"{workdir}: was run with --max_nodes={stored}; --mode=eval tries its guide under"
                " another limit"
            )
    with claim(workdir, record, Config, _FILES, team) as (settings, wanted):
        if team.leads:
            _write_inputs(workdir, program, queries, wanted)
        if wanted.difference(_FILES.inputs):
            saving = FLAGS.checkpoint_seconds, FLAGS.keep_checkpoints
            with Job(workdir, team, *saving, FLAGS.profile) as job:
                config = stored_settings(Config, settings)
                _finish(program, queries, valid, config, wanted, job)
    return workdir, workdir


def _write_inputs(workdir: Path, program: Program, queries: Queries, wanted: set[str]) -> None:
    texts = [str(program), *("".join(f"{atom}.\n" for atom in atoms) for atoms in queries)]
    for name, text in zip(_FILES.inputs, texts, strict=True):
        if name in wanted:
            storage.write_text(workdir / name, text)
            manifest.record(workdir, name)


def _finish(
    program: Program,
    queries: Queries,
    valid: list[Atom],
    config: Config,
    wanted: set[str],
    job: Job,
) -> None:
    """Makes the guide and the results that are `wanted`. Only the leader returns from this."""
    workdir, path = job.workdir, job.workdir / "metrics.json"
    if "guide.npz" in wanted:
        from horn_jax import learn  # JAX takes seconds to import; errors come first.

        valid = valid or _other_queries(program, queries, config)
        guide = learn(program, config, queries=queries.train, validation=valid, hooks=job)
        if job.team.leads:
            storage.write_text(workdir / _VALIDATION, "".join(f"{atom}.\n" for atom in valid))
            guide.save(workdir / "guide.npz")
            manifest.record(workdir, "guide.npz")
    job.team.leave()
    guide = Guide.load(workdir)
    if path.name in wanted:
        metrics = _measure(program, guide, queries, config, FLAGS.max_nodes, job)
    else:
        metrics = storage.read_json(path)
    if "report.html" in wanted:
        from launch.report.horn import write_report

        write_report(workdir, metrics, diagnostics.distances(guide.encoder, config))
        manifest.record(workdir, "report.html")
    if path.name in wanted:  # They come last, and so say that the run is finished.
        storage.write_json(path, metrics)
        manifest.record(workdir, path.name)
    job.discard_parts()


def _evaluate_run(team: Team) -> tuple[Path, Path]:
    workdir, record = run_folder.open_for_eval(FLAGS, "horn")
    stored = record["settings"]
    config = stored_settings(Config, stored)
    run_folder.check_same(workdir, asdict(config), FLAGS.given_settings(Config))
    for name in _FILES.inputs + (() if FLAGS.stage or FLAGS.step else _FILES.learned):
        manifest.verify(workdir / name)
    program = Program.load(workdir / "program.pl")
    run_folder.check_same(workdir, record["data"], _identify(program))
    if FLAGS.kb or FLAGS.grid_run:
        run_folder.check_same(workdir, record["data"], _identify(_load()[0]))
    elif FLAGS["size"].present:
        run_folder.check_same(workdir, record["data"], {"statements": FLAGS.size})
    queries = Queries(
        *(_read_queries(workdir / f"{s}_queries.txt", program) for s in Queries._fields)
    )
    max_nodes = FLAGS.max_nodes if FLAGS["max_nodes"].present else stored["max_nodes"]
    results = run_folder.results_folder(FLAGS, workdir, team)
    if FLAGS.stage or FLAGS.step or not team.gather((workdir / "guide.npz").exists())[0]:
        guide, reader, name = _guide_from_checkpoint(workdir, program, queries, config, team)
        team.leave()
        guide.save((results := results / name) / "guide.npz")
    else:
        team.leave()
        guide, reader = Guide.load(workdir), Reader(workdir, team, uses_devices=False)
    metrics = _measure(program, guide, queries, config, max_nodes, reader)
    storage.write_json(results / "metrics.json", metrics)
    return workdir, results


def _guide_from_checkpoint(
    workdir: Path, program: Program, queries: Queries, config: Config, team: Team
) -> tuple[Guide, Reader, str]:
    """The chosen stage stops at its checkpoint. A chosen encoder gets a new scorer."""
    stage = run_folder.choose_stage(FLAGS, workdir, ["encoder", "scorer"])
    from horn_jax import learn

    stage = team.gather(stage)[0]
    # Every checkpoint is past a budget of 1, so the stage trains no further.
    config = replace(config, epochs=1) if stage == "encoder" else replace(config, scorer_steps=1)
    reader = Reader(workdir, team, {"encoder": None, stage: FLAGS.step})
    is_stored = (path := workdir / _VALIDATION).exists() and path.stat().st_size
    valid = _read_queries(path, program) if is_stored else _other_queries(program, queries, config)
    guide = learn(program, config, queries=queries.train, validation=valid, hooks=reader)
    return guide, reader, "{stage}-{step}".format_map(reader.resumed_from or {})


def _other_queries(program: Program, queries: Queries, config: Config) -> list[Atom]:
    return other_queries(program, queries.train + queries.test, config.num_queries, config.seed)


def _read_queries(path: Path, program: Program) -> list[Atom]:
    queries: list[Atom] = []
    for number, line in split_queries(read_text(path), str(path)):
        goals = parse_query(line, str(path), line=number)
        if len(goals) != 1:
            raise InputError(f"{path}:{number}: a query here must be a single goal")
        program.check_query(goals, f"{path}:{number}")
        queries += goals
    if not queries:
        raise InputError(f"{path}: holds no query")
    return queries


def _load() -> tuple[Program, list[Atom], list[Atom]]:
    """The program, and a graph's validation and test facts, which it does not hold."""
    paths = [Path(path).expanduser() for path in FLAGS.kb or ()]
    if not FLAGS.grid_run:
        return Program.load(*paths), [], []
    run = Run.open(FLAGS.grid_run)
    data, rules = run.dataset.measured, run.rule_set.measured
    program = Run.of(data, rules).program(*paths, min_confidence=FLAGS.min_confidence)
    valid, test = (
        [c.head for c in fact_clauses(f, data.vocabulary)] for f in (data.valid, data.test)
    )
    return program, valid, test


def _identify(program: Program) -> dict[str, Any]:
    checksum = hashlib.sha256(str(program).encode()).hexdigest()
    return {"statements": len(program.clauses), "checksum": checksum}


def _measure(
    program: Program, guide: Guide, queries: Queries, config: Config, max_nodes: int, hooks: Reader
) -> dict[str, Any]:
    metrics = diagnostics.evaluate(program, guide, queries, config, max_nodes, hooks)
    sizes = {"statements": len(program.clauses), "queries": len(queries.test)}
    metrics |= {"steering": guide.heuristic, "validation": guide.trials}
    return metrics | {"max_nodes": max_nodes, "data": sizes} | hooks.report()


def _show(metrics: dict[str, Any]) -> None:
    data = metrics["data"]
    print(
        f"Statements: {data['statements']:,}. Test queries: {data['queries']},"
        f" with at most {metrics['max_nodes']:,} nodes each.\n"
    )
    print(f"{'':10} {'mean nodes':>11} {'median':>9} {'fails':>6} {'seconds':>9}")
    for name, row in metrics["strategies"].items():
        nodes = f"{row['mean_nodes']:11,.1f} {row['median_nodes']:9,.1f}"
        print(f"{name:10} {nodes} {row['fails']:6} {row['seconds']:9.3f}")
    print(
        f"\nTotal-variation distance {metrics['tv_distance']:.3f},"
        f" semantic match {metrics['semantic_match']:.1%}"
    )
    if sentence := verdict(metrics):
        print(sentence)


if __name__ == "__main__":
    cluster.exit_with(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
