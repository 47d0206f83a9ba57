"""What a Python user would write today: python baseline.py TABLE TARGET FAMILY OUT QUARTO.

Three cross-validated glmnet fits, a 500-tree forest, permutation importance with 10 repeats,
and a Quarto report with the Jupyter engine. It uses every core where the libraries can.
"""

import subprocess
import sys
from pathlib import Path

import glmnet
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, train_test_split

REPORT = """---
title: Importance
format: {html: {embed-resources: true}}
jupyter: python3
---
```{python}
import pandas as pd
table = pd.read_csv("importance.csv", index_col=0)
for column in table:
    table[[column]].nlargest(15, column).plot.barh()
table
```
"""

path, target, family, folder = sys.argv[1:5]
frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
y = frame.pop(target)
frame = frame.fillna(frame.median(numeric_only=True))
factors = frame.select_dtypes(exclude="number").columns
dummies = pd.get_dummies(frame, drop_first=True, dtype=float)
codes = frame.assign(**{name: pd.factorize(frame[name])[0] for name in factors})
binomial = family == "binomial"
y = (y == y.min()).to_numpy(float) if binomial else y.to_numpy(float)
train, test = train_test_split(np.arange(len(y)), test_size=0.25, random_state=1)

x = dummies.iloc[train].loc[:, lambda d: d.std() > 0]
sizes = {}
for variant, matrix, standardize in (
    ("raw", x, False),
    ("internal", x, True),
    ("prescaled", (x - x.mean()) / x.std(ddof=0), False),
):
    net = (glmnet.LogNet if binomial else glmnet.GaussNet)(standardize=standardize)
    net.fit(matrix.to_numpy(), y[train])
    folds = KFold(10, shuffle=True, random_state=1)
    net.cross_validation_path(matrix.to_numpy(), y[train], cv=folds, n_jobs=-1)
    sizes[variant] = pd.Series(np.abs(net.cv_coefs("best")[0]), x.columns)

kind = RandomForestClassifier if binomial else RandomForestRegressor
forest = kind(500, min_samples_leaf=5, max_features=1 / 3, n_jobs=-1, random_state=1)
forest.fit(codes.iloc[train], y[train])
scoring = "neg_brier_score" if binomial else "neg_mean_squared_error"
shuffled = permutation_importance(
    forest.set_params(n_jobs=1), codes.iloc[test], y[test], scoring=scoring, n_repeats=10, n_jobs=-1
)
sizes["impurity"] = pd.Series(forest.feature_importances_, codes.columns)
sizes["permutation"] = pd.Series(shuffled.importances_mean, codes.columns)
pd.DataFrame(sizes).to_csv(Path(folder, "importance.csv"))
Path(folder, "report.qmd").write_text(REPORT)
subprocess.run([*sys.argv[5:], "render", "report.qmd", "--quiet"], cwd=folder, check=True)
