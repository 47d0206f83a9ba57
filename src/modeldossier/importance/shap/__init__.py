"""SHAP values: each prediction, less the average one, shared out among the predictors."""
