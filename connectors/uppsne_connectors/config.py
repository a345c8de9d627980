"""`uppsne.toml`. It imports no numeric library."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import quote, urlsplit

from pydantic import Field, field_validator, model_validator

from uppsne_core.errors import InputError, suggest
from uppsne_core.io.atomic import refuse_other_schemes
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.store import Store
from uppsne_core.settings import GateSettings, Section, explained

TOML_ADVICE = "Correct it, with straight quotes around text and single ones around a path with backslashes."
Name = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00]+$")]


def output_id(*names: str) -> str:
    """The label and the property, as one word that is safe in a path."""
    return ".".join(quote(name, safe="").replace(".", "%2E").replace("%", "=") for name in names)


class Link(Section):
    """An attribute that is a node, such as (:User)-[:STUDIED_AT]->(:School {name})."""

    relationship: Name | Annotated[list[Name], Field(min_length=1, max_length=3)]  # several are a path
    label: Name
    property: Name

    def path(self) -> list[str]:
        return [self.relationship] if isinstance(self.relationship, str) else self.relationship


class GraphSettings(Section):
    label: Name
    key: Name
    relationships: list[Name]
    attributes: list[Name]
    linked: dict[Name, Link] = Field(default_factory=dict)
    categories: list[Name] = Field(default_factory=list)
    text: list[Name] = Field(default_factory=list)
    lists: dict[Name, Name] = Field(default_factory=dict)  # the separator of each text that is a list
    directed: bool = False
    weight: Name | None = None
    where: str | None = Field(default=None, min_length=1)
    relationship_where: str | None = Field(default=None, min_length=1)
    exclude: list[Name] = Field(default_factory=list)

    @property
    def properties(self) -> list[str]:
        """The attributes that the user's own node holds. Naming one under `text` is enough."""
        return [*self.attributes, *dict.fromkeys(n for n in self.text if n not in (*self.attributes, *self.linked))]

    @property
    def profile(self) -> list[str]:
        """The names of all attributes."""
        return [*self.properties, *self.linked]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if repeated := {name for name in self.profile if self.profile.count(name) > 1}:
            raise ValueError(f"attribute {min(repeated)!r} is listed twice")
        if unknown := set(self.categories) - set(self.profile):
            raise ValueError(f"category {min(unknown)!r} is not an attribute. {suggest(min(unknown), self.profile)}")
        if unknown := set(self.lists) - set(self.properties):
            raise ValueError(f"list {min(unknown)!r} is not an attribute. {suggest(min(unknown), self.properties)}")
        if both := set(self.exclude) & set(self.relationships):
            raise ValueError(f"{min(both)!r} is under both relationships and exclude. Take it out of one")
        if not self.relationships and (self.weight or not self.profile):
            raise ValueError("relationships is empty, which needs some attributes and no weight")
        return self


class OutputSettings(Section):
    property: Name
    index: Name | None = None
    max_writes_per_second: float | None = Field(default=None, gt=0)
    signup: bool = False


class StateSettings(Section):
    folder: str = ".uppsne"
    connection: Name | None = None  # the Airflow Connection with a bucket's credentials
    keep_runs: int = Field(default=7, ge=2)
    max_age_hours: float = Field(default=36, gt=0)

    @field_validator("folder")
    @classmethod
    def _is_safe(cls, folder: str) -> str:
        if urlsplit(folder).password:
            raise ValueError("it holds a password. Give the bucket's credentials in the environment")
        refuse_other_schemes(folder)
        return folder


class ClusterSettings(Section):
    address: str | None = Field(default=None, min_length=1)


class Config(Section):
    graph: GraphSettings
    output: OutputSettings
    model: ModelSettings = ModelSettings()
    gate: GateSettings = GateSettings()
    state: StateSettings = StateSettings()
    cluster: ClusterSettings = ClusterSettings()

    @model_validator(mode="after")
    def _output_is_no_input(self) -> Self:
        if self.output.property in (self.graph.key, *self.graph.properties):
            raise ValueError(f"output.property {self.output.property!r} is also read as input. Choose another name")
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        """A relative state folder is taken from the file's folder, so it does not depend on who runs the job."""
        path = Path(path)
        try:
            fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            raise InputError(f"There is no {path}. Write one with `uppsne init`, or name it with --config.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}. {TOML_ADVICE}") from None
        with explained(str(path)):
            config = cls.model_validate(fields)
        if "://" in config.state.folder:
            return config
        folder = path.resolve().parent / Path(config.state.folder).expanduser()
        return config.model_copy(update={"state": config.state.model_copy(update={"folder": str(folder)})})

    @property
    def output_id(self) -> str:
        return output_id(self.graph.label, self.output.property)

    @property
    def state_location(self) -> str:
        return f"{self.state.folder.rstrip('/')}/{self.output_id}"

    def store(self, **bucket_options: Any) -> Store:
        return Store(self.state_location, **bucket_options)
