"""Writes this folder's files with Label Studio's own exporter, from label-studio-sdk 2.1.6."""

import json
import shutil
import tempfile
from pathlib import Path

from label_studio_sdk.converter import Converter

TEXTS = [
    "Fine soup, but slow staff.",
    "Cold tea 😀",
    "We came by bus.",
    "Nobody read this.",
    '["Rude"] staff',
]
FEELINGS = '<Choice value="Positive"/><Choice value="Negative"/><Choice value="Not mentioned"/>'


def region(start, end, label, *choices):
    value = {"start": start, "end": end}
    results = [result("label", "labels", [label], value)]
    return results + ([result("feeling", "choices", list(choices), value)] if choices else [])


def result(name, kind, chosen, place=()):
    return {"from_name": name, "to_name": "text", "type": kind, "value": {**dict(place), kind: chosen}}


PROJECTS = {
    "spans": (
        '<Labels name="label" toName="text"><Label value="food"/><Label value="service"/></Labels>'
        f'<Choices name="feeling" toName="text" perRegion="true">{FEELINGS}</Choices>',
        [
            region(15, 25, "service", "Negative") + region(0, 9, "food", "Positive"),
            region(0, 8, "food", "Negative"),
            [],
            None,
            region(2, 6, "service", "Negative", "manners") + region(9, 14, "service"),
        ],
    ),
    "classes": (
        '<Choices name="about" toName="text" choice="multiple"><Choice value="food"/></Choices>'
        f'<Choices name="feeling" toName="text">{FEELINGS}</Choices>',
        [
            [result("about", "choices", ["food", "service"])],
            [result("about", "choices", ["food"]), result("feeling", "choices", ["Negative"])],
            [],
            None,
            [result("about", "choices", ["service"])],
        ],
    ),
    "control-each": (
        "".join(f'<Choices name="{name}" toName="text">{FEELINGS}</Choices>' for name in ("food", "service")),
        [
            [result("food", "choices", ["Positive"]), result("service", "choices", ["Negative"])],
            [result("food", "choices", ["Negative"]), result("service", "choices", ["Not mentioned"])],
            [],
            None,
            [result("service", "choices", ["Negative"])],
        ],
    ),
    "taxonomy": (
        '<Taxonomy name="about" toName="text"><Choice value="food"/></Taxonomy>',
        [
            [result("about", "taxonomy", [["food", "taste"], ["service"]])],
            [result("about", "taxonomy", [["food", "Negative"]])],
            [],
            None,
            [result("about", "taxonomy", [["service"]])],
        ],
    ),
}

for name, (controls, annotations) in PROJECTS.items():
    tasks = []
    for number, (text, results) in enumerate(zip(TEXTS, annotations, strict=True), 1):
        for value in (each["value"] for each in results or () if "start" in each["value"]):
            value["text"] = text[value["start"] : value["end"]]
        done = (
            []
            if results is None
            else [{"id": number, "completed_by": 1, "result": results, "created_at": "2024"}]
        )
        data = {"review": text, "category": "Bars and restaurants", "source": "web"}
        tasks.append({"id": number, "data": data, "annotations": done})
    full = Path(__file__).with_name(f"{name}.json")
    full.write_text(json.dumps(tasks, ensure_ascii=False) + "\n", "utf-8")
    converter = Converter(f'<View><Text name="text" value="$review"/>{controls}</View>', None)
    for format, written, ending in (("JSON_MIN", "result.json", "min.json"), ("CSV", "result.csv", "csv")):
        with tempfile.TemporaryDirectory() as folder:
            converter.convert(str(full), folder, format, is_dir=False)
            shutil.copy(Path(folder, written), full.with_name(f"{name}.{ending}"))
