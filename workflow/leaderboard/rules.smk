"""The leaderboard's tasks, and each method's search and scores."""

from workflow.leaderboard.plan import jobs_of

board = jobs_of(catalogue)
TASK = {"task": f"{OUT}/work/tasks/{{task}}", "task_record": record("task-{task}")}


rule leaderboard_task:
    input:
        unpack(lambda wildcards: task_inputs(board.tasks[wildcards.task])),
    output:
        task=directory(TASK["task"]),
        record=TASK["task_record"],
    log:
        log_file("task-{task}"),
    wildcard_constraints:
        task=one_of(board.tasks),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("tasks.building.build_task", lambda task: board.tasks[task] | PRECISION),
    run:
        run_job(locals())


rule leaderboard_search:
    input:
        **TASK,
        entry=lambda wildcards: board.entry_files(wildcards.method),
    output:
        record=record("search-{method}-{task}"),
    log:
        log_file("search-{method}-{task}"),
    wildcard_constraints:
        task=one_of(board.development),
    priority: 2
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("leaderboard.jobs.search", board.trial_settings),
    run:
        run_job(locals())


rule leaderboard_score:
    input:
        **TASK,
        entry=lambda wildcards: board.entry_files(wildcards.method),
        searches=lambda wildcards: list(map(record, board.searches(**wildcards))),
    output:
        record=record("score-{method}-{task}"),
    log:
        log_file("score-{method}-{task}"),
    wildcard_constraints:
        task=one_of(board.test),
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("leaderboard.jobs.score", board.trial_settings),
    run:
        run_job(locals())


rule leaderboard_audit:
    input:
        **TASK,
        searches=lambda wildcards: list(map(record, board.searches("oracle", wildcards.task))),
    output:
        record=record("audit-{task}"),
    log:
        log_file("audit-{task}"),
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("leaderboard.jobs.audit", board.audit_settings),
    run:
        run_job(locals())


rule word_scores:
    input:
        task=TASK["task"].format(task="edits"),
        task_record=record("task-edits"),
        rationales=RATIONALES.format(marker="human"),
    output:
        record=record("word_scores"),
    log:
        log_file("word_scores"),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: 0),
    params:
        job(
            "leaderboard.word_scores.score_each_classifier",
            lambda: {"seeds": board.tasks["edits"]["seeds"], "precision": "fp32"},
        ),
    run:
        run_job(locals())
