"""This module describes the metrics for the page's forms, so that a new definition reaches the page by itself."""

from typing import Any

from ergocert.core.metrics.catalogue import DEFINITIONS


def for_forms() -> list[dict[str, Any]]:
    """Describe each metric and its options, as the JSON from which the page builds its forms."""
    return [
        {
            "name": one.name,
            "title": one.title,
            "better": one.better,
            "isOfClasses": one.is_of_classes,
            "isRate": one.is_binary,
            "isPercent": one.is_binary or one.units == "percent",
            "readsPrediction": one.reads_prediction,
            "options": [
                {"name": name, "meaning": meaning, "isRequired": is_required, "isColumn": is_column}
                for name, _, meaning, is_required, is_column in one.options
            ],
        }
        for one in DEFINITIONS
    ]
