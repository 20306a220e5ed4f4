"""Classifiers of real texts, and how readable each method's concepts of them are."""

from workflow.readability.stage import tasks as readability_tasks

READ = readability_tasks(settings)
READ_TASK = {
    "task": f"{OUT}/work/readability/{{case}}",
    "task_record": record("task-readability-{case}"),
}


rule readability_task:
    input:
        unpack(lambda wildcards: task_inputs(READ[wildcards.case])),
    output:
        task=directory(READ_TASK["task"]),
        record=READ_TASK["task_record"],
    log:
        log_file("task-readability-{case}"),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("tasks.building.build_task", lambda case: READ[case]),
    run:
        run_job(locals())


rule readability_score:
    input:
        **READ_TASK,
    output:
        record=record("readability-{case}-{method}"),
    log:
        log_file("readability-{case}-{method}"),
    wildcard_constraints:
        case=one_of(READ),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: 0),
    params:
        job(
            "readability.scoring.score_method",
            lambda case, method: {"method": method, "precision": "fp32"}
            | {key: READ[case].get(key) for key in ("seeds", "flaw", "development")},
        ),
    run:
        run_job(locals())
