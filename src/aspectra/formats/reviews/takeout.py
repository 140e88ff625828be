"""Google Takeout: the reviews that a person wrote in Maps, and those of a business's locations."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from aspectra.formats.decoding import parse_json, read_text
from aspectra.formats.reviews.table import Row, flatten


def feature_cells(feature: dict[str, Any]) -> dict[str, Any]:
    """The properties of a GeoJSON feature, without its coordinates."""
    cells = flatten(feature.get("properties") or {})
    if "google_maps_url" in cells or "Google Maps URL" in cells:
        # Google's own remark on a place that is gone, and its way to write "not rated".
        cells.pop("Comment", None)
        return {key: value for key, value in cells.items() if value != 0 or "rating" not in key.lower()}
    return cells


def without_extras(paths: list[Path]) -> list[Path]:
    """Of a business's folders, only the reviews: the rest describes its places, photos and posts."""
    if not any(map(_is_of_location, paths)):
        return paths
    own = {path for path in paths if any(p.startswith(("account-", "location-")) for p in path.parent.parts)}
    return [path for path in paths if path.match("reviews*.json") or path not in own]


def _is_of_location(path: Path) -> bool:
    return path.absolute().match("location-*/reviews*.json")


def with_location(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows of a location's reviews, each with the location's name."""
    if not _is_of_location(path):
        return rows
    folder = path.absolute().parent
    name = _names(folder.parent, folder.parent.stat().st_mtime_ns).get(folder.name, folder.name)
    # A page of ratings alone has no key for the text.
    return ((number, {"comment": None, **cells, "location name": name}) for number, cells in rows)


@lru_cache(maxsize=1)
def _names(account: Path, _changed: int) -> dict[str, str]:
    """By folder. The shops of a chain share a title, and are told apart by their code or street."""
    about = {path.parent.name: parse_json(read_text(path), str(path)) for path in account.glob("*/data.json")}
    places = {folder: flatten(each) for folder, each in about.items() if isinstance(each, dict)}
    names = {key: place.get("title") or place.get("locationName") or key for key, place in places.items()}
    shared = Counter(names.values())
    for folder, place in places.items():
        if shared[names[folder]] > 1:
            street = ", ".join(place.get("storefrontAddress.addressLines") or ())
            names[folder] += f" ({place.get('storeCode') or street or folder})"
    return names
