"""What a language model has been paid for, in a file that is only ever added to."""

import hashlib
import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

NAME = "aspectra.replies"


def journal_beside(output: Path | None) -> Path:
    """One for each folder, so that commands which write different files share their paid work."""
    return output.with_name(NAME) if output else Path(NAME)


class Journal:
    """JSON values by JSON keys, apart for each `model`. Only a key's hash is stored, and so no review."""

    def __init__(self, path: Path | None, model: str) -> None:
        self.path, self._model = path, model
        self._values: dict[str, Any] = {}
        self._lock = threading.Lock()
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError, TypeError):  # cut short by a kill, so it is asked again
                key, value = json.loads(line)
                self._values[key] = value

    def get(self, *key: Any) -> Any:
        return self._values.get(self.hash(*key))

    def put(self, *key: Any, value: Any) -> None:
        with self._lock:
            if self.get(*key) == value:
                return
            self._values[self.hash(*key)] = value
            if self.path:
                with self.path.open("a", encoding="ascii") as file:
                    # The line break comes first, to end a line that a kill has cut short.
                    file.write(f"\n{json.dumps([self.hash(*key), value])}")

    def hash(self, *key: Any) -> str:
        return hashlib.sha256(json.dumps([self._model, *key]).encode()).hexdigest()[:24]
