"""A job that refits an edited run into a new folder. The same edit resumes it."""

from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.jobs.claim import claim
from launch.jobs.finishing import finish
from launch.jobs.job import Job
from reasoner.errors import InputError
from reasoner.run import Run, changes
from reasoner.run.editing import Edit
from reasoner.run.folder import CURVES, NETWORK, RULEBOOK, RULES, Folder, files_of
from reasoner.runtime import storage
from reasoner.runtime.run_config import CONFIG
from reasoner.runtime.team import Team


def edit_into(output: Path, edit: Edit, workers: int | None) -> dict[str, Any]:
    """Returns what changed."""
    folder, dataset, team, old = Folder(output), edit.dataset, Team(), edit.before.folder
    if old and old.path.resolve() in (output.resolve(), *output.resolve().parents):
        raise InputError("--output must be outside --workdir, which stays as it is")
    if (output / CONFIG).exists() and _identity(folder.config) != _identity(edit.config):
        raise InputError(f"{output}: holds another run. Choose another --output")
    files = files_of(dataset, True, edit.edits.vetoes, edit.decisions, bool(edit.old_rules.network))
    files = files._replace(learned=files.learned + files.selected, selected=())
    with claim(output, edit.config, Config, files, team, folder.stale_files(dataset)) as (
        _,
        wanted,
    ):
        folder.write_inputs(dataset, edit.edits.vetoes, edit.decisions, wanted)
        if old and not (output / CURVES).exists():
            storage.write_json_lines(output / CURVES, storage.read_log(old.path / CURVES))
        if wanted:
            with Job(output, team, uses_devices=False) as job:
                if RULES in wanted:
                    rules, rulebook = edit.refit(job, workers)
                    folder.write_rules(RULEBOOK, rulebook)
                    folder.write_rules(RULES, rules)
                else:
                    rules, rulebook = (folder.rules(name, dataset) for name in (RULES, RULEBOOK))
                    rules = rules.with_network(edit.old_rules.network)
                    if NETWORK in wanted:
                        folder.write_network(rules)
                run = edit.before.edited(edit, rules, rulebook, hooks=job, workers=workers)
                finish(run, wanted, job, with_missing=False)
    return changes.compare(edit, Run.open(output))


def _identity(config: dict[str, Any]) -> tuple[object, ...]:
    return config["data"], config["settings"].get("rulebook_size")
