"""Numbers and names as verdicts, pages and figures show them."""

from math import isfinite

NOT_DEFINED = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
METRIC_NAMES = {
    "f1": "F1",
    "f1_weighted": "weighted F1",
    "f1_macro": "macro F1",
    "auc": "AUC",
    "roc_auc": "AUC",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric.replace("neg_", "negated ").replace("_", " "))


def p_text(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"


def score_text(value: float | None, decimals: int = 3, signed: bool = False) -> str:
    """Fixed decimals, but for errors in units so large or small that those would mislead."""
    if value is None or not isfinite(value):
        return NOT_DEFINED
    sign = "+" if signed else ""
    if abs(value) >= 1e7:
        text = f"{value:{sign}.3g}"
    elif 1e-9 < abs(value) < 1e-3:
        text = f"{value:{sign}.2g}"
    else:
        text = f"{value:{sign}z,.{decimals if abs(value) < 100 else int(abs(value) < 1000)}f}"
    return MINUS + text[1:] if text.startswith("-") else text


def setting_text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "weighted F1" its F."""
    return text[:1].upper() + text[1:]
