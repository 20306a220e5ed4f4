"""The stages of `all`. Each is a target, and can be published without the others."""

from dataclasses import dataclass

from workflow.settings import Settings


@dataclass(frozen=True)
class Stage:
    plan: str  # the record that lists its other records
    last_output: str
    unused_settings: tuple[str, ...] = ()

    def settings(self, settings: Settings) -> Settings:
        """As they are recorded. Paths on this machine are no part of a result."""
        left_out = ("data_dir", "answers", *self.unused_settings)
        return {key: value for key, value in settings.items() if key not in left_out}


STAGES = {
    "paper_tables": Stage("plan", "tables/table1.md", ("evidence", "socrat")),
    "evidence": Stage("plan_evidence", "claims.md", ("socrat",)),
    "socrat": Stage("plan_socrat", "tables/socrat_cost.md", ("evidence",)),
}
