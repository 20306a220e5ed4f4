"""The stage `leaderboard`: its tasks, and each method's search and scores."""

board = plan.leaderboard
TASK = f"{OUT}/work/tasks/{{task}}"


rule leaderboard_task:
    input:
        unpack(task_inputs),
    output:
        task=directory(TASK),
        record=record("task-{task}"),
    log:
        log_file("task-{task}"),
    wildcard_constraints:
        task=one_of(board.tasks),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        lambda wildcards: board.tasks[wildcards.task] | {"precision": settings.precision},
    run:
        run_script("leaderboard_task", locals())


rule leaderboard_search:
    input:
        unpack(lambda w: contender_inputs("leaderboard_search", w.method, w.task)),
    output:
        record=record("search-{method}-{task}"),
    log:
        log_file("search-{method}-{task}"),
    wildcard_constraints:
        method=one_of(board.methods),
        task=one_of(board.development),
    priority: 2
    threads: THREADS
    resources:
        **heavy(),
    params:
        lambda wildcards: contender_settings(wildcards.method, wildcards.task),
    run:
        run_script("leaderboard_search", locals())


rule leaderboard_score:
    input:
        unpack(lambda w: contender_inputs("leaderboard_score", w.method, w.task)),
        searches=lambda w: list(map(record, board.searches(w.method, w.task))),
    output:
        record=record("score-{method}-{task}"),
    log:
        log_file("score-{method}-{task}"),
    wildcard_constraints:
        method=one_of(board.methods),
        task=one_of(board.test),
    threads: THREADS
    resources:
        **heavy(),
    params:
        lambda wildcards: contender_settings(wildcards.method, wildcards.task),
    run:
        run_script("leaderboard_score", locals())


rule leaderboard_audit:
    input:
        unpack(lambda w: contender_inputs("leaderboard_audit", "oracle", w.task)),
    output:
        record=record("audit-{task}"),
    log:
        log_file("audit-{task}"),
    wildcard_constraints:
        task=one_of(board.audited),
    threads: THREADS
    resources:
        **heavy(),
    params:
        audit_settings,
    run:
        run_script("leaderboard_audit", locals())


rule word_scores:
    input:
        task=TASK.format(task="edits"),
        task_record=record("task-edits"),
        study=STUDY.format(study="human"),
        code=sources("word_scores"),
    output:
        record=record("word_scores"),
    log:
        log_file("word_scores"),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: 0),
    params:
        lambda _: {"seeds": board.tasks["edits"]["seeds"], "precision": "fp32"},
    run:
        run_script("word_scores", locals())
