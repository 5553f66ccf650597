"""Writes the folder of a new format of the model file, for test_saved_formats.py. Run it once per format."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import tablewood as tw
from tablewood.models.archive import FORMAT_VERSION

COLUMNS = ["sale_date", "year_made", "hours", "product_group", "enclosure", "weight_kg", "state"]
CHOICES = tw.Preparation(
    order={"enclosure": ["Open", "Cab", "Cab with AC"]},
    one_hot_below=8,
    missing={"year_made": 1000},
    floor={"weight_kg": 2000},
    fill={"hours": "median"},
    log=["hours"],
    derived={"age": ("sale_date.year", "-", "year_made")},
)


def fit_all(table):
    X, price = table.select(COLUMNS), table["price"]
    band = pl.Series("band", np.array(["low", "mid", "high"])[np.digitize(price, np.quantile(price, [0.3, 0.7]))])
    dear = (price > price.median()).alias("dear")
    rising = (price * np.exp(0.3 * (X["sale_date"].dt.year() - 2000))).alias("price")
    same, small = {"random_state": 0, "n_jobs": 1}, {"min_samples_leaf": 25}

    def members(task):
        return [
            getattr(tw, f"Forest{task}")(4, **small),
            getattr(tw, f"Boosting{task}")(4, max_leaf_nodes=4, learning_rate=0.5),
            getattr(tw, f"Neural{task}")([6], n_estimators=2, epochs=12),
        ]

    (forest, boosting, net), voting = members("Regressor"), members("Classifier")
    fits = {
        "oner_regressor": (tw.OneRRegressor(), price),
        "oner_classifier": (tw.OneRClassifier(), dear),
        "tree_regressor": (tw.TreeRegressor(max_depth=4, preparation=CHOICES), price),
        "tree_classifier": (tw.TreeClassifier(max_depth=4), band),
        "forest_regressor": (tw.ForestRegressor(12, log_target=True, oob_score=True, **small), price),
        "forest_classifier": (tw.ForestClassifier(5, class_weight={"low": 2.0}, **small), band),
        "boosting_regressor": (boosting, price),
        "boosting_classifier": (voting[1], band),
        "neural_regressor": (net, price),
        "neural_classifier": (voting[2], band),
        "blend_regressor": (tw.BlendRegressor(members("Regressor"), weights=[1, 1, 1], log_target=True), price),
        "blend_classifier": (tw.BlendClassifier(members("Classifier")), dear),
        "blend_with_trend": (tw.BlendRegressor(members("Regressor")[:2], time="sale_date", log_target=True), rising),
        "blend_fitted_apart": (tw.BlendRegressor([forest, tw.TreeRegressor(max_depth=2, preparation=CHOICES)]), price),
    }
    models = {name: model.set_params(**same).fit(X, y) for name, (model, y) in fits.items()}
    assert models["blend_with_trend"].trend_ is not None
    models["forest_of_groups"] = tw.ForestRegressor(8, **small, **same).fit(X, price, groups=table["lot_number"] // 20)
    return models


if __name__ == "__main__":
    warnings.simplefilter("ignore", tw.TablewoodWarning)
    models = fit_all(tw.demo_table(600))
    (folder := Path(__file__).with_name(f"format_{FORMAT_VERSION}")).mkdir()
    rows = tw.demo_table(20, seed=1).select(COLUMNS)
    strange = rows.head(1).with_columns(sale_date=pl.date(2023, 6, 1), product_group=pl.lit("New"), enclosure=None)
    pl.concat([rows, strange], how="vertical_relaxed").write_csv(path := folder / "rows.csv")
    predictions, intervals = {}, {}
    for name, model in models.items():
        model.save(folder / f"{name}.tw")
        predictions[name] = getattr(model, "predict_proba", model.predict)(path).tolist()
        if hasattr(model, "predict_interval"):
            intervals[name] = model.predict_interval(path, 0.8).tolist()
    (folder / "predictions.json").write_text(json.dumps(predictions) + "\n")
    (folder / "intervals.json").write_text(json.dumps(intervals) + "\n")
