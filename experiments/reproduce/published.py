"""The PI-TWI paper's own figures. They are shown beside ours, always marked as published."""

from pitwi.experiments.harness.tables import Cell, Figure

SOURCE = "published"

# Table 2 (GPT-5.4): grounding and planning accuracy in percent, then input plus output tokens for a proposal, for
# an episode's perception and for a whole episode. Last come the reveals that appendix B's prices make of those.
_TABLE_2 = {
    ("frozenlake", "no_inference"): (100, 100, None, 5460 + 278.4, 5460 + 278.4, 55.7),
    ("frozenlake", "no_reweight"): (100, 100, 471.1 + 268.2, 5460 + 278.4, 5550 + 329.4, 55.7),
    ("frozenlake", "paper"): (97.19, 90.78, 463.7 + 267.8, 3100 + 158.1, 3190 + 208.9, 31.6),
    ("crafter", "no_inference"): (100, 100, None, 224_500 + 6100, 224_500 + 6100, 1220),
    ("crafter", "no_reweight"): (100, 100, 2730 + 208.8, 180_200 + 4900, 180_800 + 4940, 979),
    ("crafter", "paper"): (100, 100, 2730 + 208.8, 141_900 + 3860, 142_400 + 3900, 771),
    ("cube", "no_inference"): (100, 100, None, 4750 + 270, 4750 + 270, 54),
    ("cube", "no_reweight"): (100, 100, 1560 + 500.1, 4750 + 270, 4890 + 315, 54),
    ("cube", "paper"): (100, 100, 1560 + 499.3, 4310 + 244.9, 4450 + 289.9, 49),
}

# Table 1: grounding and planning accuracy in percent, for each of these models in turn.
_MODELS = ("GPT-5.4", "Gemini 3.1 Pro", "Qwen3 VL 235B A22B")
_TABLE_1 = {
    ("frozenlake", "direct"): ((92.88, 85.00), (93.87, 87.50), (54.92, 17.50)),
    ("frozenlake", "native_twi"): ((92.46, 85.00), (93.66, 85.00), (45.78, 17.50)),
    ("frozenlake", "paper"): ((97.19, 90.78), (97.15, 94.00), (95.35, 82.78)),
    ("crafter", "direct"): ((46.39, 0), (26.71, 0), (0, 0)),
    ("crafter", "native_twi"): ((44.28, 0), (48.78, 41.67), (22.08, 0)),
    ("crafter", "paper"): ((100, 100), (100, 100), (100, 100)),
    ("cube", "direct"): ((25.73, 0), (18.65, 0), (16.00, 0)),
    ("cube", "native_twi"): ((98.83, 96.00), (91.44, 71.00), (17.08, 0)),
    ("cube", "paper"): ((100, 100), (100, 100), (100, 100)),
}

_TRANSFER = {("crafter", "no_inference"): 2349.63, ("crafter", "paper"): 1570.45}  # appendix A.1

Rows = list[dict[str, Cell]]


def table_1(domain: str, method: str) -> Rows:
    return [_accuracies(model, *pair) for model, pair in zip(_MODELS, _TABLE_1[domain, method], strict=True)]


def table_2(domain: str, method: str) -> Rows:
    if (domain, method) not in _TABLE_2:
        return []
    grounding, planning, proposal, perception, total, reveals = _TABLE_2[domain, method]
    tokens = {"Tokens a proposal": proposal, "Perception tokens": perception, "Total tokens": total}
    costs = {name: None if value is None else Figure(value, style=",.0f") for name, value in tokens.items()}
    return [_accuracies(_MODELS[0], grounding, planning) | {"Reveals": Figure(reveals), **costs}]


def transfer(domain: str, method: str) -> Rows:
    reveals = _TRANSFER.get((domain, method))
    return [{"Source": SOURCE, "Reveals": Figure(reveals)}] if reveals else []


def _accuracies(model: str, grounding: float, planning: float) -> dict[str, Cell]:
    return {
        "Source": f"{SOURCE} ({model})",
        "Planning accuracy": Figure(planning / 100, style=".2%"),
        "Grounding accuracy": Figure(grounding / 100, style=".2%"),
    }
