"""Each library's forest, at equal settings and at its own defaults. Imports are late: a process loads only its own."""

THREADS = 2
OURS, SKLEARN, INTELEX, FASTFOREST, ONNX = "tablewood", "scikit-learn", "intelex", "fastforest", "ONNX Runtime"


def at_equal_settings(library, task, seed):
    """40 trees, half the columns, 5 rows a leaf, on full bootstrap samples."""
    if library == FASTFOREST:
        # It has no least leaf size; not splitting below 10 rows is the nearest.
        sampling = {"bootstrap_fraction": 1.0, "bootstrap_max": None, "replacement": True}
        return _forest(library, task)(n_trees=40, max_features=0.5, min_node_size=10, seed=seed, **sampling)
    settings = {"n_estimators": 40, "max_features": 0.5, "min_samples_leaf": 5, "bootstrap": True, "max_samples": None}
    return _forest(library, task)(n_jobs=THREADS, random_state=seed, **settings)


def at_defaults(library, task, seed):
    if library == FASTFOREST:
        # Without allow_new_missing it refuses a test row with a gap where training had none.
        return _forest(library, task)(seed=seed, order=task.time, allow_new_missing=True)
    return _forest(library, task)(n_jobs=THREADS, random_state=seed)


def _forest(library, task):
    if library == OURS:
        from tablewood import ForestClassifier as Classifier
        from tablewood import ForestRegressor as Regressor
    elif library == SKLEARN:
        from sklearn.ensemble import RandomForestClassifier as Classifier
        from sklearn.ensemble import RandomForestRegressor as Regressor
    elif library == INTELEX:
        from sklearnex.ensemble import RandomForestClassifier as Classifier
        from sklearnex.ensemble import RandomForestRegressor as Regressor
    else:
        from fastforest import FastForest as Regressor
        from fastforest import FastForestClassifier as Classifier
    return Classifier if task.classification else Regressor


def onnx_predictors(forest, task):
    """Yield scikit-learn's `forest` as ONNX Runtime functions of a matrix: on one thread, then on all."""
    import onnxruntime
    from skl2onnx import to_onnx

    options = {"zipmap": False} if task.classification else None
    graph = to_onnx(forest, task.test.matrix[:1], options=options).SerializeToString()
    for threads in (1, THREADS):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])
        source, wanted = session.get_inputs()[0].name, [session.get_outputs()[-1].name]
        yield lambda X, run=session.run, source=source, wanted=wanted: run(wanted, {source: X})[0]
