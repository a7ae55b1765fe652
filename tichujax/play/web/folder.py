"""A server's folder: a record for each game, and out of sight each table's plan, with its links."""

import dataclasses
import json
from pathlib import Path

from tichujax.play.web.plan import Place, Plan
from tichujax.records import Record
from tichujax.records.jsonl import from_json, to_json
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import check_version, write_whole

FORMAT = 1


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._plans = path, path / ".tables"

    def count(self) -> int:
        return sum(1 for _ in self._plans.glob("*.json"))

    def save_plan(self, plan: Plan) -> None:
        self._plans.mkdir(mode=0o700, exist_ok=True)
        text = json.dumps({"tichujax_table": FORMAT, **dataclasses.asdict(plan)})
        write_whole(self._plans / f"{plan.id}.json", text.encode())

    def plan(self, table: str) -> Plan | None:
        if not (file := self._plans / f"{table}.json").exists():
            return None
        try:
            fields = json.loads(file.read_bytes())
            check_version(Path(file.name), fields.pop("tichujax_table"), FORMAT)
            return Plan(**fields | {"places": [Place(**place) for place in fields["places"]]})
        except TichujaxError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError):
            raise TichujaxError(f"the table's file {file.name} is damaged") from None

    def save_record(self, plan: Plan, record: Record) -> None:
        write_whole(self._file(plan, plan.number), to_json(record).encode())

    def record(self, plan: Plan) -> Record | None:
        """Of the table's latest game, if that has been dealt."""
        text = self.text(plan, plan.number)
        return from_json(text) if text else None

    def text(self, plan: Plan, number: int) -> str:
        file = self._file(plan, number)
        return file.read_text("utf-8-sig", "replace") if file.exists() else ""

    def _file(self, plan: Plan, number: int) -> Path:
        return self.path / f"{plan.game.partition(':')[0]}-{plan.id}-{number + 1}.jsonl"
